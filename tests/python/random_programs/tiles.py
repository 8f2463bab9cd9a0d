"""Random operations on whole tiles, in both dialects."""

import math
import re

from eager_language import COMPARISONS, ROUNDINGS
from generated import DTYPES, FLOATS, INTEGERS, size_of

from .program import NUMBERS, ONE, Size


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
