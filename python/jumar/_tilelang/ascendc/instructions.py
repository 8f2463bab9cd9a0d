"""The `T.tile.*` operations that work across lanes, most of them one instruction as the vendor defines it."""

from __future__ import annotations

from typing import Any

from jumar._frontend.errors import bad_argument, fail

from .. import tiles
from ..buffers import BLOCK_BYTES, REPEAT_BYTES, Buffer, Operand, Region, allocate, scratch_like
from ..context import builder, current, warn_of_upstream
from ..control import counting, provided
from ..names import ASCENDC, Section, Sizes
from ..scalars import ceildiv
from ..tiles import instruction
from ..values import Index, Scalar, Variable, apply, cast, exceeds, known, node, nodes, same, same_shape, smaller
from .elementwise import check_floats, compute, gather_elements, scalar_operand

_lanes = Section(ASCENDC, "Masks, sorting and single instructions", prefix="tile.")
_state = Section(ASCENDC, _lanes.title)

_COMPARISONS = {mode: index for index, mode in enumerate(("LT", "GT", "EQ", "LE", "GE", "NE"))}
_SELECTIONS = dict.fromkeys(("VSEL_CMPMASK_SPR", "VSEL_TENSOR_SCALAR_MODE", "VSEL_TENSOR_TENSOR_MODE"))
# The first position that a pattern keeps, and the distance to the next.
_PATTERNS = {"P0101": (0, 2), "P1010": (1, 2), "P1111": (0, 1)} | {f"P{1 << at:04b}": (at, 4) for at in range(4)}
_SORT_RUN = 32
_SORT_RECORD_BYTES = 8
# The mask bits of a record's two words, and what they hold in one that sorts last: -inf, and the index -1.
_EMPTY_RECORD = {0x5555_5555_5555_5555: -0x80_0000, 0xAAAA_AAAA_AAAA_AAAA: -1}
_MAX_REPEATS = 255


def _vector_barrier() -> None:
    instruction("barrier", pipe="V")


def _move(dst: Region, src: Region) -> None:
    _vector_barrier()
    compute(dst, [src], lambda x: x, as_written=False)
    _vector_barrier()


def _without_gaps(region: Region, keeps_values: bool) -> Region:
    """Mask bits run on from row to row, so a tile with gaps between its rows needs a dense stand-in."""
    if region.is_contiguous:
        return region
    dense = scratch_like(region, "dense")
    if not dense.is_contiguous:  # its width is known only at run time
        dense = dense.flat()
    if keeps_values:
        _move(dense, region)
    return dense


def _packed(kind: str, regions: list[Region], mask: Region, mask_at: int, args: list[Scalar]) -> None:
    """An operation with one bit of `mask` for each element of the other regions."""
    tiles.check_vector_memory(mask, *regions)
    tiles.check_same_dtype(*regions)
    first = regions[0]
    for region in (mask, *regions):
        held = region.count * (8 * mask.buffer.itemsize if region is mask else 1)
        if exceeds(first.count, held):
            unit = "bits" if region is mask else "elements"
            bad_argument(f"{first} has {first.count} elements, and {region} only {held} {unit}", "make it that large")
    dst = first if mask_at else mask
    is_filled = mask_at > 0 or same(first.count, 8 * mask.buffer.itemsize * mask.count)
    dense_mask = _without_gaps(mask, keeps_values=mask_at > 0 or not is_filled)
    regions = [_without_gaps(region, keeps_values=at > 0 or dst is mask) for at, region in enumerate(regions)]
    result = regions[0] if mask_at else dense_mask
    if not all(same_shape(region.squeezed, regions[0].squeezed) for region in regions):
        regions = [region.flat().sized([first.count]) for region in regions]
    regions.insert(mask_at, dense_mask)
    builder().tile(kind, [region.parts(region.axes or [region.rank - 1]) for region in regions], nodes(args), [])
    if result is not dst:
        _move(dst, result)


@_lanes.operation("compare")
def compare(dst: Region, src0: Region, src1: Operand, mode: str) -> None:
    """One bit per element, lowest first, for `"EQ"`, `"NE"`, `"GT"`, `"GE"`, `"LT"` or `"LE"`."""
    comparison = tiles.choose("comparison", mode, _COMPARISONS)
    if isinstance(src1, Region):
        _packed("compare_bits", [src0, src1], dst, 0, [comparison])
    else:
        _packed("compare_bits", [src0], dst, 0, [comparison, scalar_operand(src1, src0.dtype)])


