"""Random vector programs. Every operation is exact, or rounded once, so PyTorch must give the very same values.

A line is one text for both the kernel and `eager_language`, or a pair of texts where the two differ.
"""

import contextlib
import math
import re
from dataclasses import dataclass

from eager_language import COMPARISONS, ROUNDINGS, EagerLanguage
from generated import DTYPES, FLOATS, INTEGERS, Kernel, alloc, any_numbers, barrier_all, name_of, size_of, whole_numbers

LANES = (1, 2, 3, 5, 8, 13, 16, 24, 31, 32, 33, 48, 64, 65, 100, 128, 130, 256, 300)
ROWS = (1, 2, 3, 4, 7, 8, 9, 16, 17)
NUMBERS = (*FLOATS, *INTEGERS)
LARGE_ROWS = (33, 100, 255, 256, 270)
LARGE_LANES = (1000, 2048, 4100, 16_400)
UB_BUDGET = 150_000


@dataclass(frozen=True)
class Size:
    """An integer as the kernel spells it, and the most that it can be."""

    text: str
    most: int

    @staticmethod
    def of(value):
        return Size(str(value), value)

    def __add__(self, other):
        if self.text.isdigit() and other.text.isdigit():
            return Size.of(self.most + other.most)
        return Size(" + ".join(x.text for x in (self, other) if x.text != "0"), self.most + other.most)


ZERO, ONE = Size.of(0), Size.of(1)


def indented(lines):
    return [f"    {line}" if isinstance(line, str) else tuple(indented(line)) for line in lines]


