"""A NumPy model of every instruction, and seeded cases for each.

A model draws its own operands and fields, then reads and writes through a `Case`, which records the bytes touched.
"""

from fractions import Fraction

import numpy as np
from jumar import _core

TABLE = {row["name"]: row for row in _core.instruction_table()}
MEMORY_BYTES = 1 << 16
REGION = MEMORY_BYTES // 5 // 1024 * 1024  # Each operand lies in a region of its own.
MODELS = {}


def model(*names):
    def register(function):
        MODELS.update(dict.fromkeys(names, function))
        return function

    return register


def storage(dtype):
    return np.dtype({"bfloat16": "uint16", "bool": "uint8"}.get(dtype, dtype))


def is_float(dtype):
    return "float" in dtype


def widen(raw, dtype):
    """Stored elements as float64, or integers as they are."""
    if dtype == "bfloat16":
        raw = (raw.astype(np.uint32) << 16).view(np.float32)
    return raw.astype(np.float64) if is_float(dtype) else raw


def narrow(values, dtype):
    """To stored elements, ties to even, with the one NaN that the device gives."""
    if not is_float(dtype):
        return np.asarray(values).astype(storage(dtype))
    values = np.where(np.isnan(values), np.nan, values)
    if dtype != "bfloat16":
        return values.astype(dtype)
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def samples(rng, dtype, count, special=True):
    if not is_float(dtype):
        values = np.frombuffer(rng.bytes(count * storage(dtype).itemsize), storage(dtype))
        return values >> rng.integers(0, 8 * values.itemsize, count).astype(values.dtype)
    values = rng.standard_normal(count)
    if special:
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 65504, 65520, 2.0**-24, 2.0**-25, 1e-40, 2.0**31, -(2.0**63), 3e38]
        kinds = [
            values,
            values * 10.0 ** rng.integers(-6, 6, count),
            np.round(values * 4) / 2,
            rng.choice(edges, count),
        ]
        kinds += [1 + rng.integers(0, 64, count) * 2.0**-11, -1 - rng.integers(0, 64, count) * 2.0**-8]
        values = np.choose(rng.choice(6, count, p=[0.4, 0.25, 0.2, 0.03, 0.06, 0.06]), kinds)
    return narrow(values, dtype)


