"""Vector instructions that work on each lane alone."""

import numpy as np
from jumar import _core

from .case import TABLE, Lanes, model
from .elements import cast_values, maximum, minimum, narrow, relu, storage, widen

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
    "vabs": np.abs, "vrelu": relu, "vnot": np.invert,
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
    case.write(dst, narrow(relu(result) if name.endswith("relu") else result, target))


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