class Program:
    """Buffers, and steps on them. `t3` is in UB, starts as the tensor `T3` and ends in `R_t3`; `g3` is in GM."""

    def __init__(self, rng, dialect, *, large=False, off=frozenset(), threads=1):
        self.rng = rng
        self.dialect = dialect
        self.large = large
        self.off = off  # without "sync" the script has barriers, and the compiler orders only what it added
        self.threads = threads
        self.buffers = {}
        self.scalars = {}
        self.steps = []
        self.counters = []  # of the serial loops around the statement being written
        self.reserved = set()  # buffers that the statement may not pick

    def chance(self, probability):
        return self.rng.random() < probability

    def dtype(self, among=DTYPES):
        common = [dtype for dtype in among if dtype in ("float16", "float32", "int32")]
        return self.rng.choice(common if common and self.chance(0.4) else among)

    def scalar(self, value):
        name = f"n{len(self.scalars)}"
        self.scalars[name] = value
        return name

    def extent(self, most, dynamic):
        if most == 1 or not self.chance(dynamic):
            return Size.of(most)
        name = self.scalar(self.rng.randint(1, most))
        return Size(f"T.min({name}, {most})" if self.chance(0.6) else name, most)

    def shape(self, rank=None, dynamic=0.15, elements=1200):
        rank = rank or self.rng.choice([1, 2, 2, 2, 3])
        while True:
            rows, lanes = ROWS + LARGE_ROWS * self.large, LANES + LARGE_LANES * self.large
            sizes = [*(self.rng.choice(rows) for _ in range(rank - 1)), self.rng.choice(lanes)]
            if self.chance(0.1):
                sizes.reverse()
            if (elements * 2 < math.prod(sizes) <= elements * 14) if self.large else math.prod(sizes) <= elements:
                return [self.extent(size, dynamic) for size in sizes]

    def offset(self):
        if self.chance(0.6):
            return ZERO
        step = self.rng.choice([1, 1, 2, 3, 8, 16])
        if self.counters and self.chance(0.6):
            counter = self.rng.choice(self.counters)
            return Size(f"{counter.text} * {step}", counter.most * step)
        return Size(self.scalar(step), step) if self.chance(0.15) else Size.of(step)

    def new_buffer(self, values, prefix="t"):
        name = f"{prefix}{len(self.buffers)}"
        self.buffers[name] = values
        return name

    def buffer(self, dtype, sizes, prefix="t", exact=False):
        """A buffer of at least these sizes, often one that other steps use."""
        if self.threads == 2:
            prefix = "t"  # both cores would update what is in GM

        def fits(name, values):
            if name in self.reserved or name[0] != prefix or name_of(values.dtype) != dtype:
                return False
            return list(values.shape) == sizes or (
                not exact and values.dim() == len(sizes) and all(map(int.__le__, sizes, values.shape))
            )

        fitting = [name for name, values in self.buffers.items() if fits(name, values)]
        if fitting and self.chance(0.6):
            return self.rng.choice(fitting)
        if not exact and self.chance(0.4):
            sizes = [*sizes[:-1], self.rng.choice([sizes[-1] + 1, -(-sizes[-1] // 32) * 32])]
        return self.new_buffer(any_numbers(self.rng, sizes, dtype), prefix)

    def indices(self, shape, limit):
        """A buffer that nothing writes, of numbers below `limit`."""
        return self.new_buffer(whole_numbers(self.rng, shape, self.dtype(["int32", "int64"]), 0, limit - 1), "x")

    def region(self, dtype, shape, prefix="t"):
        starts = [self.offset() if axis + 2 >= len(shape) else ZERO for axis in range(len(shape))]
        name = self.buffer(dtype, [(start + size).most for start, size in zip(starts, shape, strict=True)], prefix)
        slices = (f"{start.text}:{(start + size).text}" for start, size in zip(starts, shape, strict=True))
        return f"{name}[{', '.join(slices)}]"

    def whole(self, dtype, shape):
        return self.buffer(dtype, [size.most for size in shape], exact=True)

    def number(self, dtype):
        if dtype == "bool":
            return self.rng.choice([0, 1])
        return self.rng.choice([0, 1, 2, 3, 7, *[-1, -5] * (dtype != "uint8"), *[0.5, -2.25] * (dtype in FLOATS)])

    @contextlib.contextmanager
    def reserving(self):
        outer = set(self.reserved)
        yield
        self.reserved = outer

    def barrier(self):
        return [(barrier_all(self.dialect), "pass")] * ("sync" in self.off)

    def statement(self, kinds, depth=0):
        if depth >= 2 or self.chance(0.75):
            return self.rng.choice(kinds)(self) + self.barrier()

        def body():
            return indented([line for _ in range(self.rng.randint(1, 2)) for line in self.statement(kinds, depth + 1)])

        if self.chance(0.4):
            tested = self.rng.choice(self.counters).text if self.counters else self.scalar(self.rng.randint(0, 1))
            return [f"if {tested} % 2 == 0:", *body(), *(["else:", *body()] if self.chance(0.5) else [])]
        trips = self.extent(self.rng.randint(1, 3), 0.3)
        self.counters.append(Size(f"k{depth}", trips.most - 1))
        loop = f"T.serial({trips.text})" if self.chance(0.7) else f"T.Pipelined({trips.text}, num_stages=2)"
        lines = [f"for k{depth} in {loop}:", *body()]
        self.counters.pop()
        return lines

    def add_steps(self, kinds, count):
        for _ in range(4 * count):
            self.steps.append(self.statement(kinds))
            if self.ub_bytes() > UB_BUDGET:
                self.steps.pop()
            if len(self.steps) == count:
                return

    def text(self, side):
        return "\n".join(line if isinstance(line, str) else line[side] for step in self.steps for line in step)

    def used(self, table):
        words = set(re.findall(r"\w+", self.text(0)))
        return {name: value for name, value in table.items() if name in words}

    def ub_bytes(self):
        tiles = (values for name, values in self.used(self.buffers).items() if name[0] != "g")
        return sum(math.prod(x.shape[:-1]) * (x.shape[-1] * x.itemsize + 31) for x in tiles)

    def kernel_and_answer(self):
        buffers, scalars = self.used(self.buffers), self.used(self.scalars)
        tiles = {name: x for name, x in buffers.items() if name[0] != "g"}
        lines = [
            *(f'{name} = {alloc(self.dialect)}({tuple(x.shape)}, "{name_of(x.dtype)}")' for name, x in tiles.items()),
            *(f"T.copy({name.upper()}, {name})" for name in tiles),
            *(line for line, _ in self.barrier()),
            self.text(0) or "pass",
            *(f"T.copy({name}, R_{name})" for name in tiles),
        ]
        state = {name: x.clone() for name, x in buffers.items()}
        exec(self.text(1), {"T": EagerLanguage(), **state, **scalars})
        inputs = {name.upper() if name in tiles else name: x for name, x in buffers.items()}
        outputs = {f"R_{name}": x.new_zeros(x.shape) for name, x in tiles.items()}
        kernel = Kernel(self.dialect, "\n".join(lines), inputs | outputs | scalars, threads=self.threads)
        kernel.off = self.off
        return kernel, {f"R_{name}" if name in tiles else name: x for name, x in state.items()}

    def check(self, **options):
        """A failure shows only the steps that it needs."""

        def fails():
            kernel, answer = self.kernel_and_answer()
            return kernel.fault(answer, **options)

        if not fails():
            return
        for index in reversed(range(len(self.steps))):
            step = self.steps.pop(index)
            if not fails():
                self.steps.insert(index, step)
        kernel, answer = self.kernel_and_answer()
        kernel.check(answer, **options)


class ParallelLoop:
    """One `T.Parallel`. Unless it is `dependent`, what it writes is read only by the trip that wrote it."""

    def __init__(self, program, dependent=False):
        self.p, self.rng, self.dependent = program, program.rng, dependent
        shape = program.shape(elements=40 if dependent else 1200)
        self.extents = [size.text for size in shape]
        self.axes = [Size(name, size.most - 1) for name, size in zip("hij"[-len(shape) :], shape, strict=True)]
        self.values = []  # texts and dtypes of the targets and the bindings
        self.targets = []

    def lines(self):
        with self.p.reserving():
            for _ in range(self.rng.randint(1, 2)):
                dtype = self.p.dtype()
                name, indices = self.element(dtype, self.walk(self.axes))
                self.targets.append((name, indices, dtype))
                self.values.append((f"{name}[{indices}]", dtype))
                if not self.dependent:
                    self.p.reserved.add(name)
            body = indented(self.block(0))
        head = f"for {', '.join(axis.text for axis in self.axes)} in T.{{}}({', '.join(self.extents)}):"
        return [(head.format("Parallel"), head.format("grid" if self.dependent else "Parallel")), *body]

    def walk(self, axes):
        """Indices that differ wherever one of these axes does."""
        axes = self.rng.sample(axes, len(axes)) if self.p.chance(0.12) else list(axes)
        if axes and self.p.chance(0.15):
            last = axes.pop()
            twice = Size(f"2 * {last.text}", 2 * last.most)
            axes.append(twice if self.p.chance(0.5) else Size(f"{last.most} - {last.text}", last.most))
        if len(axes) >= 2 and self.p.chance(0.1):
            pitch = axes[-1].most + 1
            axes[-2:] = [Size(f"({axes[-2].text}) * {pitch}", axes[-2].most * pitch) + axes[-1]]
        return [axis + self.p.offset() if axis in axes[-2:] else axis for axis in axes or [ZERO]]

    def element(self, dtype, indices):
        name = self.p.buffer(dtype, [index.most + 1 for index in indices], "g" if self.p.chance(0.1) else "t")
        return name, ", ".join(index.text for index in indices)

    def load(self, dtype):
        axes = [axis for axis in self.axes if self.p.chance(0.8)]
        indices = self.walk(axes)
        if axes and self.p.chance(0.12):
            last = axes[-1]
            table = self.p.indices([last.most + 1], 20)
            choices = [(f"{table}[{last.text}]", 19), (f"{last.text} // 2", last.most // 2), (f"{last.text} % 8", 7)]
            indices[-1] = Size(*self.rng.choice(choices))
        return "{}[{}]".format(*self.element(dtype, indices))

    def leaf(self, dtype):
        known = [text for text, its_dtype in self.values if its_dtype == dtype]
        if known and self.p.chance(0.3):
            return self.rng.choice(known)
        if self.p.chance(0.75):
            return self.load(dtype)
        index = self.rng.choice(self.axes + self.p.counters).text
        return f'T.cast({index if self.p.chance(0.4) else self.p.number(dtype)}, "{dtype}")'

    def condition(self, depth):
        if self.p.chance(0.3):
            axis, other = self.rng.choice(self.axes), self.rng.choice(self.axes)
            bound = self.rng.randint(0, axis.most + 1)
            tests = [f"< {bound}", f">= {self.p.scalar(bound)}", "% 2 == 0", f"<= {other.text} + 1"]
            return f"({axis.text} {self.rng.choice(tests)})"
        if depth > 0 and self.p.chance(0.3):
            return f"({self.value('bool', depth - 1)} {self.rng.choice('&|^')} {self.value('bool', depth - 1)})"
        dtype, relation = self.p.dtype(NUMBERS), self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"({self.value(dtype, depth - 1)} {relation} {self.value(dtype, depth - 1)})"

    def value(self, dtype, depth):
        if depth <= 0 or self.p.chance(0.15):
            return self.leaf(dtype)
        if self.p.chance(0.15):
            return f'T.cast({self.value(self.p.dtype(), depth - 1)}, "{dtype}")'
        if self.p.chance(0.15):
            arms = self.value(dtype, depth - 1), self.value(dtype, depth - 1)
            return f"T.if_then_else({self.condition(depth - 1)}, {arms[0]}, {arms[1]})"
        if self.p.chance(0.04):
            last = self.axes[-1]
            before = "{}[{}]".format(*self.element(dtype, [*self.axes[:-1], Size(f"{last.text} - 1", last.most)]))
            return f"T.if_then_else({last.text} > 0, {before}, {self.leaf(dtype)})"
        if dtype == "bool":
            return self.condition(depth)
        forms = ["(@ + @)", "(@ - @)", "(@ * @)", "T.max(@, @)", "T.min(@, @)", "T.abs(@)", "(-@)"]
        if dtype in FLOATS:
            rounding = self.rng.choice(["floor", "ceil", "round", "nearbyint"])
            forms += [f'(@ / (T.abs(@) + T.cast(1, "{dtype}")))', f"T.{rounding}(@)"]
        else:
            by = f'T.cast({self.rng.choice([1, 2, 3, 4, 7])}, "{dtype}")'
            others = ["(~@)", f"(@ << {by})", f"(@ >> {by})", f"T.truncdiv(@, {by})", f"T.truncmod(@, {by})"]
            forms += [f"(@ {self.rng.choice('&|^')} @)", *self.rng.sample(others, 2)]
        return re.sub("@", lambda _: self.value(dtype, depth - 1), self.rng.choice(forms))

    def block(self, depth):
        outer = list(self.values)
        lines = []
        if self.p.chance(0.2):
            dtype, name = self.p.dtype(), f"v{len(self.values)}"
            lines.append(f'{name} = T.cast({self.value(dtype, 1)}, "{dtype}")')
            self.values.append((name, dtype))
        for _ in range(self.rng.choice([1, 1, 2])):
            lines += self.statement(depth)
        self.values = outer
        return lines

    def statement(self, depth):
        if depth < 2 and self.p.chance(0.2):
            test = self.condition(1)
            lines = [(f"if {test}:", f"for _ in T.when({test}):"), *indented(self.block(depth + 1))]
            if self.p.chance(0.5):
                lines += [("else:", "for _ in T.otherwise():"), *indented(self.block(depth + 1))]
            return lines
        if depth < 2 and self.p.chance(0.07):
            self.p.counters.append(Size(f"r{depth}", 1))
            lines = [f"for r{depth} in T.serial(2):", *indented(self.block(depth + 1))]
            self.p.counters.pop()
            return lines
        name, indices, dtype = self.rng.choice(self.targets)
        value = self.value(dtype, self.rng.randint(0, 3 - depth))
        return [(f"{name}[{indices}] = {value}", f"T.store({name}, ({indices},), {value})")]


def parallel_loop(p):
    return ParallelLoop(p, dependent=p.chance(0.05)).lines()


def scalar_store(p):
    dtype = p.dtype(NUMBERS)
    a, b = (re.sub(r":[^,\]]*", "", p.region(dtype, [ONE] * p.rng.randint(1, 2))) for _ in range(2))
    return [f"{a} = T.max({a}, {b}) + {b}"]


# The NPUIR dialect: any slices, dtypes and broadcasts.


def _broadcast(p, dtype, shape):
    return p.region(dtype, [ONE if p.chance(0.15) else size for size in shape])


def v_elementwise(p):
    dtype, shape = p.dtype(), p.shape()
    a, dst = _broadcast(p, dtype, shape), p.region(dtype, shape)
    b = p.number(dtype) if p.chance(0.25) else _broadcast(p, dtype, shape)
    names = ["and", "or", "xor", "not"] * (dtype not in FLOATS) + ["brc", "select", "cmp"]
    name = p.rng.choice(names + ["add", "sub", "mul", "max", "min", "abs", "relu"] * (dtype != "bool"))
    if name == "cmp":
        return [f'T.vcmp({a}, {b}, {p.region("bool", shape)}, "{p.rng.choice(list(COMPARISONS))}")']
    if name == "select":
        return [f"T.vselect({_broadcast(p, 'bool', shape)}, {a}, {_broadcast(p, dtype, shape)}, {dst})"]
    operands = [b] if name == "brc" else [a] if name in ("not", "abs", "relu") else [a, b]
    return [f"T.v{name}({', '.join(map(str, operands))}, {dst})"]


def v_cast(p):
    shape, (source, to) = p.shape(), p.rng.sample(DTYPES, 2)
    rounding = p.rng.choice(list(ROUNDINGS)) if source in FLOATS and to in INTEGERS else "rint"
    return [f'T.vcast({p.region(source, shape)}, {p.region(to, shape)}, round_mode="{rounding}")']


def v_copy(p):
    shape, dtype = p.shape(), p.dtype()
    to = p.dtype() if p.dialect == "developer" and p.chance(0.3) else dtype
    source_memory, memory = p.rng.choice(["gt", "tg", "tt"])
    return [f"T.copy({p.region(dtype, shape, source_memory)}, {p.region(to, shape, memory)})"]


def v_reduce(p):
    shape, dtype = p.shape(), p.dtype(NUMBERS)
    dims = sorted(p.rng.sample(range(len(shape)), p.rng.randint(1, len(shape))))
    dst = p.region(dtype, [ONE if axis in dims else size for axis, size in enumerate(shape)])
    mode = p.rng.choice(["max", "min"])
    return [f'T.reduce({p.region(dtype, shape)}, {dst}, {dims}, "{mode}", clear={p.chance(0.7)})']


def v_move(p):
    shape, dtype = p.shape(elements=600), p.dtype()
    src, kind = p.region(dtype, shape), p.rng.choice(["transpose", "transpose", "flip", "gather", "weave"])
    if kind == "transpose":
        order = p.rng.sample(range(len(shape)), len(shape))
        return [f"T.transpose({src}, {p.region(dtype, [shape[axis] for axis in order])}, {order})"]
    if kind == "flip":
        return [f"T.flip({src}, {p.region(dtype, shape)}, {p.rng.randrange(len(shape))})"]
    shape = p.shape(dynamic=0, elements=400)
    if kind == "gather":
        indices = p.indices([size.most for size in shape], 20)
        return [f"T.gather({p.region(dtype, [*shape[:-1], Size.of(20)])}, {p.region(dtype, shape)}, {indices})"]
    with p.reserving():
        woven = p.region(dtype, [*shape[:-1], Size.of(2 * shape[-1].most)])
        p.reserved.add(woven.partition("[")[0])
        halves = f"{p.region(dtype, shape)}, {p.region(dtype, shape)}"
    return [f"T.interleave({halves}, {woven})" if p.chance(0.5) else f"T.deinterleave({woven}, {halves})"]


# The Ascend C dialect: operands that start on a block, in the dtypes that the instructions have.


def _aligned(p, dtype, shape):
    if shape[-1].most * size_of(dtype) % 32 or p.chance(0.5):
        return p.whole(dtype, shape)
    start = p.offset()
    rows = shape if len(shape) > 1 else [ONE, *shape]
    name = p.whole(dtype, [start + rows[0], *rows[1:]])
    first = f"{start.text}:{(start + rows[0]).text}" if len(shape) > 1 else start.text
    return f"{name}[{first}{', :' * (len(rows) - 1)}]"


def tile_elementwise(p):
    dtype, shape = p.dtype(["float16", "float32", "int16", "int32"]), p.shape(dynamic=0)
    dst, a, b = (_aligned(p, dtype, shape) for _ in range(3))
    if p.chance(0.15):
        return [f"T.tile.{p.rng.choice(['fill', 'createvecindex'])}({dst}, {int(p.number(dtype))})"]
    if dtype in FLOATS and p.chance(0.2):
        return [f"T.tile.{p.rng.choice(['abs', 'relu'])}({dst}, {a})"]
    if dtype == "int16" and p.chance(0.4):
        return [f"T.tile.bitwise_{p.rng.choice(['and', 'or', 'xor'])}({dst}, {a}, {b})"]
    name = p.rng.choice(["add", "sub", "mul", "max", "min"])
    return [f"T.tile.{name}({dst}, {a}, {p.number(dtype) if p.chance(0.3) else b})"]


def tile_cast(p):
    shape = p.shape(dynamic=0)
    source, to = p.rng.choice(
        [(a, b) for a, b in [("float32", "float16"), ("float32", "bfloat16")] for a, b in [(a, b), (b, a)]]
        + [("float32", "int32"), ("float16", "int16"), ("float16", "int8"), ("int8", "float16"), ("int32", "int64")]
    )
    mode = p.rng.choice(list(ROUNDINGS)) if to in INTEGERS else "rint"
    dst, src, count = _aligned(p, to, shape), _aligned(p, source, shape), math.prod(size.most for size in shape)
    return [f'T.tile.cast({dst}, {src}, "CAST_{mode.upper()}", {count})']


def tile_move(p):
    dtype, (rows, lanes) = p.dtype(), p.shape(2, dynamic=0)
    dst = _aligned(p, dtype, [rows, lanes])
    if p.chance(0.3):
        return [f"T.tile.transpose({dst}, {p.whole(dtype, [lanes, rows])})"]
    if p.chance(0.5):
        return [f"T.tile.broadcast({dst}, {p.whole(dtype, p.rng.choice([[rows, ONE], [ONE, lanes]]))})"]
    other = p.region(dtype, [rows, lanes], p.rng.choice("gt"))
    return [f"T.copy({other}, {dst})" if p.chance(0.5) else f"T.copy({dst}, {other})"]


def tile_reduce(p):
    dtype, shape, dim = p.dtype(FLOATS), p.shape(2, dynamic=0), p.rng.choice([0, -1])
    operands = f"{_aligned(p, dtype, shape)}, {p.whole(dtype, [shape[dim + 1]])}"
    return [f"T.reduce_{p.rng.choice(['max', 'min'])}({operands}, dim={dim}, clear={p.chance(0.7)})"]


def tile_operations(dialect):
    if dialect == "ascendc":
        return [tile_elementwise, tile_elementwise, tile_cast, tile_move, tile_move, tile_reduce, scalar_store]
    return [v_elementwise, v_elementwise, v_elementwise, v_cast, v_copy, v_copy, v_reduce, v_move, scalar_store]
