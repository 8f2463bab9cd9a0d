"""Reductions and running sums."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from jumar._frontend.errors import bad_argument

from .. import tiles
from ..buffers import Region, scratch_like
from ..context import warn_of_upstream
from ..control import counting
from ..names import NPUIR, Section, Sizes
from ..values import Index, Scalar, apply, cast, convert, is_float, known, product, unravel
from .operands import sized, spelled
from .vector import compute

_reductions = Section(NPUIR, "Reductions")
_operation = spelled(_reductions.title)

_KINDS = {"sum": "sum", "prod": "prod", "max": "max", "min": "min", "abssum": "sum", "absmax": "max"}
# No instruction reduces by these, so they fold one slice at a time.
_FOLDS = {"any": "||", "all": "&&", "xori": "^", "ori": "|"}
_WITH_INDEX = {f"{kind}_with_index_{side}": kind for kind in ("max", "min") for side in ("left", "right")}


def _fold(kind: str, dst: Region, src: Region, axes: Sequence[int], clear: bool) -> None:
    sizes = [src.shape[axis] for axis in axes]
    if clear:
        compute(dst, [], lambda: cast(kind == "&&", dst.dtype))
    with counting("", 0, product(sizes)) as step:
        for axis, index in zip(axes, unravel(step, sizes), strict=True):
            src = src.along(axis, index, 1)
        compute(dst, [dst, src], functools.partial(apply, kind))


def _converted(src: Region, dtype: str) -> Region:
    """A copy in a buffer of its own, so that the reduction runs in the result's dtype."""
    tiles.check_vector_memory(src)
    copy = scratch_like(src, dtype, dtype)
    compute(copy, [src], lambda x: convert(x, dtype))
    return copy


def _find_extremes(kind: str, leftmost: bool, indices: Region, src: Region, axis: int) -> None:
    """Gives each element that equals its line's extreme its position, and reduces those. A NaN counts as extreme."""
    tiles.check_indices(indices)
    line = src.along(axis, 0, 1)
    extreme, found = scratch_like(line, kind), scratch_like(line, "found", "float32")
    positions = scratch_like(src, "positions", "float32")  # exact, since UB holds far fewer than 2**24 elements
    tiles.reduce(kind, extreme, src, [axis], accumulate=False)

    def position_at(at: list[Index]) -> Scalar:
        value = src.at(at)
        hit = apply("==", value, tiles.broadcast_at(extreme, src, at))
        if is_float(src.dtype):
            hit = apply("||", hit, apply("!=", value, value))
        return apply("select", hit, cast(at[axis], "float32"), 2.0**24 if leftmost else -1.0)

    tiles.generate(positions, position_at)
    tiles.reduce("min" if leftmost else "max", found, positions, [axis], accumulate=False)
    compute(indices, [found], lambda x: convert(x, indices.dtype))


@_operation("reduce", at_once=True)
def reduce(
    src: Region,
    dst: Region,
    dims: Sizes,
    reduce_mode: str,
    size: Sizes | None = None,
    clear: bool = True,
    *,
    indices: Region | None = None,
) -> None:
    """By `sum`, `prod`, `max`, `min`, `abssum`, `absmax`, `any`, `all`, `xori`, `ori` or `{max,min}_with_index_*`."""
    kind = tiles.choose("reduction", reduce_mode, _KINDS | _FOLDS | _WITH_INDEX)
    constants = [dim for dim in dims if isinstance(dim, int)]
    if not dims or len(constants) != len(dims):
        bad_argument(f"`dims` is {list(dims)}", "give at least one axis, and only constants")
    src = sized(src, size)
    axes = sorted({tiles.check_axis(dim, src) for dim in constants})
    kept = size and [1 if axis in axes else extent for axis, extent in enumerate(src.shape)]
    dst = sized(dst, kept)
    if reduce_mode in _WITH_INDEX:
        if len(axes) != 1 or not clear:
            bad_argument(f"{reduce_mode!r} reduces one axis, from scratch", "give one axis, and no `clear=False`")
        if is_float(src.dtype) and not is_float(dst.dtype):
            bad_argument(f"{dst} receives the values, and is {dst.dtype}", "pass the index buffer as `indices=`")
        if indices:
            warn_of_upstream("upstream's `T.reduce` has no `indices`", "there, compare with the extreme and reduce")
            _find_extremes(kind, reduce_mode.endswith("left"), sized(indices, kept), src, axes[0])
    elif indices:
        bad_argument(f"{reduce_mode!r} gives no indices", 'use a mode such as "max_with_index_left"')
    if reduce_mode.startswith("abs"):
        compute(src, [src], abs)
    if reduce_mode in _FOLDS:
        _fold(kind, dst, src, axes, clear)
    else:
        if src.dtype != dst.dtype:
            src = _converted(src, dst.dtype)
        tiles.reduce(kind, dst, src, axes, accumulate=not clear)


def _reduction(mode: str, summary: str) -> None:
    def reduction(buffer: Region, out: Region, dim: int = -1, size: Sizes | None = None, clear: bool = True) -> None:
        reduce(buffer, out, [dim], mode, size, clear)

    _reductions.operation(f"reduce_{mode}", summary=summary, at_once=True)(reduction)


_reduction("sum", "The sum along one axis. In all of these, `clear=False` folds in what the result held.")
_reduction("max", "The greatest along one axis.")
_reduction("min", "The least along one axis.")
_reduction("abssum", "The sum of the magnitudes, which overwrite `buffer`.")
_reduction("absmax", "The greatest of the magnitudes, which overwrite `buffer`.")


@_operation("cumsum")
def cumsum(src: Region, dst: Region | None = None, dim: int = 0, reverse: bool = False) -> None:
    """Running sums along one axis, in place if there is no `dst`."""
    axis = tiles.check_axis(dim, src)
    if dst is None:
        dst = src
    elif dst.rank != src.rank:
        bad_argument(f"{dst} cannot hold the running sums of {src}", "give both the same shape")
    else:
        compute(dst, [src], lambda x: x)
    length = dst.shape[axis]
    if known(length) == 1:
        return
    with counting("", 1, length) as step:
        at, before = (length - 1 - step, length - step) if reverse else (step, step - 1)
        part = dst.along(axis, at, 1)
        compute(part, [dst.along(axis, before, 1), part], functools.partial(apply, "+"))
