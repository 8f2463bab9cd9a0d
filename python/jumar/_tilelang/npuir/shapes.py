"""Operations that move elements about, or give them another shape or dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jumar._frontend.errors import bad_argument, fail

from .. import tiles
from ..buffers import Form, Region
from ..context import current
from ..names import DType, Sizes, as_region, as_size
from ..values import DTYPE_BYTES, Index, Scalar, cast, exceeds, ravel, same_shape, unravel
from .operands import sized, spelled
from .vector import compute, fill

_operation = spelled("Moving elements")


def _check_shape(dst: Region, shape: Sequence[Index], *sources: Region) -> None:
    tiles.check_vector_memory(dst, *sources)
    if len(shape) != dst.rank or any(map(tiles.differ, shape, dst.shape)):
        bad_argument(f"the result has the shape {list(shape)}, and the destination is {dst}", "give it that shape")


def _replaced(items: Sequence[Index], axis: int, item: Index) -> list[Index]:
    result = list(items)
    result[axis] = item
    return result


def _check_count(name: str, regions: Sequence[object], least: int) -> None:
    if len(regions) < least:
        bad_argument(
            f"`T.{name}` takes at least {least} buffers, not {len(regions)}", "pass sources, then results", TypeError
        )


@_operation("arange")
def arange(dst: Region, strides: Sizes, offset: Scalar = 0) -> None:
    """offset + the sum of each index times its stride."""
    tiles.check_vector_memory(dst)
    if len(strides) != dst.rank:
        bad_argument(f"{dst} has {dst.rank} axes, and there are {len(strides)} strides", "give one for each axis")

    def value_at(indices: list[Index]) -> Scalar:
        steps = sum((index * stride for index, stride in zip(indices, strides, strict=True)), start=cast(0, "int32"))
        return steps + offset

    tiles.generate(dst, value_at)


@_operation("reshape")
def reshape(src: Region, dst: Region) -> None:
    """`dst` names the bytes of `src` from here on; in Developer mode it gets their value."""
    tiles.check_same_dtype(src, dst)
    if tiles.differ(src.count, dst.count):
        bad_argument(f"{src} has {src.count} elements and {dst} has {dst.count}", "give them equal sizes")
    if src.buffer is dst.buffer and src.form is dst.form is Form.WHOLE:
        return
    if not current().config.developer and src.form is dst.form is Form.WHOLE:
        dst.buffer.id = src.buffer.view(dst.shape).id
    elif same_shape(src.squeezed, dst.squeezed):
        compute(dst, [src], lambda x: x)
    elif src.is_contiguous and dst.is_contiguous:
        compute(dst.flat(), [src.flat()], lambda x: x)
    else:
        tiles.generate(dst, lambda indices: src.at(unravel(ravel(indices, dst.shape), src.shape)))


@_operation("vbitcast")
def vbitcast(src: Region, dtype: DType, size: Sizes | None = None) -> None:
    """From here on the buffer's bits are read as another dtype of the same width."""
    buffer = src.buffer
    if DTYPE_BYTES[dtype] != buffer.itemsize:
        fail(
            "unsupported-dtype", f"`{buffer.name}` is {buffer.dtype}, which is not as wide as {dtype}", "use `T.vcast`"
        )
    buffer.id, buffer.dtype = buffer.view(buffer.shape, dtype).id, dtype


@_operation("transpose")
def transpose(src: Region, dst: Region, permutation: Sizes, size: Sizes | None = None) -> None:
    """Axis i of `dst` is axis `permutation[i]` of `src`."""
    src = sized(src, size)
    order = [axis for axis in permutation if isinstance(axis, int)]
    if sorted(order) != list(range(src.rank)):
        bad_argument(f"{list(permutation)} is no permutation of the axes of {src}", "name each axis once, from 0")
    shape = [src.shape[axis] for axis in order]
    target = sized(dst, size and shape)
    _check_shape(target, shape, src)
    tiles.generate(target, lambda indices: src.at([indices[order.index(axis)] for axis in range(src.rank)]))


@_operation("flip")
def flip(src: Region, dst: Region, axis: int, size: Sizes | None = None) -> None:
    """Reverses one axis."""
    src, dst = sized(src, size), sized(dst, size)
    axis = tiles.check_axis(axis, src)
    _check_shape(dst, src.shape, src)
    tiles.generate(dst, lambda indices: src.at(_replaced(indices, axis, src.shape[axis] - 1 - indices[axis])))


