"""Random instructions under loops, branches and ping-pong indices: whatever they touch, the compiler's flags leave no
race, hang or flag still set. The kernels are instruction IR, so that any access can stand next to any other."""

import random

import numpy as np
import pytest
from generated import seeds
from jumar import _core

CHIP = _core.default_chip()
HAZARDS = ("race", "deadlock", "flag-leak")
SLOTS = 4
KERNELS_PER_SEED = 10


class Instructions:
    """`%n0` to `%n3` are the scalar arguments 0 to 3. Each buffer has SLOTS parts of `unit` elements."""

    def __init__(self, rng, core):
        self.rng = rng
        self.core = core
        self.counters = []
        self.slots = []  # expressions in scope that recent accesses used
        self.names = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self, prefix):
        self.names += 1
        return f"%{prefix}{self.names}"

    def new_slot(self):
        if not self.counters or self.chance(0.15):
            return str(self.rng.randrange(SLOTS))
        i, j = self.counters[-1], self.rng.choice(self.counters)
        count, shift = self.rng.choice([2, 2, 2, 3, 4]), self.rng.randrange(3)
        return self.rng.choice(
            [
                *[f"{i} % {count}"] * 4,
                f"({i} + {shift}) % {count}",
                f"({j} * {self.rng.choice(['2', '3', '%n3'])} + {i} + {shift}) % {count}",
                f"{j} % {count}",
                f"{i} & 1",
                f"1 - {i} % 2",
                f"2 + {i} % 2",
                f"{i} / 2 % 2",
                f"min({i}, 3)",
                "%toggle",
            ]
        )

    def at(self, buffers, unit):
        if not self.slots or self.chance(0.2):
            self.slots.append(self.new_slot())
        slot = self.slots[-1] if self.chance(0.7) else self.rng.choice(self.slots)
        return f"%{self.rng.choice(buffers)}[({slot}) * {unit}]"

    def in_gm(self, unit):
        if self.counters and self.chance(0.4):
            i = self.rng.choice(self.counters)
            tile = self.rng.choice([i, f"{i} + 1", f"{i} / 2 * 4 + {i} % 2", f"{i} / 3 + {i} % 3"])
            return f"%{self.rng.choice('xy')}[({tile}) * {unit}]"
        return self.at("xy", unit)

    def vector_instruction(self):
        def tile():
            return self.at("abc", 64)

        bursts = self.rng.choice(["length=256", "length=%n2 * 64 + 4", "bursts=2, length=32, src_gap=1, dst_gap=1"])
        return self.rng.choice(
            [
                *[lambda: f"dma_in {tile()}, {self.in_gm(64)}, {bursts}"] * 3,
                *[lambda: f"dma_out {self.in_gm(64)}, {tile()}, {bursts}"] * 2,
                *[lambda: f"vadd {tile()}, {tile()}, {tile()}, mask=64"] * 3,
                lambda: f"vdup {tile()}, mask={self.rng.choice([8, 64])}",
                lambda: f"vadds {tile()}, {tile()}, mask=64, scalar={tile()}",
                lambda: f"{tile()} = {tile()}",
            ]
        )()

    def cube_instruction(self):
        def tile(buffers):
            return self.at(buffers, 256)

        return self.rng.choice(
            [
                lambda: f"dma {tile('ab')}, {self.in_gm(256)}, length=16",
                lambda: f"dma {tile('ab')}, {self.in_gm(256)}, length=16",
                lambda: f"load2d {tile('l')}, {tile('ab')}",
                lambda: f"load2d {tile('r')}, {tile('ab')}",
                lambda: f"mmad {tile('c')}, {tile('l')}, {tile('r')}, m=16, n=16, k=16, init=1",
                lambda: f"fixpipe {self.in_gm(256)}, {tile('c')}, columns=16, rows=16, src_stride=16, dst_stride=16",
            ]
        )()

    def block(self, depth, slot=None):
        outer = list(self.slots)
        self.slots += [slot] * bool(slot)
        lines = [line for _ in range(self.rng.randint(1, 5)) for line in self.statement(depth)]
        self.slots = outer
        return lines

    def loop(self, depth):
        i = self.name("i")
        self.counters.append(i)
        begin, end = self.rng.choice(["0", "0", "1", "%n1"]), self.rng.choice([*"12356", "%n0", "%n3 + 2"])
        head, tail = [f"for {i} in {begin}..{end} {{"], ["}"]
        if self.chance(0.1):
            head, tail = [f"var {i} = 0", f"while {i} < {self.rng.randint(0, 4)} {{"], [f"{i} = {i} + 1", "}"]
        if self.chance(0.35):  # two stages, the second some trips behind, and now and then on other trips
            lag, count = self.rng.randint(1, 2), self.rng.randint(2, 4)
            turn = self.rng.choice([i, f"{i} + {self.counters[0]}"] if len(self.counters) > 1 else [i])
            last = self.rng.choice([*[f"{end} - {lag}"] * 4, "4", f"{end} - 1"])
            body = [f"if {i} < {last} {{", *self.block(depth + 2, f"({turn}) % {count}"), "}"]
            body += [
                f"if {i} >= {begin} + {lag} {{",
                *self.block(depth + 2, f"({turn} - {lag} + {count}) % {count}"),
                "}",
            ]
        else:
            slot = self.name("slot")
            body = [f"let {slot} = {self.new_slot()}", *self.block(depth + 1, slot)]
        self.counters.pop()
        return [*head, *body, *tail]

    def branch(self, depth):
        i = self.rng.choice([*self.counters, "%n1"])
        tests = [f"{i} % 2 == 0", f"{i} % 3 != 1", f"{i} >= 1", f"{i} == 2", "%n0 > 0"]
        test = self.rng.choice(tests + [f"{self.at('abc', 64)} == 0.0"] * (self.core == "vector"))
        otherwise = ["} else {", *self.block(depth + 1)] if self.chance(0.4) else []
        return [f"if {test} {{", *self.block(depth + 1), *otherwise, "}"]

    def own_flags(self, depth):
        """As a script might have them: a barrier, a flag around some code, or a "free" flag around a loop's body."""
        pipes = ["mte2", "v", "mte3"] if self.core == "vector" else ["mte2", "mte1", "m", "fix"]
        pair, first = "{} -> {}".format(*self.rng.sample(pipes, 2)), 2 * depth
        if self.chance(0.3):
            return [f"barrier {self.rng.choice([*pipes, 'all'])}"]
        if self.chance(0.5):
            return [f"set_flag {pair}, {first}", *self.block(depth + 1), f"wait_flag {pair}, {first}"]
        i = self.name("i")
        self.counters.append(i)
        flag = f"{pair}, {first} + {i} % 2"
        loop = [f"for {i} in 0..5 {{", f"wait_flag {flag}", *self.block(depth + 1, f"{i} % 2"), f"set_flag {flag}", "}"]
        self.counters.pop()
        primes = [f"set_flag {pair}, {first + slot}" for slot in range(2)]
        return [*primes, *loop, *(line.replace("set", "wait") for line in primes)]

    def statement(self, depth):
        if depth < 3 and self.chance(0.7 if depth == 0 else 0.25):
            return self.rng.choice([self.loop, self.loop, self.loop, self.branch, self.branch, self.own_flags])(depth)
        if self.chance(0.05):
            return ["%toggle = 1 - %toggle"]
        return [self.vector_instruction() if self.core == "vector" else self.cube_instruction()]

    def kernel(self):
        if self.core == "vector":
            dtype, overlaid = "f32", self.rng.choice([2048, 2048, 1024, 512])
            buffers = [
                f"%{name}: ub f32[256] at {address}" for name, address in zip("abc", (0, 1024, overlaid), strict=True)
            ]
        else:
            dtype = "f16"
            buffers = ["%a: l1 f16[1024] at 0", f"%b: l1 f16[1024] at {self.rng.choice([2048, 2048, 512])}"]
            buffers += ["%l: l0a f16[1024] at 0", "%r: l0b f16[1024] at 0", "%c: l0c f32[1024] at 0"]
        lines = ["kernel @random {", "switches auto_sync", "facts cores_split, lowered, flat, addressed"]
        lines += [f"input %{name}: {dtype}[8192]" for name in "xy"] + [f"scalar %n{i}: i32" for i in range(4)]
        lines += [f"local {buffer}" for buffer in buffers] + [f"vector_cores {int(self.core == 'vector')}"]
        return "\n".join([*lines, f"on {self.core} {{", "var %toggle = 0", *self.block(0), "}", "}"])


def hazards_of(kernel):
    executable = _core.Executable(kernel)
    binding = executable.bind([*((param.dtype, param.shape) for param in kernel.params[:2]), 0, 1, 2, 3])
    memory = [np.zeros(tensor.bytes, np.uint8) for tensor in binding.tensors]
    result = executable.launch(binding, [block.ctypes.data for block in memory], _core.LaunchOptions(threads=1))
    assert result.completed, "\n".join(map(str, result.diagnostics))
    return [str(found) for found in result.diagnostics if found.code in HAZARDS]


@seeds(40)
def test_no_hazard_is_left(seed):
    rng = random.Random(seed)
    for _ in range(KERNELS_PER_SEED):
        source = Instructions(rng, rng.choice(["vector", "vector", "cube"])).kernel()
        text = _core.compile(_core.parse_kernel(source), CHIP)[0].text()
        if hazards := hazards_of(_core.parse_kernel(text)):
            numbered = (f"{number:4} {line}" for number, line in enumerate(text.splitlines(), 1))
            pytest.fail("\n".join([*numbered, hazards[0]]), pytrace=False)