@_lanes.operation("select")
def select(dst: Region, selMask: Region, src0: Region, src1: Operand, selMode: str) -> None:
    """src0 where the mask's bit is set, and otherwise src1, a tile or a scalar."""
    tiles.choose("selection mode", selMode, _SELECTIONS)
    if isinstance(src1, Region):
        _packed("select_bits", [dst, src0, src1], selMask, 1, [])
    else:
        _packed("select_bits", [dst, src0], selMask, 1, [scalar_operand(src1, dst.dtype)])


@_lanes.operation("topk")
def topk(dst: Region, src: Region, K: Index, actual_num: Index) -> None:
    """The K greatest of the first `actual_num` values, descending: value, index, value, index and so on."""
    tiles.check_vector_memory(dst, src)
    tiles.check_same_dtype(dst, src)
    check_floats(src)
    if exceeds(actual_num, src.count):
        bad_argument(f"{src} has {src.count} elements, not {actual_num}", "sort no more than it holds")
    if exceeds(2 * K, dst.count):
        bad_argument(f"{K} values and their indices do not fit in {dst}", f"give it {2 * K} elements")
    builder().tile("sort", [dst.flat().parts(), src.flat().parts()], nodes([actual_num, K]), [])


@_lanes.operation("sort")
def sort(dst: Region, src: Region, actual_num: Index) -> None:
    """As `topk`, of all the values."""
    topk(dst, src, actual_num, actual_num)