class Case:
    def __init__(self, name, dtype, rng):
        self.name, self.dtype, self.rng = name, dtype, rng
        self.size = storage(dtype).itemsize
        self.operands, self.fields, self.options = [], {}, {}
        self.before, self.after = {}, {}
        self.reads, self.writes = {}, {}
        self.ulps = 0

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def field(self, name, value):
        self.fields[name] = value
        return value

    def choice(self, name, allowed=None):
        choices = next(field["choices"] for field in TABLE[self.name]["fields"] if field["name"] == name)
        chosen = self.pick(*(allowed or choices))
        self.fields[name] = choices.index(chosen)
        return chosen

    def scalar(self, name="scalar", raw=None):
        raw = samples(self.rng, self.dtype, 1) if raw is None else raw
        self.fields[name] = int.from_bytes(raw.tobytes(), "little", signed=raw.itemsize == 8)
        return raw

    def operand(self, dtype=None, memory="UB", values=None, address=None):
        index, dtype = len(self.operands), dtype or self.dtype
        if address is None:
            alignment = TABLE[self.name]["operands"][index]["alignments"][memory][dtype]
            address = index * REGION + self.between(0, 1) * max(alignment, 8 if "vcm" in self.name else 1)
        if memory not in self.before:
            self.before[memory] = np.frombuffer(self.rng.bytes(MEMORY_BYTES), np.uint8).copy()
        if values is None:
            values = samples(self.rng, dtype, (REGION - 1024) // storage(dtype).itemsize)
        self.before[memory][address : address + values.nbytes] = np.frombuffer(values.tobytes(), np.uint8)
        self.after[memory] = self.before[memory].copy()
        self.operands.append((memory, dtype, address))
        self.options["cube"] = any(memory not in ("GM", "UB") for memory, _, _ in self.operands)
        return index

    def _bytes(self, log, operand, offsets, element):
        at = self.operands[operand][2] + np.asarray(offsets, np.int64)[..., None] + np.arange(element.itemsize)
        log.setdefault(operand, np.zeros(MEMORY_BYTES, bool))[at] = True
        return at

    def read(self, operand, offsets, dtype=None):
        memory, own, _ = self.operands[operand]
        element = storage(dtype or own)
        raw = self.before[memory][self._bytes(self.reads, operand, offsets, element)]
        return np.ascontiguousarray(raw).view(element)[..., 0]

    def values(self, operand, offsets):
        return widen(self.read(operand, offsets), self.operands[operand][1])

    def write(self, offsets, raw):
        at = self._bytes(self.writes, 0, offsets, raw.dtype).ravel()
        self.after[self.operands[0][0]][at] = np.frombuffer(np.broadcast_to(raw, np.shape(offsets)).tobytes(), np.uint8)

    def store(self, offsets, raw):
        """Writes, under a random atomic mode where there can be one."""
        memory, dtype, _ = self.operands[0]
        atomics = ("int8", "int16", "int32", "float16", "bfloat16", "float32")
        mode = self.options["atomic"] = self.between(0, 3) if dtype in atomics and memory == "GM" else 0
        if mode:
            raw = narrow([np.add, maximum, minimum][mode - 1](self.values(0, offsets), widen(raw, dtype)), dtype)
        self.write(offsets, raw)


class Lanes:
    """A random mask and repeat count. `repeat` and `lane` list the active lanes."""

    def __init__(self, case, size=None, whole=False, masked=True):
        self.case = case
        self.width = width = 256 // (size or case.size)
        self.mode = case.choice("mask_mode") if masked else "lanes"
        self.dense = case.pick(True, False, False)
        if self.mode == "count":
            tail = 0 if whole else case.pick(0, case.between(0, width))
            self.repeat, self.lane = np.divmod(np.arange(case.field("mask", case.between(0, 4) * width + tail)), width)
            return
        active = np.ones(width, bool)
        if masked and self.mode == "lanes":
            active = np.arange(width) < case.field("mask", case.pick(width, case.between(0, width)))
        elif masked:
            active = np.repeat(case.rng.random(width) < 0.6, case.pick(1, 3, 16))[:width]
            words = np.packbits(np.resize(active, 128), bitorder="little").view(np.int64)
            case.fields.update(mask=int(words[0]), mask_high=int(words[1]) if width == 128 else 0)
        self.repeat, self.lane = np.nonzero(np.tile(active | whole, (case.field("repeat", case.between(0, 5)), 1)))

    @property
    def index(self):
        return self.repeat * self.width + self.lane

    def offsets(self, stream, size=None, has_block=True):
        """Draws the stream's strides, and gives the byte offset of each active lane."""
        case, size = self.case, size or self.case.size
        if self.mode == "count":
            return self.index * size
        blocks = self.width * size // 32
        block, repeat = 1, blocks
        if not self.dense and stream == "dst":
            block = case.between(1, 3) if has_block else 1
            repeat = blocks * block + case.between(0, 2)
        elif not self.dense:
            block, repeat = case.between(0, 3), case.between(0, 12)
        if has_block:
            case.field(f"{stream}_block", block)
        case.field(f"{stream}_repeat", repeat)
        byte = self.lane * size
        return (self.repeat * repeat + byte // 32 * block) * 32 + byte % 32


def maximum(a, b):
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def minimum(a, b):
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


BINARY = {
    "vadd": np.add, "vsub": np.subtract, "vmul": np.multiply, "vdiv": np.divide, "vmax": maximum, "vmin": minimum,
    "vand": np.bitwise_and, "vor": np.bitwise_or,
}  # fmt: skip
WITH_SCALAR = {
    "vadds": np.add, "vmuls": np.multiply, "vmaxs": maximum, "vmins": minimum, "vshl": np.left_shift,
    "vshr": np.right_shift, "vlrelu": lambda a, b: np.where(np.signbit(a), a * b, a),
}  # fmt: skip
UNARY = {
    "vexp": np.exp, "vln": np.log, "vsqrt": np.sqrt, "vrsqrt": lambda a: 1 / np.sqrt(a), "vrec": lambda a: 1 / a,
    "vabs": np.abs, "vrelu": lambda a: np.where(a <= 0, 0, a), "vnot": np.invert,
}  # fmt: skip


@model(*BINARY, *WITH_SCALAR, *UNARY)
def arithmetic(case):
    lanes, name = Lanes(case), case.name
    case.operand()
    dst = lanes.offsets("dst")
    inputs = [case.values(case.operand(), lanes.offsets("src0"))]
    if name in BINARY:
        inputs.append(case.values(case.operand(), lanes.offsets("src1")))
    elif name in ("vshl", "vshr"):
        inputs.append(case.scalar(raw=np.array([case.between(0, 8 * case.size)], case.dtype)))
    elif name not in UNARY:
        inputs.append(widen(case.scalar(), case.dtype))
    result = (BINARY | WITH_SCALAR | UNARY)[name](*inputs)
    case.ulps = int(name in ("vexp", "vln", "vrsqrt"))
    case.write(dst, narrow(result, case.dtype))


@model("vmla", "vaxpy", "vmadd", "vmaddrelu", "vaddrelu", "vsubrelu")
def compound(case):
    name = case.name
    target = case.pick(case.dtype, "float32") if name in ("vmla", "vaxpy") else case.dtype
    size = storage(target).itemsize
    lanes = Lanes(case, size)
    case.operand(target)
    dst = lanes.offsets("dst", size)
    a = case.values(case.operand(), lanes.offsets("src0"))
    b = widen(case.scalar(), case.dtype) if name == "vaxpy" else case.values(case.operand(), lanes.offsets("src1"))
    if name in ("vmla", "vaxpy"):
        result = narrow(a * b, target) + case.values(0, dst)
    elif name.startswith("vmadd"):
        result = narrow(a * case.values(0, dst), target) + b
    else:
        result = a + b if name == "vaddrelu" else a - b
    case.write(dst, narrow(UNARY["vrelu"](result) if name.endswith("relu") else result, target))


@model("vdup", "vindex", "vcopy")
def generate(case):
    lanes = Lanes(case)
    case.operand()
    if case.name == "vcopy":
        raw = case.read(case.operand(), lanes.offsets("src0"))
    elif case.name == "vdup":
        raw = case.scalar()
    else:
        raw = narrow(case.scalar(raw=np.array([case.between(-99, 99)], case.dtype)) + lanes.index, case.dtype)
    case.write(lanes.offsets("dst"), raw)


# Significant bits, the exponent of the smallest step, and the largest value.
FORMATS = {"float16": (11, -24, 65504), "bfloat16": (8, -133, 2**128 - 2**120), "float32": (24, -149, 2**128 - 2**104)}


def round_exactly(value, dtype, mode):
    """One number to `dtype`, or to a whole number, in rational arithmetic."""
    if value != value or value in (0, np.inf, -np.inf):
        return value
    exact, step = abs(Fraction(value)), Fraction(1)
    if dtype is not None:
        digits, lowest, largest = FORMATS[dtype]
        step = Fraction(2) ** max(exact.numerator.bit_length() - exact.denominator.bit_length() + 1 - digits, lowest)
    down, rest = divmod(exact / step, 1)
    away = {
        "CAST_FLOOR": value < 0, "CAST_CEIL": value > 0, "CAST_TRUNC": False, "CAST_ODD": down % 2 == 0,
        "CAST_ROUND": rest >= 0.5,
    }.get(mode, rest > 0.5 or (rest == 0.5 and down % 2 == 1))  # fmt: skip
    size = (down + (rest > 0 and away)) * step
    if dtype is not None and size > largest:
        inward = mode in ("CAST_TRUNC", "CAST_ODD", "CAST_FLOOR" if value > 0 else "CAST_CEIL")
        size = largest if inward else np.inf
    return float(size) * (1 if value > 0 else -1)


def cast_values(values, source, target, mode):
    if source == target:
        return narrow(np.array([round_exactly(value, None, mode) for value in values.tolist()]) + 0.0, target)
    if is_float(target):
        return narrow(np.array([round_exactly(value, target, mode) for value in values.tolist()], float), target)
    whole = [round_exactly(value, None, mode) if is_float(source) else value for value in values.tolist()]
    limits = np.iinfo(target)
    return np.array([int(min(max(value, limits.min), limits.max)) if value == value else 0 for value in whole], target)


CASTS = [(a, b) for a in TABLE["vcast"]["dtypes"] for b in TABLE["vcast"]["dtypes"] if _core.cast_roundings(a, b)]


@model("vcast")
def cast(case, target=None, mode=None):
    target = target or case.pick(*[b for a, b in CASTS if a == case.dtype])
    mode = case.choice("mode", [mode] if mode else _core.cast_roundings(case.dtype, target))
    lanes = Lanes(case, max(case.size, storage(target).itemsize))
    case.operand(target)
    values = case.values(case.operand(), lanes.offsets("src0"))
    if (case.dtype, target) == ("int32", "float16"):
        scale = case.options["deq_scale"] = case.pick(1.0, 0.375, -(2.0**-12))
        raw = narrow(values.astype(np.float32) * np.float32(scale), target)
    else:
        raw = cast_values(values, case.dtype, target, mode)
    case.write(lanes.offsets("dst", storage(target).itemsize), raw)


@model("vcmp", "vcmps")
def compare(case):
    lanes = Lanes(case, whole=True)
    case.operand("uint8")
    a = case.values(case.operand(), lanes.offsets("src0"))
    b = case.values(case.operand(), lanes.offsets("src1")) if case.name == "vcmp" else case.scalar()
    truth = {"LT": a < b, "GT": a > b, "EQ": a == b, "LE": a <= b, "GE": a >= b, "NE": (a < b) | (a > b)}
    bits = np.packbits(truth[case.choice("mode", ["EQ"] if case.dtype == "int32" else None)], bitorder="little")
    case.write(np.arange(len(bits)), bits)


@model("vsel", "vsels")
def select(case):
    lanes = Lanes(case)
    case.operand()
    bit = lanes.lane if case.name == "vsel" and case.choice("mode") == "VSEL_CMPMASK_SPR" else lanes.index
    chosen = case.read(case.operand("uint8", values=case.rng.integers(0, 256, 256, np.uint8)), bit // 8) >> bit % 8 & 1
    a = case.read(case.operand(), lanes.offsets("src0"))
    b = case.read(case.operand(), lanes.offsets("src1")) if case.name == "vsel" else case.scalar()
    case.write(lanes.offsets("dst"), np.where(chosen, a, b))


@model("vcadd", "vcmax", "vcmin", "vcgadd", "vcgmax", "vcgmin", "vcpadd")
def reduce(case):
    lanes, size = Lanes(case), case.size
    combine, identity = {"add": (np.add, 0), "max": (maximum, -np.inf), "min": (minimum, np.inf)}[case.name[-3:]]
    groups = lanes.width // 2 if case.name == "vcpadd" else 8 if "g" in case.name else 1
    order = case.choice("mode") if case.name in ("vcmax", "vcmin") else "ORDER_ONLY_VALUE"
    case.operand()
    source = case.operand(values=samples(case.rng, case.dtype, 2048, special=case.pick(True, False)))
    active = np.zeros((lanes.repeat.max(initial=0) + 1, lanes.width), bool)
    active[lanes.repeat, lanes.lane] = True
    tree = inputs = np.full(active.shape, float(identity))
    tree[active] = case.values(source, lanes.offsets("src0"))
    while tree.shape[1] > groups:
        tree = widen(narrow(combine(tree[:, 0::2], tree[:, 1::2]), case.dtype), case.dtype)
    repeat, group = np.nonzero(active.reshape(len(active), groups, -1).any(2))
    unit = {"ORDER_ONLY_VALUE": size, "ORDER_ONLY_INDEX": 4}.get(order, 2 * size)
    stride = 1 if lanes.mode == "count" else case.field("dst_repeat", case.between(1, 3))
    at = (repeat * stride * groups + group) * unit
    if case.name == "vcadd" and len(at) and case.field("total", case.between(0, 1)):
        total = tree[0]
        for row in tree[1:]:
            total = widen(narrow(total + row, case.dtype), case.dtype)
        case.write([0], narrow(total, case.dtype))
    elif order != "ORDER_ONLY_INDEX":
        case.write(at + size * (order == "ORDER_INDEX_VALUE"), narrow(tree[repeat, group], case.dtype))
    if order != "ORDER_ONLY_VALUE":
        index = (active & ((inputs == tree) | np.isnan(inputs))).argmax(1)[repeat]
        index = index.astype(np.uint32 if order == "ORDER_ONLY_INDEX" else f"u{size}")
        case.write(at + size * (order == "ORDER_VALUE_INDEX"), index)


@model("vbrcb")
def broadcast(case):
    lanes = Lanes(case, masked=False)
    case.operand()
    case.write(lanes.offsets("dst"), case.read(case.operand(), lanes.index * case.size // 32 * case.size))


@model("vgather", "vgatherb")
def gather(case):
    by_block = case.name == "vgatherb"
    lanes, unit = Lanes(case, masked=not by_block), 32 if by_block else case.size
    case.operand()
    case.operand()
    table = case.pick(case.rng.integers(0, 200, 1024), np.arange(1024) * 3 % 250)
    slot, within = np.divmod(lanes.index * case.size, unit)
    offsets = case.read(case.operand("uint32", values=(table * unit).astype(np.uint32)), slot * 4)
    base = 0 if by_block else case.field("base", case.between(0, 9) * case.size)
    case.write(lanes.offsets("dst", has_block=by_block), case.read(1, base + offsets + within))


@model("vgathermask", "vgatherbits")
def gather_mask(case):
    elements = case.field("elements", case.pick(0, case.between(1, 200))) or 256 // case.size
    repeat, lane = np.indices((case.field("repeat", case.between(0, 4)), elements))
    block, stride = case.field("src0_block", case.between(0, 3)), case.field("src0_repeat", case.between(0, 12))
    case.operand()
    byte = lane * case.size
    raw = case.read(case.operand(), (repeat * stride + byte // 32 * block) * 32 + byte % 32)
    if case.name == "vgathermask":
        kept = np.array([digit == "1" for digit in case.choice("mode")[:0:-1]])[lane % 4]
    else:
        at = repeat * case.field("src1_repeat", case.between(0, 2)) * 32 + lane // 8
        kept = case.read(case.operand(f"uint{8 * case.size}"), at, "uint8") >> lane % 8 & 1 == 1
    case.write(np.arange(kept.sum()) * case.size, raw[kept])


@model("vtranspose")
def transpose(case):
    case.operand()
    at = np.arange(256).reshape(16, 16) * 2
    case.write(at, case.read(case.operand(), at).T)


@model("vtranspose_lists")
def transpose_lists(case):
    size, repeats = case.size, case.field("repeat", case.between(0, 3))
    halves, width = case.field("high_halves", case.between(0, 3)), 16 if size == 1 else 32
    places = []
    for side in ("dst", "src"):
        blocks = case.rng.permutation(24)[:16]
        stride = case.field(f"{side}_repeat", case.between(24, 30) if side == "dst" else case.between(0, 30))
        words = blocks.astype(np.uint16).view(np.int64)
        case.fields.update({f"{side}_list{i}": int(word) for i, word in enumerate(words)})
        start = (halves >> case.operand() & 1) * (32 - width)
        steps = np.arange(repeats) + (repeats == 1)
        places.append((steps[:, None] * stride + blocks)[..., None] * 32 + start + np.arange(0, width, size))
    case.write(places[0], case.read(1, places[1]).transpose(0, 2, 1).reshape(places[0].shape))


def descending(scores):
    """A stable order in which NaN comes first."""
    return np.lexsort((np.where(np.isnan(scores), 0, -scores), ~np.isnan(scores)))


@model("vsort32")
def sort32(case):
    at = np.arange(case.field("repeat", case.between(0, 4)) * 32).reshape(-1, 32)
    case.operand()
    scores, indices = case.read(case.operand(), at * case.size), case.read(case.operand("uint32"), at * 4)
    order = descending(scores)
    case.write(at * 8, np.take_along_axis(scores, order, 1).view(f"u{case.size}").astype(np.uint32))
    case.write(at * 8 + 4, np.take_along_axis(indices, order, 1))


@model("vmerge")
def merge(case):
    repeats = case.field("repeat", case.pick(0, 1, 1, 1, 3))
    ways = case.field("ways", 4 if repeats > 1 else case.between(2, 4))
    lengths = [case.field(f"length{way}", 9 if repeats > 1 else case.between(0, 40)) for way in range(4)]
    total, starts = sum(lengths[:ways]), np.cumsum([0, *lengths])
    records = samples(case.rng, case.dtype, 3 * starts[-1] * 8 // case.size).reshape(3, starts[-1], 8 // case.size)
    for way in range(4):
        scores = records[:, starts[way] : starts[way + 1], 0]
        scores[:] = np.take_along_axis(scores, descending(scores), 1)
    case.operand()
    for way in range(4):
        case.operand(values=records if way == 0 else records[:0], address=REGION + 8 * int(starts[way]))
    first = np.arange(repeats)[:, None] * total
    queues = [case.read(1 + way, (first + np.arange(lengths[way])) * 8, "uint64") for way in range(ways)]
    order = descending(records[:repeats, :total, 0])
    case.write((first + np.arange(total)) * 8, np.take_along_axis(np.hstack(queues), order, 1))


def bursts(count, length, stride, size):
    return np.arange(count)[:, None] * stride + np.arange(0, length, size)


@model("dma")
def data_copy(case):
    source, target = case.pick(("GM", "UB"), ("UB", "GM"), ("UB", "UB"), ("GM", "L1"), ("L1", "GM"))
    count, length, gaps = 1, case.between(0, 9) * 32, (0, 0)
    if case.pick(True, False):
        case.field("elements", length // case.size)
    else:
        count, gaps = case.field("bursts", case.between(0, 9)), (case.between(0, 2), case.between(0, 2))
        case.fields.update(length=length // 32, src_gap=gaps[0], dst_gap=gaps[1])
    case.operand(memory=target)
    raw = case.read(case.operand(memory=source), bursts(count, length, length + 32 * gaps[0], case.size))
    case.store(bursts(count, length, length + 32 * gaps[1], case.size), raw)


@model("dma_in", "dma_out")
def data_copy_pad(case):
    size, count = case.size, case.field("bursts", case.between(0, 9))
    length, src_gap = case.field("length", case.between(0, 40) * size), case.field("src_gap", case.between(0, 3))
    if case.name == "dma_out":
        case.operand(memory="GM")
        raw = case.read(case.operand(), bursts(count, length, (-(-length // 32) + src_gap) * 32, size))
        case.store(bursts(count, length, length + case.field("dst_gap", case.between(0, 3) * size), size), raw)
        return
    case.operand()
    raw = case.read(case.operand(memory="GM"), bursts(count, length, length + src_gap, size))
    left, right = (case.field(side, case.pick(0, case.between(0, 32 // size))) for side in ("left_pad", "right_pad"))
    value = case.scalar("pad_value", np.zeros(1, case.dtype) if size == 8 else None)
    if not case.field("is_pad", case.between(0, 1)):
        value = np.full(size, 0xFF, np.uint8).view(value.dtype)
    if length:
        total = -(-(length + (left + right) * size) // 32) * 32
        padded = np.empty((count, total // size), raw.dtype)
        padded[:] = value if left or right else raw[:, :1]
        padded[:, left : left + length // size] = raw
        case.write(bursts(count, total, total + 32 * case.field("dst_gap", case.between(0, 2)), size), padded)


@model("nd2nz")
def nd_to_nz(case):
    size, chunk = case.size, 32 // case.size
    shape = [case.field(name, case.between(0, most)) for name, most in (("matrices", 2), ("rows", 18), ("columns", 40))]
    row_stride = case.field("src_row_stride", max(shape[2], 1) + case.between(0, 3))
    matrix_stride = case.field("src_matrix_stride", case.between(0, 500))
    dst_row = case.field("dst_row_stride", case.between(1, 2))
    dst_chunk = case.field("dst_c0_stride", max(shape[1], 1) * dst_row + case.between(0, 2))
    chunks = -(-shape[2] // chunk)
    dst_matrix = case.field("dst_matrix_stride", dst_chunk * chunks * chunk)
    case.operand(memory="L1")
    i, row, column = np.indices(shape)
    raw = case.read(case.operand(memory="GM"), (i * matrix_stride + row * row_stride + column) * size)
    raw = np.pad(raw, ((0, 0), (0, 0), (0, chunks * chunk - shape[2])))
    i, row, column = np.indices(raw.shape)
    case.write((i * dst_matrix + column % chunk) * size + (column // chunk * dst_chunk + row * dst_row) * 32, raw)


@model("init_const")
def fill(case):
    memory = case.pick("L1", "L0A", "L0B")
    case.operand(memory=memory)
    unit = 32 if memory == "L1" else 512
    count, length, gap = (case.field(name, case.between(0, 3)) for name in ("repeat", "length", "gap"))
    case.write(bursts(count, length * unit, (length + gap) * unit, case.size), case.scalar("value"))


def unpack_nibbles(packed):
    return np.stack([packed << 4 >> 4, packed >> 4], -1).reshape(*packed.shape[:-1], -1)


@model("load2d", "load2d_transposed")
def load(case):
    size, squares = case.size, case.name == "load2d_transposed"
    turns = squares or (size == 2 and case.field("transpose", case.between(0, 1)))
    nibbles = squares and case.dtype == "int8" and case.field("nibbles", case.between(0, 1))
    fractals = 4 if nibbles else 2 if squares and size != 2 else 1
    repeats, start, stride = (case.field(name, case.between(0, 3)) for name in ("repeat", "start_index", "src_stride"))
    gap, inner = case.between(0, 2), 0
    if squares:
        gap, inner = case.pick((case.between(fractals - 1, 4), 0), (0, max(repeats - 1, 0)))
        case.field("dst_fractal_gap", inner)
    case.field("dst_gap", gap)
    paths = [("L0A", "L1"), ("L0B", "L1"), *([] if turns else [("L0A", "GM"), ("L0B", "GM"), ("L1", "GM")])]
    _, source = (case.operand(memory=memory) for memory in case.pick(*paths))
    within = np.arange(0, 512, size).reshape(16, -1)
    for r in range(repeats):
        parts = [case.read(source, ((start + r * stride) * fractals + i) * 512 + within) for i in range(fractals)]
        if nibbles:
            turned = unpack_nibbles(np.concatenate(parts)).T
            parts = np.split(turned[:, ::2] & 15 | turned[:, 1::2] << 4, 4)
        elif turns:
            axis = 1 if size == 4 else 0
            parts = np.split(np.concatenate(parts, axis).T, fractals, axis)
        for i, part in enumerate(parts):
            case.write((r * (gap + 1) + i * (inner + 1)) * 512 + within, part)


def zz_offsets(rows, columns, chunk, chunks):
    """In elements, as are those of the next function."""
    row, column = np.indices((rows, columns))
    return (row // 16 * chunks + column // chunk) * 16 * chunk + row % 16 * chunk + column % chunk


def zn_offsets(rows, columns, chunk):
    row, column = np.indices((rows, columns))
    return (row // chunk * -(-columns // 16) + column // 16) * 16 * chunk + column % 16 * chunk + row % chunk


@model("load3d")
def load_patches(case):
    size, chunk = case.size, 32 // case.size
    planes, height, width = case.between(1, 2), case.between(3, 6), case.between(3, 9)
    pads, (strides, taps, dilations) = case.rng.integers(0, 3, 4), case.rng.integers(1, 3, (3, 2))
    packed = {"pads": pads, "filter": np.concatenate([strides, taps, dilations])}
    case.fields.update({name: int.from_bytes(bytes(list(values)), "little") for name, values in packed.items()})
    case.fields.update(height=height, width=width, channels=planes * chunk)
    image = np.arange(planes * height * width * chunk).reshape(planes, height, width, chunk) * size
    image = np.pad(image, ((0, 0), pads[2:], pads[:2], (0, 0)), constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(image, ((taps - 1) * dilations + 1)[::-1], (1, 2))
    windows = windows[:, :: strides[1], :: strides[0], :, :: dilations[1], :: dilations[0]]
    matrix = windows.transpose(1, 2, 0, 4, 5, 3).reshape(windows.shape[1] * windows.shape[2], -1)
    top, left = case.between(0, len(matrix) - 1), case.between(0, matrix.shape[1] // chunk - 1) * chunk
    part = matrix[top : top + case.between(0, 33), left : left + case.between(1, 3) * chunk]
    rows, columns = part.shape
    case.fields.update(first_row=top, first_column=left, rows=rows, columns=columns)
    target = case.pick("L0A", "L0B") if size > 1 else "L0A"
    case.operand(memory=target)
    address = case.operands[case.operand(memory="L1")][2]
    offsets = part[part >= 0]
    if boundary := case.field("boundary", case.pick(0, address + 256)):
        offsets = (address + offsets) % boundary - address
    raw = np.full(part.shape, case.scalar("pad_value")[0])
    raw[part >= 0] = case.read(1, offsets)
    if target == "L0B":
        at = zn_offsets(rows, columns, chunk)
    elif size > 1 and case.field("transpose", case.between(0, 1)):
        at = zz_offsets(columns, rows, chunk, -(-rows // 16) * 16 // chunk).T
    else:
        at = zz_offsets(rows, columns, chunk, columns // chunk)
    case.write(at * size, raw)


@model("load_table")
def load_table(case):
    memory, unit = ("FB", 128) if case.dtype == "uint64" else ("BT", 64)
    target = "float32" if case.dtype == "float16" else case.dtype
    size = storage(target).itemsize
    count, length, src_gap, dst_gap = (
        case.field(name, case.between(0, 3)) for name in ("bursts", "length", "src_gap", "dst_gap")
    )
    case.operand(target, memory)
    raw = case.read(case.operand(memory="L1"), bursts(count, length * unit, length * unit + src_gap * 32, case.size))
    written = length * unit * size // case.size
    case.write(
        bursts(count, written, written + dst_gap * unit, size),
        raw if target == case.dtype else narrow(raw.astype(float), target),
    )


def accumulator_offsets(rows, columns, padded_rows):
    row, column = np.indices((rows, columns))
    return (column // 16 * padded_rows * 16 + row * 16 + column % 16) * 4


@model("mmad", "mmad_bias")
def matrix_multiply(case):
    floats = is_float(case.dtype)
    nibbles = 0 if floats else case.field("nibbles", case.between(0, 1))
    chunk = 32 // case.size << nibbles
    ragged = (case.between(0, 48), case.between(0, 48), case.between(0, 70))
    m, n, k = case.pick((1, 40, 70), (32, 48, 64), (7, 9, 290), ragged, ragged, ragged)
    case.fields.update(m=m, n=n, k=k, unit_flag=case.pick(0, 2, 3))
    pairs = case.field("align_k", case.between(0, 1)) and case.size == 4
    chunks = -(-k // 16) * 2 if pairs else -(-k // chunk)
    target = "float32" if floats else "int32"
    # Small multiples of 1/4 make every sum exact, so the order of summation plays no part. HF32 drops what is added.
    numbers = case.rng.integers(-127, 128, (3, 5000)) / (4 if floats else 1)
    hf32 = case.dtype == "float32" and case.choice("hf32") != "off"
    stored = numbers * (1 + case.rng.uniform(-1, 1, numbers.shape) * 2.0**-14 * hf32)
    case.operand(target, "L0C", values=narrow(numbers[0], target) if floats else None)
    case.operand(memory="L0A", values=narrow(stored[1], case.dtype))
    case.operand(memory="L0B", values=narrow(stored[2], case.dtype))
    biased = case.name == "mmad_bias" and case.operand(target, "BT", values=narrow(numbers[0, :99], target))
    init = biased or case.field("init", case.between(0, 1))
    if m * n * k == 0:
        return

    def elements(operand, at):
        values = case.values(operand, at * case.size >> nibbles)
        if nibbles:
            values = np.where(at % 2, values, values << 4) >> 4
        return np.round(values * 4.0) / 4

    zz = np.arange(k)[None] if m == 1 else zz_offsets(m, k, chunk, chunks)
    product = elements(1, zz) @ elements(2, zn_offsets(k, n, chunk)) + 0.0
    at = accumulator_offsets(m, n, -(-m // 16) * 16)
    total = product + case.values(3, np.arange(n) * 4) if biased else product if init else product + case.values(0, at)
    case.write(at, narrow(total if floats else np.clip(total, -(2**31), 2**31 - 1), target))


def quantize(values, words, target):
    def bits(first, count):
        return words >> first & (1 << count) - 1

    if values.dtype == np.int32:
        values = np.where(bits(36, 1), np.clip(values >> bits(32, 4) + 1, -32768, 32767), values)
    scaled = values.astype(np.float32) * (bits(13, 19) << 13).astype(np.uint32).view(np.float32)
    if target == "float16":
        return narrow(scaled, target)
    whole = np.nan_to_num(np.rint(np.clip(scaled, -256, 255))) + bits(37, 8) - 256 * bits(45, 1)
    return np.clip(whole, -128 * bits(46, 1), 255 - 128 * bits(46, 1)).astype(int).astype(target)


@model("fixpipe", "fixpipe_scaled")
def fixpipe(case):
    scaled = ["int8", "uint8", *([] if is_float(case.dtype) else ["float16"])]
    plain = ["float32", "float16", "bfloat16"] if is_float(case.dtype) else ["int32"]
    target = case.pick(*scaled, *(plain * 2 if case.name == "fixpipe" else []))
    size = storage(target).itemsize
    layout = case.choice("layout", ["rows", "fractals", *(["split_fractals"] if target == "float32" else [])])
    rows, columns = case.pick((case.between(0, 33), case.between(0, 50)), (3, 300))
    source_stride, matrices = rows + case.between(0, 3), 1
    case.fields.update(rows=rows, columns=columns, src_stride=source_stride, unit_flag=case.pick(0, 2, 3))
    row, column = np.indices((rows, columns))
    if layout == "rows":
        stride = case.field("dst_stride", max(columns, 1) + case.between(0, 5))
        at, matrices = (row * stride + column) * size, case.field("matrices", case.pick(0, 1, 1, 1, 2))
    else:
        width = 8 if layout == "split_fractals" else 32 if size == 1 else 16
        stride = case.field("dst_stride", max(rows, 1) * width * size // 32 + case.between(0, 2))
        alone = (size == 1) & (columns - column // width * width <= 16)
        at = column // width * stride * 32 + (row * np.where(alone, 16, width) + column % width) * size
    matrix = np.arange(matrices)[:, None, None]
    at = at + matrix * case.field("dst_matrix_stride", rows * stride + 3) * size
    case.operand(target, case.pick("GM", "GM", "L1"))
    source = accumulator_offsets(rows, columns, source_stride) + matrix * case.field("src_matrix_stride", 2) * 1024
    values = case.values(case.operand(memory="L0C"), source)
    if case.field("relu", case.between(0, 1)):
        values = UNARY["vrelu"](values)
    if target not in scaled:
        case.store(at, narrow(values, target))
        return
    words = case.rng.integers(0, 1 << 15, 300) << 32 | case.rng.normal(0, 3, 300).astype(np.float32).view(np.uint32)
    if case.name == "fixpipe":
        words = np.full(columns, case.field("scale", int(words[0])))
    else:
        scales = case.operand("uint64", "FB", values=words)
        words = case.read(scales, np.arange(columns) * 8, "int64") if at.size else words[:columns]
    case.store(at, quantize(values, words, target))
