"""Copies, matrix products and other names for a buffer's bytes."""

from __future__ import annotations

from jumar._frontend.errors import bad_argument, fail

from .. import copies, declarations, tiles
from ..buffers import BLOCK_BYTES, Buffer, Form, Region
from ..context import builder, current, warn_of_upstream
from ..names import ASCENDC, Section, Sizes
from ..values import Scalar, known, same_shape, smaller

_data = Section(ASCENDC, "Copies and products")
_NO_SIZE = "write one side as a slice, or assign the element: `dst[i] = src[j]`"


def _warn_of_upstreams_limits(gm: Region, local: Region) -> None:
    moved = copies.rows_and_columns(gm)
    if len(moved.axes) > 2:
        warn_of_upstream(
            f"this copy of {gm} has {len(moved.axes)} axes, and upstream moves only the last two",
            "loop over the leading axes, copying a matrix at a time",
        )
    row_bytes = known(local.shape[-1] * local.buffer.itemsize)
    if len(moved.axes) == 2 and local.memory in ("UB", None) and not local.buffer.is_fragment:
        if known(moved.shape[-1]) == 1 and len(local.axes) == 1:
            row_bytes = local.buffer.itemsize
        if row_bytes and row_bytes % BLOCK_BYTES:
            warn_of_upstream(
                f"this copy's rows are {row_bytes} bytes, and upstream starts each on a {BLOCK_BYTES}-byte block of UB",
                f"pad the rows of `{local.buffer.name}` to a multiple of {BLOCK_BYTES} bytes, or copy it as one row",
            )


def _load(source: copies.Side, to: copies.Side, pad_value: Scalar) -> None:
    """GM to a core. What a short copy leaves of the destination is filled where upstream fills it."""
    dst = to.region
    if dst.memory != "L1":
        # A buffer that the compiler places may yet be in L1, where tails must be zeros whatever the dtype.
        fills = dst.buffer.itemsize in (2, 4) or (dst.memory is None and dst.buffer.itemsize == 1)
        copies.emit(source, to, ["clip"], pad_value if fills else None)
    elif all(known(index) == 0 for index in dst.origin):
        for axis, to_axis in zip(source.axes, to.axes, strict=True):
            source.region = source.region.along(axis, 0, smaller(source.region.shape[axis], dst.shape[to_axis]))
            if to_axis >= dst.rank - 2:
                to.region = to.region.along(to_axis, 0, dst.buffer.shape[to_axis])
        copies.emit(source, to, ["clip"], 0)
    else:
        copies.emit(source, to, ["clip"])


def _transfer(src: Region, dst: Region, flags: list[str], pad_value: Scalar = 0) -> None:
    src, dst = copies.borrow_extents(src, dst, _NO_SIZE)
    source, to = copies.pair(src, dst)
    if "GM" not in (src.memory, dst.memory):
        copies.check_fits(src, dst, source, to)
        copies.emit(source, to, flags)
        return
    gm, local = (src, dst) if src.memory == "GM" else (dst, src)
    if local.memory in ("UB", "L1"):
        tiles.check_same_dtype(src, dst)
    _warn_of_upstreams_limits(gm, local)
    if gm is src:
        copies.check_fits(src, dst, source, to)
        _load(source, to, pad_value)
    else:
        copies.emit(source, to, ["clip", *flags])


@_data.operation("copy")
def copy(
    src: Region, dst: Region, enable_relu: bool = False, transpose: bool = False, pad_value: Scalar | None = None
) -> None:
    """Moves a tile. An element stands for a tile that starts there. Tails are cut at the tensor's end, and padded."""
    from_l1 = src.memory in ("L1", None) and not src.buffer.is_fragment
    if from_l1 and (dst.memory in ("L0A", "L0B") or dst.buffer.is_fragment):
        copies.load_operand(src, dst, transpose)
        return
    if transpose:
        bad_argument(
            "only a copy from L1 to L0A or L0B can transpose",
            "use `T.tile.transpose` in UB, or `transpose_A` of `T.gemm_v0`",
        )
    if src.form is Form.WHOLE and dst.form is Form.WHOLE and not same_shape(src.squeezed, dst.squeezed):
        bad_argument(
            f"cannot copy {src} into {dst}: their shapes differ", "slice the larger, or pass its first element"
        )
    from_accumulator = src.memory == "L0C" or src.buffer.is_fragment
    _transfer(src, dst, ["relu"] * (enable_relu and from_accumulator), 0 if pad_value is None else pad_value)


@_data.operation("tile.atomic_add")
def atomic_add(dst: Region, src: Region) -> None:
    """Adds a tile in UB or L0C to GM. Each vector core that runs it adds."""
    copies.check_atomic(src, dst)
    _transfer(src, dst, ["atomic"])


@_data.operation("gemm_v0")
def gemm_v0(
    A: Region, B: Region, C: Region, transpose_A: bool = False, transpose_B: bool = False, init: Scalar = False
) -> None:
    """C += A @ B, from L1 into L0C; C = A @ B if `init`. Orders itself against the copies around it."""
    tiles.gemm(A, B, C, init, transpose_A, transpose_B)


@_data.operation("mma")
def mma(A: Region, B: Region, C: Region, init: Scalar = False) -> None:
    """C += A @ B, from L0A and L0B into L0C; C = A @ B if `init`. Has no synchronisation of its own."""
    for operand, memory in ((A, "L0A"), (B, "L0B"), (C, "L0C")):
        if operand.memory not in (memory, None):
            fail(
                "illegal-path",
                f"`{operand.buffer.name}` is in {operand.memory}, and `T.mma` needs it in {memory}",
                f"copy it to a buffer from `T.alloc_{memory}`, or use `T.gemm_v0`, which takes operands in L1",
            )
        operand.buffer.memory = memory
        builder().place(operand.buffer.id, memory)
    tiles.gemm(A, B, C, init, False, False)


@_data.operation("reinterpretcast")
def reinterpretcast(dst: Buffer, src: Buffer, casttype: str) -> None:
    """Until the end of the block, `dst` names the bytes of `src`."""
    before = dst.id
    dst.id = declarations.view(src, dst.shape, dst.dtype).id
    current().until_block_ends(lambda: setattr(dst, "id", before))


@_data.function("reshape")
def reshape(src: Buffer, shape: Sizes) -> Buffer:
    """A view of `src` in another shape."""
    return declarations.view(src, shape)
