"""Vector instructions that reduce, gather, transpose and sort."""

import numpy as np

from .case import REGION, Lanes, model
from .elements import maximum, minimum, narrow, samples, widen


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
