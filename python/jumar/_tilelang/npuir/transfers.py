"""Copies and matrix products. Nothing is cut at a tensor's end, and nothing is padded."""

from __future__ import annotations

from typing import Any

from jumar._frontend.errors import bad_argument, fail

from .. import copies, tiles
from ..buffers import Form, Region
from ..context import current
from ..names import NPUIR, Section, Sizes
from ..values import Scalar, exceeds
from .operands import sized, spelled

_data = Section(NPUIR, "Copies and products")
_operation = spelled(_data.title)
_FRACTAL_ROWS = 16


def _transfer(src: Region, dst: Region, size: Sizes | None, flags: tuple[str, ...] = ()) -> None:
    src, dst = sized(src, size), sized(dst, size)
    if src.rank == dst.rank and {src.form, dst.form} == {Form.WHOLE, Form.SLICE}:
        whole, part = (src, dst) if src.form is Form.WHOLE else (dst, src)
        if not any(map(exceeds, part.shape, whole.shape)):
            src, dst = src.sized(part.shape), dst.sized(part.shape)
    src, dst = copies.borrow_extents(src, dst, "write one side as a slice, or pass `size=[...]`")
    if not current().config.developer and src.memory in ("GM", "UB", "L1") and dst.memory is not None:
        tiles.check_same_dtype(src, dst)
    source, to = copies.pair(src, dst)
    copies.check_fits(src, dst, source, to)
    copies.emit(source, to, flags)


@_data.operation("copy")
def copy(src: Region, dst: Region, coalesced_width: Any = None, size: Sizes | None = None) -> None:
    """Moves a tile. An element, or a whole buffer facing a slice, takes the other side's extents, or `size`."""
    if size and Form.SLICE in (src.form, dst.form):
        bad_argument("this copy has both a slice and a `size`", "give the extents in one way")
    _transfer(src, dst, size)


@_operation("load_nd2nz")
def load_nd2nz(src: Region, dst: Region, size: Sizes | None = None) -> None:
    """Copies from GM to L1."""
    _transfer(src, dst, size)


@_operation("store_nz2nd")
def store_nz2nd(src: Region, dst: Region, size: Sizes | None = None) -> None:
    """Copies from L1 to GM."""
    _transfer(src, dst, size)


@_operation("store_fixpipe")
def store_fixpipe(
    src: Region,
    dst: Region,
    size: Sizes | None = None,
    enable_nz2nd: bool = False,
    channel_split: bool = False,
    pre_relu_mode: str = "",
) -> None:
    """Copies from L0C to row-major GM, converting the dtype; `pre_relu_mode="relu"` clamps at 0."""
    if pre_relu_mode in ("leaky_relu", "prelu"):
        fail(
            "not-implemented",
            f"{pre_relu_mode!r} takes its slope from a register of the chip that TileLang has no way to set",
            "store the product as it is, and apply the slope on the vector cores with `T.vmul` and `T.vmax`",
        )
    if not enable_nz2nd or channel_split:
        fail(
            "not-implemented",
            "Jumar stores from L0C only in row-major order",
            "pass `enable_nz2nd=True`, and no `channel_split`",
        )
    _transfer(src, dst, size, tiles.choose("ReLU mode", pre_relu_mode, {"": (), "relu": ("relu",)}))


@_data.operation("atomic_add", "npuir_atomic_add", "atomic_addx4", "npuir_atomic_addx4")
def atomic_add(dst: Region, src: Region, size: Sizes | None = None) -> None:
    """Adds a tile to GM. The destination comes first."""
    copies.check_atomic(src, dst)
    if src.form is Form.ORIGIN and dst.form is Form.ORIGIN:
        size = size or [1]
    _transfer(src, dst, size, ("atomic",))


def _matrix(operand: Region, shape: Sizes, size: Sizes) -> Region:
    """The part of an operand that `size` asks for. It may reach into the padding of the last fractal."""
    matrix = sized(operand, shape)
    for start, extent, there in list(zip(matrix.origin, matrix.shape, matrix.buffer.shape, strict=True))[-2:]:
        if exceeds(start + extent, there + -there % _FRACTAL_ROWS):
            bad_argument(
                f"`size` = {list(size)} asks for {list(shape)} elements of {operand.buffer.whole()}, past its end",
                "give [m, k, n] that the three buffers hold",
            )
    return matrix


@_operation("gemm", "dot")
def gemm(
    A: Region,
    B: Region,
    C: Region,
    size: Sizes | None = None,
    initC: Scalar = False,
    a_transpose: bool = False,
    b_transpose: bool = False,
) -> None:
    """C += A @ B; C = A @ B if `initC`. `size` is [m, k, n]."""
    if size:
        if len(size) != 3:
            bad_argument(f"`size` is {size}", "give [m, k, n]")
        m, k, n = size
        A = _matrix(A, [k, m] if a_transpose else [m, k], size)
        B = _matrix(B, [n, k] if b_transpose else [k, n], size)
        C = _matrix(C, [m, n], size)
    tiles.gemm(A, B, C, initC, a_transpose, b_transpose)
