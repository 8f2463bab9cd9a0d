"""The `T.tile.*` operations that compute each element of their destination on its own."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from jumar._frontend.errors import bad_argument, fail

from .. import tiles
from ..buffers import BLOCK_BYTES, REPEAT_BYTES, Element, Form, Operand, Region, is_one
from ..context import current, warn_of_upstream
from ..names import ASCENDC, Section
from ..values import (
    Expr,
    Index,
    Scalar,
    apply,
    cast,
    convert,
    exceeds,
    is_float,
    known,
    ravel,
    same,
    same_shape,
    simplify,
    smaller,
    unravel,
)
from .launch import read_by_scalar_unit

tile = Section(ASCENDC, "Elementwise operations on UB", prefix="tile.")
ROUNDINGS = {
    name: name for name in (f"CAST_{mode}" for mode in ("NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"))
}


def _element(region: Region, grid: Sequence[Index], indices: Sequence[Index]) -> Element:
    """The element of `region` whose row-major position is that of `indices` in `grid`."""
    is_prefix = len(region.axes) == len(grid) == 1 and not exceeds(grid[0], region.count)
    if is_prefix or same_shape(region.squeezed, grid):
        return region.at_squeezed(indices)
    position = ravel(indices, grid)
    if region.is_contiguous and grid:
        return region.flat().at([position])
    return region.at_squeezed(unravel(position, region.squeezed))


def scalar_operand(value: Scalar, dtype: str) -> Expr:
    if isinstance(value, Element):
        read_by_scalar_unit()
        if not same(ravel(value.indices, value.buffer.shape), value.indices[0]):
            warn_of_upstream(
                f"upstream takes the first index alone: element {value.indices[0]} of `{value.buffer.name}`",
                "bind the element to a name first, or make the buffer one-dimensional",
            )
    return cast(value, dtype)


def _check_in_place(dst: Region, source: Region, count: Index) -> None:
    """One instruction may work exactly in place, or write at least a repeat behind what it reads."""
    if source.buffer is not dst.buffer or not (source.is_contiguous and dst.is_contiguous):
        return
    ahead = known(ravel(dst.origin, dst.buffer.shape) - ravel(source.origin, dst.buffer.shape))
    if ahead and exceeds(count, abs(ahead)) and ahead * dst.buffer.itemsize > -REPEAT_BYTES:
        warn_of_upstream(
            f"the result overlaps a source {abs(ahead)} elements away in `{dst.buffer.name}`, and upstream's one "
            "instruction may overwrite elements before it reads them",
            "write to a separate buffer",
        )


def compute(
    dst: Region,
    sources: Sequence[Region],
    function: Callable[..., Scalar],
    count: Index | None = None,
    as_written: bool = True,
) -> None:
    """`function` of the sources' elements in row-major order: all of them, or `count` from their starts.

    A count may run past a slice, as on the chip; the device reports one that runs past a buffer.
    """
    regions = [dst, *sources]
    tiles.check_vector_memory(*regions)
    if count is not None and exceeds(0, count):
        bad_argument(f"the count is {count}", "give a count of 0 or more")
    for source in sources if as_written else ():
        _check_in_place(dst, source, dst.count if count is None else count)
    for region in regions:
        # Of a whole buffer as the second source, the start is enough.
        may_be_longer = region in sources[1:2] and region.form is Form.WHOLE
        too_long = exceeds(region.count, dst.count) and not may_be_longer
        if count is None and (too_long or exceeds(dst.count, region.count)):
            bad_argument(
                f"{dst} has {dst.count} elements and {region} has {region.count}",
                "give the operands equal sizes; `T.tile.broadcast` repeats a row or a column",
            )
    strided = [region for region in regions if not region.is_contiguous]
    if strided:
        warn_of_upstream(
            f"{strided[0]} has gaps between its rows, and upstream takes as many consecutive elements instead",
            "work on whole rows, or loop over the rows",
        )
    total = dst.count if count is None else simplify(count)
    lead = (strided or regions)[0]
    logical = strided or all(same_shape(region.squeezed, dst.squeezed) for region in sources)
    grid = lead.squeezed if logical and same(total, lead.count) else [] if is_one(total) else [total]
    indices = tiles.grid_indices(grid)
    target, *values = (_element(region, grid, indices) for region in regions)
    tiles.assign(target, function(*values), as_written)


def _arithmetic(dst: Region, sources: Sequence[Region], function: Callable[..., Scalar], **options: Any) -> None:
    tiles.check_same_dtype(dst, *sources)
    compute(dst, sources, function, **options)


def _binary(name: str, summary: str, kind: str, as_written: bool = True) -> None:
    def binary(dst: Region, src0: Region, src1: Operand) -> None:
        if isinstance(src1, Region):
            _arithmetic(dst, [src0, src1], functools.partial(apply, kind), as_written=as_written)
            return
        scalar, how = scalar_operand(src1, dst.dtype), kind
        if kind == "/" and is_float(dst.dtype):
            scalar, how = cast(1.0 / cast(src1, "float32"), dst.dtype), "*"
        _arithmetic(dst, [src0], lambda x: apply(how, x, scalar), as_written=as_written)

    tile.operation(name, summary=summary)(binary)


_binary("add", "src0 + src1, where src1 is a tile, a scalar or a buffer's element, as in all of this form", "+")
_binary("sub", "src0 - src1", "-")
_binary("mul", "src0 * src1", "*")
_binary("div", "src0 / src1; a scalar is inverted and multiplied by", "/")
_binary("max", "max(src0, src1)", "max")
_binary("min", "min(src0, src1)", "min")
_binary("bitwise_and", "src0 & src1", "&")
_binary("bitwise_or", "The bits that are set in src0 or in src1", "|")
_binary("bitwise_xor", "src0 ^ src1", "^", as_written=False)
_binary("pow", "src0 to the power src1", "pow", as_written=False)


def check_floats(region: Region) -> None:
    if not is_float(region.dtype):
        fail(
            "unsupported-dtype",
            f"`{region.buffer.name}` is {region.dtype}, and this operation takes floats",
            "cast it to float32 first",
            TypeError,
        )


def _unary(name: str, summary: str, function: Callable[[Expr], Expr], floats: bool = True) -> None:
    def unary(dst: Region, src0: Region) -> None:
        if floats:
            check_floats(src0)
        _arithmetic(dst, [src0], function)

    tile.operation(name, summary=summary)(unary)


def _library(name: str, summary: str, function: Callable[[Expr], Expr]) -> None:
    """Not one instruction, so the compiler is free to compose it."""

    def unary(dst: Region, src: Region) -> None:
        check_floats(src)
        _arithmetic(dst, [src], function, as_written=False)

    tile.operation(name, summary=summary)(unary)


_unary("exp", "exp(src0)", functools.partial(apply, "exp"))
_unary("ln", "log(src0), the natural logarithm", functools.partial(apply, "log"))
_unary("sqrt", "sqrt(src0)", functools.partial(apply, "sqrt"))
_unary("rsqrt", "1 / sqrt(src0)", functools.partial(apply, "rsqrt"))
_unary("reciprocal", "1 / src0", functools.partial(apply, "reciprocal"))
_unary("abs", "abs(src0)", abs, floats=False)
_unary("relu", "max(src0, 0)", lambda x: apply("max", x, cast(0, x.dtype)), floats=False)
_unary("bitwise_not", "~src0", operator.invert, floats=False)
_library("sigmoid", "1 / (1 + exp(-src))", functools.partial(apply, "sigmoid"))
_library("silu", "src * sigmoid(src)", lambda x: x * apply("sigmoid", x))
_library("sin", "sin(src)", functools.partial(apply, "sin"))
_library("cos", "cos(src)", functools.partial(apply, "cos"))


@tile.operation("leaky_relu")
def leaky_relu(dst: Region, src0: Region, scalar_value: Scalar) -> None:
    """src0, times the scalar where it is negative"""
    check_floats(src0)
    _arithmetic(dst, [src0], lambda x: apply("leaky_relu", x, cast(scalar_value, x.dtype)))


@tile.operation("bitwise_lshift")
def bitwise_lshift(dst: Region, src0: Region, scalarValue: Index) -> None:
    """src0 << scalar"""
    _arithmetic(dst, [src0], lambda x: x << cast(scalarValue, x.dtype))


@tile.operation("bitwise_rshift")
def bitwise_rshift(dst: Region, src0: Region, scalarValue: Index) -> None:
    """src0 >> scalar"""
    _arithmetic(dst, [src0], lambda x: x >> cast(scalarValue, x.dtype))


def _mul_add(old: Expr, a: Scalar, b: Scalar) -> Expr:
    return apply("mul_add", cast(a, old.dtype), cast(b, old.dtype), old)


@tile.operation("axpy")
def axpy(dst: Region, src0: Region, scalar_value: Scalar) -> None:
    """dst += src0 * scalar"""
    compute(dst, [src0, dst], lambda x, old: _mul_add(old, x, scalar_value), as_written=src0.dtype == dst.dtype)


@tile.operation("mul_add_dst")
def mul_add_dst(dst: Region, src0: Region, src1: Region) -> None:
    """dst += src0 * src1"""
    tiles.check_same_dtype(src0, src1)
    compute(dst, [src0, src1, dst], lambda a, b, old: _mul_add(old, a, b), as_written=src0.dtype == dst.dtype)


@tile.operation("fill")
def fill(buffer: Region, value: Scalar) -> None:
    """Sets every element"""
    tiles.check_constant_fits(value, buffer)
    compute(buffer, [], lambda: value)


@tile.operation("clear")
def clear(buffer: Region) -> None:
    """Sets every element to 0"""
    fill(buffer, 0)


@tile.operation("cast")
def cast_tile(dst: Region, src: Region, mode: str, count: Index) -> None:
    """Converts the first `count` elements, rounding by `"CAST_RINT"`, `"CAST_FLOOR"` and so on"""
    rounding = tiles.choose("rounding mode", mode, ROUNDINGS)
    if (src.dtype, dst.dtype) == ("int32", "float16") and current().has_deq_scale:
        tiles.instruction("vcast", [dst, src], mask=count, mode=rounding)
    else:
        compute(dst, [src], lambda x: convert(x, dst.dtype, rounding), count)


@tile.operation("clamp")
def clamp(out: Region, buffer: Region, min_scalar: Scalar, max_scalar: Scalar, count: Index) -> None:
    """Keeps the first `count` elements between two bounds"""
    low, high = cast(min_scalar, out.dtype), cast(max_scalar, out.dtype)
    _arithmetic(out, [buffer], lambda x: apply("min", apply("max", x, low), high), count=count, as_written=False)


@tile.operation("clamp_min")
def clamp_min(out: Region, buffer: Region, scalar_value: Scalar, count: Index) -> None:
    """max(buffer, scalar) of the first `count` elements"""
    _arithmetic(out, [buffer], lambda x: apply("max", x, cast(scalar_value, x.dtype)), count=count)


@tile.operation("clamp_max", "mins_experiment")
def clamp_max(out: Region, buffer: Region, scalar_value: Scalar, count: Index) -> None:
    """min(buffer, scalar) of the first `count` elements"""
    _arithmetic(out, [buffer], lambda x: apply("min", x, cast(scalar_value, x.dtype)), count=count)


@tile.operation("round")
def round_tile(out: Region, buffer: Region, count: Index) -> None:
    """Rounds the first `count` elements to whole numbers, ties to even"""
    check_floats(buffer)
    _arithmetic(out, [buffer], lambda x: cast(x, x.dtype, "CAST_RINT"), count=count, as_written=False)


@tile.operation("sub_experiment")
def sub_experiment(dst: Region, src0: Region, src1: Region, count: Index) -> None:
    """src0 - src1 of the first `count` elements"""
    _arithmetic(dst, [src0, src1], operator.sub, count=count)


@tile.operation("abs_experiment")
def abs_experiment(dst: Region, src: Region, count: Index) -> None:
    """abs(src) of the first `count` elements"""
    _arithmetic(dst, [src], abs, count=count)


@tile.operation("arith_progression")
def arith_progression(buffer: Region, first_value: Scalar, diff_value: Scalar, count: Index) -> None:
    """first, first + diff, and so on, for `count` elements"""
    tiles.check_vector_memory(buffer)
    grid = [] if known(count) == 1 else [count]
    indices = tiles.grid_indices(grid)
    steps = cast(ravel(indices, grid), buffer.dtype)
    if not (isinstance(diff_value, int | float) and diff_value == 1):
        steps = steps * cast(diff_value, buffer.dtype)
    tiles.assign(_element(buffer, grid, indices), steps + cast(first_value, buffer.dtype))


@tile.operation("createvecindex")
def createvecindex(dst: Region, firstValue: Scalar) -> None:
    """first, first + 1, and so on"""
    arith_progression(dst, firstValue, 1, dst.count)


@tile.operation("broadcast")
def broadcast(dst: Region, src: Region, axis: int | None = None) -> None:
    """Repeats a row (axis 0) or a column (axis 1). A one-dimensional source is a row if it can be."""
    tiles.check_vector_memory(dst, src)
    tiles.check_same_dtype(dst, src)
    if axis not in (None, 0, 1):
        bad_argument(f"there is no axis {axis} to broadcast along", "use 0 to repeat a row, or 1 to repeat a column")
    is_column = src.rank == 1 < dst.rank and (axis == 1 or (axis is None and tiles.differ(src.count, dst.shape[-1])))
    if not (is_column and src.axes):
        tiles.generate(dst, lambda indices: tiles.broadcast_at(src, dst, indices))
    elif tiles.differ(src.count, dst.shape[-2]):
        bad_argument(f"{src} is neither a row nor a column of {dst}", "give it the length of one")
    else:
        tiles.generate(dst, lambda indices: src.at([indices[-2]]))


@tile.operation("transpose")
def transpose(dst: Region, src: Region) -> None:
    """The transposed matrix"""
    tiles.check_vector_memory(dst, src)
    tiles.check_same_dtype(dst, src)
    tiles.matrix_axes(src)
    tiles.matrix_axes(dst)
    if not same_shape(src.shape[:-3:-1], dst.shape[-2:]):
        bad_argument(f"{dst} cannot hold the transpose of {src}", f"give it the shape {list(src.shape[:-3:-1])}")
    tiles.generate(dst, lambda indices: src.at([*[0] * (src.rank - 2), indices[-1], indices[-2]]))


def gather_elements(dst: Region, src: Region, offsets: Region, index_of: Callable[[Expr], Index]) -> None:
    tiles.check_vector_memory(src)
    tiles.check_same_dtype(dst, src)
    if "int" not in offsets.dtype:
        fail("unsupported-dtype", f"the offsets in `{offsets.buffer.name}` are {offsets.dtype}", "make them uint32")
    flat = src.flat()
    compute(
        dst, [offsets], lambda offset: flat.at([index_of(offset)]), smaller(dst.count, offsets.count), as_written=False
    )


@tile.operation("gather")
def gather(dst: Region, src: Region, src_offset: Region, src_base_addr: Index) -> None:
    """Picks elements of `src` by their offsets in bytes from `src_base_addr`"""
    gather_elements(dst, src, src_offset, lambda offset: (offset + src_base_addr) // src.buffer.itemsize)


def _row_expand(name: str, kind: str) -> None:
    def row_expand(dst: Region, src0: Region, src1: Region, tmp: Region | None = None) -> None:
        tiles.check_vector_memory(dst, src0, src1)
        tiles.check_same_dtype(dst, src0, src1)
        rows = dst.shape[tiles.matrix_axes(dst)[0]]
        lanes = BLOCK_BYTES // dst.buffer.itemsize
        if same_shape(src1.squeezed, [rows, lanes]):
            src1 = src1.along(src1.axes[1], 0, 1)  # each row's value already fills a block
        elif same(src1.count, rows * lanes) and tmp is None:
            src1 = (src1.reshaped([rows, lanes]) or src1).along(-1, 0, 1)
        if len(src1.axes) > 1 or tiles.differ(src1.count, rows):
            bad_argument(f"{src1} does not have one value for each row of {dst}", f"give it {rows} values")

        def value_at(indices: list[Index]) -> Expr:
            factor = src1.at_squeezed(indices[-2:-1] if src1.axes else [])
            return apply(kind, tiles.broadcast_at(src0, dst, indices), factor)

        tiles.generate(dst, value_at)

    aliases = [f"row_expand_{name}"] * (name == "mul")
    tile.operation(f"row_expand_{name}_experiment", *aliases, summary=f"src0[r, c] {kind} src1[r]")(row_expand)


_row_expand("mul", "*")
_row_expand("sub", "-")
_row_expand("div", "/")
