"""Loops that the compiler pipelines, within a core and between cores, give the values of serial ones."""

import itertools
import random

import pytest
import torch
from generated import DIALECTS, Kernel, alloc, every_setting, seeds, whole_numbers

SIDE, TILES = 32, 6
TILE = f"({SIDE}, {SIDE})"
ELEMENTS = f"for i, j in T.Parallel{TILE}:"


class Program:
    """Tiles that pass between the cores in nested loops, written once as a kernel and once as serial PyTorch."""

    def __init__(self, rng, dialect, off, loops):
        self.rng, self.is_ascendc = rng, dialect == "ascendc"
        self.has_slots = self.is_ascendc and not off & {"split", "cross_sync"}
        self.has_barriers = "sync" in off
        self.kernel, self.model, self.indices = [], [], []
        self.defined, self.stores = set(), 0
        self.gemm = "T.gemm_v0(a, b, {}, init={})" if self.is_ascendc else "T.gemm(a, b, {}, initC={})"
        for name in ("u0", "u1", "u2", "u3"):
            self.write(f'{name} = T.alloc_shared({TILE}, "float32")')
        for name in ("narrow", "a", "b"):
            self.write(f'{name} = T.alloc_shared({TILE}, "float16")')
        for name in ("c0", "c1"):
            self.write(f'{name} = T.alloc_fragment({TILE}, "float32")')
        for _ in range(rng.randint(1, 2)):
            self.load()
        for _ in range(loops or rng.randint(1, 2)):
            self.loop()
        if rng.random() < 0.7:
            self.store()

    def write(self, kernel, model=None):
        margin = "    " * len(self.indices)
        self.kernel += [margin + line for line in kernel.split("\n")]
        self.model.append(margin + (model or "pass"))
        if self.has_barriers and model and not model.endswith(":"):
            for scope in "CV":
                self.write(f'with T.Scope("{scope}"):\n    T.barrier_all()')

    def index(self):
        return " + ".join([*(index for index in self.indices if index), "cid"])

    def tile_of(self, tensor):
        return f"{tensor}[({self.index()} + {self.rng.randrange(TILES)}) % {TILES}, :, :]"

    def source(self, prefix="u"):
        """Mostly the newest value, which makes long chains."""
        names = sorted(name for name in self.defined if name.startswith(prefix))
        return self.newest if self.newest in names and self.rng.random() < 0.7 else names and self.rng.choice(names)

    def target(self, *names):
        self.newest = self.rng.choice(names or ("u0", "u1", "u2", "u3"))
        self.defined.add(self.newest)
        return self.newest

    def copy(self, source, target):
        def place(name):
            return f"{name}[cid, :, :]" if name.startswith("Slot") else name

        self.write(f"T.copy({place(source)}, {place(target)})", f"{target} = {source}.clone()")

    def load(self):
        self.copy(self.tile_of("X"), self.target())

    def store(self):
        turn = f"({self.index()}) % {TILES}" if self.rng.random() < 0.8 else 0
        self.copy(self.source(), f"Y[cid, {self.stores}, {turn}, :, :]")
        self.stores += 1

    def compute(self):
        x, y, result = self.source(), self.source(), self.target()
        self.write(
            f"{ELEMENTS}\n    {result}[i, j] = T.max(T.min({x}[i, j] * 2 - {y}[i, j] + 1, 9), -9)",
            f"{result} = ({x} * 2 - {y} + 1).clamp(-9, 9)",
        )

    def multiply(self):
        if self.rng.random() < 0.5:
            self.copy(self.tile_of("W"), "a")
        else:
            x = self.source()
            self.write(f"{ELEMENTS}\n    narrow[i, j] = T.max(T.min({x}[i, j], 5), -5)", f"narrow = {x}.clamp(-5, 5)")
            self.copy("narrow", "a")
        self.copy(self.tile_of("W"), "b")
        old = self.source("c") if self.rng.random() < 0.2 else None
        c = old or self.target("c0", "c1")
        self.write(self.gemm.format(c, not old), f"{c} = a.float() @ b.float()" + f" + {c}" * bool(old))
        if self.has_slots and self.rng.random() < 0.5:
            self.copy(c, self.target("Slot0", "Slot1", "Slot2"))
            if self.rng.random() < 0.8:
                self.receive()
        elif self.rng.random() < 0.9:
            self.copy(c, self.target())

    def receive(self):
        if slot := self.source("Slot"):
            self.copy(slot, self.target())

    def block(self, heading, model, index, most_steps):
        self.write(heading, model)
        self.indices.append(index)
        before = set(self.defined)
        steps = [self.load, self.compute, self.compute, self.multiply, self.multiply, self.multiply, self.receive]
        steps += [self.loop, self.branch] * (len(self.indices) < 2)
        for _ in range(self.rng.randint(1, most_steps)):
            self.rng.choice(steps)()
        self.store()
        self.indices.pop()
        self.defined = before

    def loop(self):
        index = f"t{len(self.kernel)}"
        most = [20] * (not self.indices)  # more than a cross-core counter holds
        end = self.rng.choice([0, 1, 2, 3, 4, 5, *most, "n", "n", "n - cid", "n + cid"])
        bounds = f"{self.rng.choice([0, 0, 0, 1, 'cid'])}, {end}"
        loop = f"T.Pipelined({bounds}, num_stages={self.rng.randint(0, 4)})"
        loop = loop if self.rng.random() < 0.7 else f"T.serial({bounds})"
        self.block(f"for {index} in {loop}:", f"for {index} in range({bounds}):", index, 6)

    def branch(self):
        test = f"if ({self.index()}) % 3 != {self.rng.randrange(3)}:"
        self.block(test, test, None, 4)