@_operation("gather")
def gather(src: Region, dst: Region, indices: Region, size: Sizes | None = None) -> None:
    """Picks along the last axis: dst[i, j] = src[i, indices[i, j]]."""
    src, dst, indices = sized(src, size), sized(dst, size), sized(indices, size)
    _check_shape(dst, [*src.shape[:-1], indices.shape[-1]], src, indices)
    tiles.check_indices(indices)
    tiles.generate(dst, lambda at: src.at([*at[:-1], tiles.broadcast_at(indices, dst, at)]))


@_operation("concat")
def concat(*args: Any, size: Sizes | None = None) -> None:
    """`T.concat(*sources, dst, dim)` joins the sources along one axis."""
    _check_count("concat", args[:-1], 2)
    *sources, dst = (as_region(arg, "each buffer of `T.concat`") for arg in args[:-1])
    sources = [sized(src, size) for src in sources]
    dim = as_size(args[-1], "the axis of `T.concat`")
    axis = tiles.check_axis(int(dim), dst)
    for src in sources:
        _check_shape(src, _replaced(sources[0].shape, axis, src.shape[axis]) if src.rank == dst.rank else dst.shape)
    shape = _replaced(sources[0].shape, axis, sum(src.shape[axis] for src in sources))
    dst = sized(dst, size and shape)
    _check_shape(dst, shape)
    start: Index = 0
    for src in sources:
        compute(dst.along(axis, start, src.shape[axis]), [src], lambda x: x)
        start = start + src.shape[axis]


@_operation("pad")
def pad(src: Region, dst: Region, pad_value: Scalar, low: Sizes, high: Sizes, size: Sizes | None = None) -> None:
    """`src` with `low` elements of `pad_value` before it and `high` after it, on each axis."""
    src = sized(src, size)
    if not len(low) == len(high) == src.rank or any(exceeds(0, width) for width in (*low, *high)):
        bad_argument(f"cannot pad {src} by {list(low)} and {list(high)}", "give each axis two widths of at least 0")
    shape = [before + extent + after for before, extent, after in zip(low, src.shape, high, strict=True)]
    inner = sized(dst, size and shape)
    _check_shape(inner, shape, src)
    fill(inner, pad_value)
    for axis, before in enumerate(low):
        inner = inner.along(axis, before, src.shape[axis])
    compute(inner, [src], lambda x: x)


@_operation("interleave")
def interleave(*args: Region, channel_nums: int = 2, size: Sizes | None = None) -> None:
    """`T.interleave(*sources, dst)` takes an element from each source in turn, along the last axis."""
    _check_count("interleave", args, 3)
    sources = [sized(src, size) for src in args[:-1]]
    shape = _replaced(sources[0].shape, -1, sources[0].shape[-1] * len(sources))
    dst = sized(args[-1], size and shape)
    _check_shape(dst, shape)
    for channel, src in enumerate(sources):
        _check_shape(src, sources[0].shape)
        at = tiles.grid_indices(src.shape)
        tiles.assign(dst.at(_replaced(at, -1, at[-1] * len(sources) + channel)), src.at(at))


@_operation("deinterleave")
def deinterleave(
    *args: Region, channel_nums: int = 2, index_mode: str = "ALL_CHANNELS", size: Sizes | None = None
) -> None:
    """`T.deinterleave(src, *results)` undoes `T.interleave`; `"CHANNEL_0"` or `"CHANNEL_1"` keeps only that one."""
    _check_count("deinterleave", args, 2)
    modes = {"ALL_CHANNELS": range(channel_nums), "CHANNEL_0": range(1), "CHANNEL_1": range(1, 2)}
    channels = tiles.choose("index mode", index_mode, modes)
    if len(args) - 1 != len(channels):
        bad_argument(f"{index_mode} gives {len(channels)} results, not {len(args) - 1}", "pass a buffer for each")
    src = sized(args[0], size)
    shape = _replaced(src.shape, -1, src.shape[-1] // channel_nums)
    for channel, result in zip(channels, args[1:], strict=True):
        dst = sized(result, size and shape)
        _check_shape(dst, shape, src)
        at = tiles.grid_indices(dst.shape)
        tiles.assign(dst.at(at), src.at(_replaced(at, -1, at[-1] * channel_nums + channel)))