@_lanes.operation("sort32")
def sort32(dst: Region, src0: Region, src1: Region) -> None:
    """Sorts each run of 32 values, with their uint32 indices, into 8-byte records."""
    instruction("vsort32", [dst, src0, _unsigned(src1)], repeat=src0.count // _SORT_RUN)


def _unsigned(region: Region) -> Region:
    if region.dtype != "int32":
        return region
    return Region(region.buffer.view(region.buffer.shape, "uint32"), region.origin, region.shape)


@_lanes.operation("merge_sort")
def merge_sort(dst: Region, src0: Region, src1: Region, src2: Region | None = None, src3: Region | None = None) -> None:
    """Merges two to four descending lists of records."""
    sources = [source for source in (src0, src1, src2, src3) if source]
    lengths = {f"length{way}": src.count * src.buffer.itemsize // _SORT_RECORD_BYTES for way, src in enumerate(sources)}
    instruction("vmerge", [dst, *sources, *[src0] * (4 - len(sources))], ways=len(sources), **lengths)
    _vector_barrier()


@_lanes.operation("gather_mask")
def gather_mask(dst: Region, src: Region, src1Pattern: Any) -> None:
    """Keeps the positions that a pattern such as `"P0101"` marks, rightmost first, or that a uint32 buffer lists."""
    if isinstance(src1Pattern, Buffer):
        offsets, size = src1Pattern.whole(), src.buffer.itemsize
        # As upstream does, this leaves the indices as byte offsets.
        signed = src1Pattern.view(src1Pattern.shape, "int32").whole() if offsets.dtype == "uint32" else offsets
        compute(signed, [signed], lambda index: index * size)
        gather_elements(dst, src, offsets, lambda offset: offset // size)
        return
    first, step = tiles.choose("pattern", str(src1Pattern), _PATTERNS)
    tiles.check_vector_memory(dst, src)
    kept = ceildiv(src.count - first, step)
    if known(src.count * src.buffer.itemsize % REPEAT_BYTES) == 0 and not exceeds(kept, dst.count):
        instruction("vgathermask", [dst, src], repeat=src.count * src.buffer.itemsize // REPEAT_BYTES, mode=src1Pattern)
    else:  # the instruction takes whole repeats, and would run past a buffer
        flat = src.flat()
        tiles.generate(dst.flat().sized([smaller(kept, dst.count)]), lambda at: flat.at([at[0] * step + first]))
    _vector_barrier()


@_lanes.operation("gatherb")
def gatherb(
    dst: Region, src0: Region, offset: Region, repeat_time: Index, dst_blk_stride: Index, dst_rep_stride: Index
) -> None:
    """`Gatherb`: picks 32-byte blocks by their byte offsets."""
    tiles.check_same_dtype(dst, src0)
    bits = "uint16" if dst.buffer.itemsize <= 2 else "uint32"  # the instruction takes no others, and only moves blocks
    operands = [dst.read_as(bits), src0.read_as(bits), _unsigned(offset)]
    instruction("vgatherb", operands, repeat=repeat_time, dst_block=dst_blk_stride, dst_repeat=dst_rep_stride)
    _vector_barrier()


@_lanes.operation("brcb", "brcb_experiment")
def brcb(dst: Region, src: Region, repeat_times: Index, dst_blk_stride: Index, dst_repeat_stride: Index) -> None:
    """`Brcb`: each of 8 elements per repeat fills a 32-byte block."""
    instruction("vbrcb", [dst, src], repeat=repeat_times, dst_block=dst_blk_stride, dst_repeat=dst_repeat_stride)


def _reduce_repeats(op: str, dst: Region, src: Region, mask: Index, repeat: Index, strides: Sizes, **mode: str) -> None:
    fields: dict[str, Scalar | str] = dict(zip(("dst_repeat", "src0_block", "src0_repeat"), strides, strict=True))
    instruction(op, [dst, src], mask_mode="lanes", mask=mask, repeat=repeat, **fields, **mode)


def _reductions(kind: str, suffix: str) -> None:
    def block(
        dst: Region,
        src: Region,
        repeat: Index,
        mask: Index,
        dstPepStride: Index,
        srcBlkStride: Index,
        srcRepStride: Index,
    ) -> None:
        _reduce_repeats(f"vcg{suffix}", dst, src, mask, repeat, [dstPepStride, srcBlkStride, srcRepStride])

    def whole(
        dst: Region,
        src: Region,
        mask: Index,
        repeattimes: Index,
        dstrepstride: Index,
        srcblkstride: Index,
        srcrepstride: Index,
        ReduceOrder: str = "ORDER_VALUE_INDEX",
    ) -> None:
        order = {} if kind == "sum" else {"mode": ReduceOrder}
        _reduce_repeats(f"vc{suffix}", dst, src, mask, repeattimes, [dstrepstride, srcblkstride, srcrepstride], **order)

    _lanes.operation(f"block_reduce_{kind}", summary=f"`BlockReduce{kind.title()}`: one result per 32-byte block.")(
        block
    )
    _lanes.operation(f"wholereduce{kind}", summary=f"`WholeReduce{kind.title()}`: one result per repeat.")(whole)


_reductions("sum", "add")
_reductions("max", "max")
_reductions("min", "min")


def _rows(region: Region, rows: Index, columns: Index, pitch: Index) -> Region:
    matrix = region.reshaped([rows, pitch])
    if matrix is None:
        bad_argument(f"{region} cannot be read as rows {pitch} elements apart", "make it a whole number of such rows")
    return matrix.sized([rows, columns])


@_lanes.operation("reduce_sum_experiment")
def reduce_sum_experiment(dst: Region, src: Region, count: Index) -> None:
    """The sum of the first `count` elements, in `dst[0]`."""
    tiles.reduce("sum", dst, src.flat().sized([count]), [0], accumulate=False)


@_lanes.operation("reduce_sum_mask_experiment")
def reduce_sum_mask_experiment(dst: Region, src: Region, mask: Index, repeatTime: Index, srcRepStride: int) -> None:
    """The sum of the first `mask` lanes of every repeat, in `dst[0]`."""
    pitch = srcRepStride * BLOCK_BYTES // src.buffer.itemsize
    tiles.reduce("sum", dst, _rows(src, repeatTime, mask, pitch), [0, 1], accumulate=False)


@_lanes.operation("sum_experiment")
def sum_experiment(dst: Region, src: Region, sumParams: Sizes) -> None:
    """With `[rows, pitch, n]`, the sum of the first n elements of each row."""
    if len(sumParams) != 3:
        bad_argument(f"`sumParams` is {sumParams}", "give [rows, pitch, n]")
    rows, pitch, n = sumParams
    tiles.reduce("sum", dst.flat(), _rows(src, rows, n, pitch), [1], accumulate=False)


@_lanes.operation("fill_experiment")
def fill_experiment(
    dst: Region, value: Scalar, mask: Sizes, repeatTimes: Index, dstBlockStride: Index, dstRepeatStride: Index
) -> None:
    """`Duplicate`, with one mask bit per lane."""
    strides = {"dst_block": dstBlockStride, "dst_repeat": dstRepeatStride}
    bits = cast(mask[0], "int64")
    instruction("vdup", [dst], scalar=value, mask_mode="bits", mask=bits, repeat=repeatTimes, **strides)


@_lanes.operation("datacachecleanandinvalid_experiment")
def clean_data_cache(dst: Region, CacheLine: str, DcciDst: str) -> None:
    """Writes back and empties the scalar unit's data cache."""
    instruction("clean_data_cache")


@_lanes.operation("gathermask_experiment")
def gathermask_experiment(
    dst: Region,
    src0: Region,
    src1Pattern: Region,
    reduceMode: bool,
    mask: Index,
    GatherMaskParams: Sizes,
    rsvdCnt: Index,
) -> None:
    """Packs the lanes whose pattern bit is set: `mask` lanes a repeat if `reduceMode`. Runs on the scalar pipe."""
    tiles.check_vector_memory(dst, src0, src1Pattern)
    tiles.check_same_dtype(dst, src0)
    if "int" not in src1Pattern.dtype:
        fail("unsupported-dtype", f"the pattern {src1Pattern} is {src1Pattern.dtype}", "make it uint16 or uint32")
    if len(GatherMaskParams) != 4:
        bad_argument(
            f"`GatherMaskParams` is {GatherMaskParams}",
            "give [src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride]",
        )
    block_stride, repeats, repeat_stride, pattern_stride = GatherMaskParams
    per_block, word_bits = BLOCK_BYTES // src0.buffer.itemsize, 8 * src1Pattern.buffer.itemsize
    lanes = mask if reduceMode else REPEAT_BYTES // src0.buffer.itemsize
    out, values, pattern = dst.flat(), src0.flat(), src1Pattern.flat()
    # The instruction table has GatherMask only with its fixed patterns. The script's flags are for the vector pipe.
    instruction("barrier", pipe="ALL")
    kept = Variable(builder().let("kept", node(0), mutable=True))
    with counting("", 0, repeats) as repeat, counting("", 0, lanes) as lane:
        word = pattern.at([(repeat * pattern_stride * BLOCK_BYTES * 8 + lane) // word_bits])
        with provided((word >> cast(lane % word_bits, word.dtype)) & 1):
            block = repeat * repeat_stride + lane // per_block * block_stride
            builder().store(out.at([kept]).parts, values.at([block * per_block + lane % per_block]).node, False)
            kept.assign(kept + 1)
    instruction("barrier", pipe="ALL")


@_lanes.operation("init_sort_buf")
def init_sort_buf(buffer: Region, num: Index, rsv: Index) -> None:
    """Fills `num` 32-bit words, rounded down to a multiple of 64, with records of -inf and the index -1."""
    tiles.check_vector_memory(buffer)
    words, lanes = buffer.read_as("int32"), REPEAT_BYTES // 4
    if exceeds(num, words.count) or exceeds(0, num):
        bad_argument(f"{buffer} has {words.count} 32-bit words, and `num` is {num}", "fill no more than it holds")
    if not same(num, rsv):
        warn_of_upstream(f"upstream fills `rsv` = {rsv} words, not `num` = {num}", "pass the count as both")
    with counting("", 0, ceildiv(num // lanes, _MAX_REPEATS)) as chunk:
        done = chunk * _MAX_REPEATS
        part, repeats = words.along(0, done * lanes, 1), smaller(num // lanes - done, _MAX_REPEATS)
        for bits, word in _EMPTY_RECORD.items():
            fill_experiment(part, word, [bits], repeats, 1, REPEAT_BYTES // BLOCK_BYTES)
            _vector_barrier()


@_lanes.operation("bilinear_interpolation")
def bilinear_interpolation(
    dst: Region,
    src0: Region,
    src0_offset: Region,
    src1: Region,
    mask: int,
    h_repeat: int,
    repeat_mode: bool,
    dst_blk_stride: int,
    v_r_offset: Index,
    v_repeat: Index,
) -> None:
    """`v_repeat` weighted sums, each of `h_repeat` repeats whose blocks are gathered by byte offsets."""
    lanes, blocks = BLOCK_BYTES // src0.buffer.itemsize, REPEAT_BYTES // BLOCK_BYTES
    picked = allocate("picked", [blocks * lanes], src0.dtype, "UB").whole()
    weights, offsets, out = src1.flat(), src0_offset.flat(), dst.flat()
    with counting("", 0, v_repeat) as row:
        for step in range(h_repeat):
            repeat = row * h_repeat + step
            gatherb(picked, src0, offsets.along(0, repeat * blocks, blocks), 1, 1, blocks)
            for block in range(ceildiv(mask, lanes)):
                weight = weights.at([repeat * blocks + block if repeat_mode else repeat])
                count = min(lanes, mask - block * lanes)
                part = out.along(0, row * v_r_offset + block * dst_blk_stride * lanes, count)
                (lane,) = tiles.grid_indices([count])
                term = picked.at([block * lanes + lane]) * weight
                tiles.assign(part.at([lane]), apply("+", part.at([lane]), term) if step else term)


@_state.operation("set_deq_scale")
def set_deq_scale(scale: Scalar) -> None:
    """The factor that later casts from int32 to float16 apply."""
    current().has_deq_scale = True
    builder().instr("set_deq_scale", [], {"value": node(scale)})