def pipeline(seed, dialect, off=frozenset(), loops=None):
    rng = random.Random(seed)
    program, blocks = Program(rng, dialect, off, loops), rng.randint(1, 2)
    arguments = {
        "X": whole_numbers(rng, (TILES, SIDE, SIDE), "float32"),
        "W": whole_numbers(rng, (TILES, SIDE, SIDE), "float16", -1, 1),
        "Y": torch.zeros(blocks, program.stores, TILES, SIDE, SIDE),
        "n": rng.randint(0, 6),
    }
    answer = arguments["Y"].clone()
    for cid in range(blocks):
        exec("\n".join(program.model), arguments | {"Y": answer, "cid": cid})
    slots = {f"Slot{i}": torch.empty(blocks, SIDE, SIDE) for i in range(3 * program.has_slots)}
    body = "\n".join(program.kernel)
    kernel = Kernel(dialect, body, arguments, blocks, threads=rng.choice([1, 2]), workspaces=slots, off=off)
    return kernel, {"Y": answer}


@seeds(45)
def test_tiles_that_pass_between_the_cores(seed):
    kernel, answer = pipeline(seed, DIALECTS[seed % 3 // 2 * 2])
    kernel.check(answer)


@seeds(2)
@pytest.mark.parametrize(("dialect", "off"), [*every_setting(["ascendc"]), ("developer", frozenset({"versions"}))])
def test_every_switch_on_and_off(seed, dialect, off):
    kernel, answer = pipeline(f"{seed} {sorted(off)}", dialect, off)
    kernel.check(answer)


@seeds(40)
def test_loads_that_start_a_trip_early(seed):
    """The scalar read makes that worth while. Some loops load what an earlier trip stored, and so have to wait."""
    rng, dialect = random.Random(seed), DIALECTS[seed % 3]
    trips, begin, lead, skipped = rng.randint(0, 6), rng.choice(["0", "1", "cid"]), rng.randrange(3), rng.randrange(5)
    source, result = rng.choice(["X", "X", "Y"]), rng.choice("xy")
    body = f"""
        x = {alloc(dialect)}((64,), "float32")
        w = {alloc(dialect)}((64,), "float32")
        y = {alloc(dialect)}((64,), "float32")
        for r in T.serial(2):
            for t in T.Pipelined({begin}, {rng.choice([trips, "n"])}, num_stages={rng.randint(0, 4)}):
                row = t + r
                if {"row % 3 != " + str(skipped) if skipped < 3 else True}:
                    T.copy({source}[cid, row, :], x)
                    T.copy(X[cid, {rng.choice(["row + 1", "Order[row]"])}, :], w)
                    first = x[0]
                    for i in T.Parallel(64):
                        {result}[i] = x[i] + w[i] - first
                    T.copy({result}, Y[cid, row + {lead}, :])"""
    x, y = (whole_numbers(rng, (2, 10, 64), "float32") for _ in range(2))
    answer = y.clone()
    for cid, r in itertools.product(range(2), repeat=2):
        for row in range(eval(begin) + r, trips + r):
            loaded = (x if source == "X" else answer)[cid, row]
            if row % 3 != skipped:
                answer[cid, row + lead] = loaded + x[cid, row + 1] - loaded[0]
    arguments = {"X": x, "Y": y, "Order": torch.arange(1, 11, dtype=torch.int32), "n": trips}
    Kernel(dialect, body, arguments, 2).check({"Y": answer})


@pytest.mark.parametrize("stages", [0, 1, 2, 3, 4, 8])
@pytest.mark.parametrize("dialect", ["ascendc", "developer"])
def test_every_trip_count(dialect, stages):
    """Attention in outline: a running maximum in the first stage, a sum in the last, and a value between them."""
    gemm, init = ("T.gemm_v0", "init") if dialect == "ascendc" else ("T.gemm", "initC")
    buffers = {"float16": "q k p narrow", "float32": "scores peak rise partial total"}
    lines = [f'{name} = T.alloc_shared({TILE}, "{dtype}")' for dtype in buffers for name in buffers[dtype].split()]
    body = "\n        ".join(["", *lines])
    body += f"""
        c = T.alloc_fragment({TILE}, "float32")
        T.copy(X[0, :, :], q)
        {ELEMENTS}
            peak[i, j] = 0
            total[i, j] = 0
        for t in T.Pipelined(cid, num_stages={stages}):
            T.copy(X[t, :, :], k)
            {gemm}(q, k, c, {init}=True)
            T.copy(c, scores)
            {ELEMENTS}
                rise[i, j] = T.max(scores[i, j] - peak[i, j], 0)
                peak[i, j] = peak[i, j] + rise[i, j]
                narrow[i, j] = scores[i, j] - peak[i, j]
            T.copy(narrow, p)
            {gemm}(p, k, c, {init}=True)
            T.copy(c, partial)
            {ELEMENTS}
                total[i, j] = total[i, j] + rise[i, j] * (t + 1) + partial[i, j]
        T.copy(total, Y[cid, :, :])"""
    blocks = 19  # block b makes b trips
    x = whole_numbers(random.Random(0), (blocks, SIDE, SIDE), "float16", -1, 1)
    answer, peak = torch.zeros(blocks, SIDE, SIDE), torch.zeros(SIDE, SIDE)
    for t, k in enumerate(x[:-1].float()):
        scores = x[0].float() @ k
        rise = (scores - peak).clamp(min=0)
        peak += rise
        answer[t + 1] = answer[t] + rise * (t + 1) + (scores - peak) @ k
    Kernel(dialect, body, {"X": x, "Y": torch.zeros_like(answer)}, blocks).check({"Y": answer})


@seeds(6)
def test_more_exchanges_than_there_are_flags(seed):
    kernel, answer = pipeline(seed, DIALECTS[seed % 2 * 2], loops=16)
    kernel.check(answer)


PARTIAL_LOAD = "T.copy(X[t, 0:n], x[0:n])"


@pytest.mark.parametrize(
    ("before", "inside", "rest"),
    [
        ("pass", f"T.fill(x, 7.0); {PARTIAL_LOAD}", lambda x: 7),
        ("T.fill(x, 7.0)", PARTIAL_LOAD, lambda x: 7),
        ("T.fill(x, 7.0); T.copy(x, Y[0, :])", PARTIAL_LOAD, lambda x: 7),
        ("pass", f"T.copy(X[t, 0:64 - n], x[n:64]); {PARTIAL_LOAD}", lambda x: x[:, :44]),
        ("pass", f"T.copy(X[0, 0:n + 44], x[0:n + 44]); {PARTIAL_LOAD}", lambda x: x[0, 20:]),
    ],
    ids=["padded on each trip", "padded once", "padded and read", "spliced", "overlaid"],
)
@pytest.mark.parametrize("dialect", DIALECTS[1:])
def test_a_tail_keeps_what_the_script_put_beside_it(dialect, before, inside, rest):
    body = f"""
        x = {alloc(dialect)}((64,), "float32")
        {before}
        for t in T.serial(5):
            {inside}
            T.copy(x, Y[t, :])"""
    x = whole_numbers(random.Random(0), (5, 64), "float32")
    answer = x.clone()
    answer[:, 20:] = rest(x)
    Kernel(dialect, body, {"X": x, "Y": torch.zeros_like(x), "n": 20}).check({"Y": answer})


def test_both_doors_give_the_same_bits():
    pipeline(1, "ascendc")[0].check_both_doors()
