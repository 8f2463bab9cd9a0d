"""Reductions and running sums."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from .. import tiles
from ..buffers import Region, allocate
from ..control import counting
from ..errors import bad_argument, fail
from ..names import NPUIR, Section, Sizes
from ..values import apply, cast, convert, known, product, unravel
from .operands import sized, spelled
from .vector import compute

_reductions = Section(NPUIR, "Reductions")
_operation = spelled(_reductions.title)

_KINDS = {"sum": "sum", "prod": "prod", "max": "max", "min": "min", "abssum": "sum", "absmax": "max"}
# No instruction reduces by these, so they fold one slice at a time.
_FOLDS = {"any": "||", "all": "&&", "xori": "^", "ori": "|"}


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
    bounds = [known(extent) or size for extent, size in zip(src.shape, src.buffer.shape, strict=True)]
    tiles.check_vector_memory(src)
    copy = allocate(f"{src.buffer.name}_{dtype}", bounds, dtype, "UB").whole().sized(src.shape)
    compute(copy, [src], lambda x: convert(x, dtype))
    return copy


@_operation("reduce", at_once=True)
def reduce(
    src: Region, dst: Region, dims: Sizes, reduce_mode: str, size: Sizes | None = None, clear: bool = True
) -> None:
    """By `sum`, `prod`, `max`, `min`, `abssum`, `absmax`, `any`, `all`, `xori` or `ori`, along `dims`."""
    if "_with_index_" in reduce_mode:
        fail("not-implemented", f"Jumar lacks the reduction {reduce_mode!r}", "reduce by max or min, then compare")
    kind = tiles.choose("reduction", reduce_mode, _KINDS | _FOLDS)
    constants = [dim for dim in dims if isinstance(dim, int)]
    if not dims or len(constants) != len(dims):
        bad_argument(f"`dims` is {list(dims)}", "give at least one axis, and only constants")
    src = sized(src, size)
    axes = sorted({tiles.check_axis(dim, src) for dim in constants})
    if size:
        dst = sized(dst, [1 if axis in axes else extent for axis, extent in enumerate(src.shape)])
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
