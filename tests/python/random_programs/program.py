"""Buffers, and the loops and branches around random statements on them."""

import contextlib
import math
import re
from dataclasses import dataclass

from eager_language import EagerLanguage
from generated import DTYPES, FLOATS, INTEGERS, Kernel, alloc, any_numbers, barrier_all, name_of, whole_numbers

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
