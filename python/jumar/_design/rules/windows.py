"""Pooling and resampling, one axis after another."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

from jumar._design.errors import UnsupportedError
from jumar._design.rules.table import rule
from jumar._design.symbols import Size, hint, is_fixed_at, larger, smaller, truncated
from jumar._design.values import (
    SYMBOLS,
    Index,
    Value,
    along,
    apply,
    axes_of,
    concat,
    extent,
    iota,
    masked,
    reduce,
    reindex,
    reshape,
)

_CUBIC = -0.75


def per_axis(given: Any, axes: int) -> list[Size]:
    listed = list(given) if isinstance(given, Sequence) else [given]
    return [SYMBOLS.get().settled(size) for size in (listed * axes if len(listed) == 1 else listed)]


def _windows(x: Value, axis: int, length: Size, taps: Size, source: Index, fill: Any) -> Value:
    """`source` is in terms of this axis and a last, new one. `fill` is None if it is always inside."""
    shape = [*x.resized(axis, length), taps]
    at = axes_of(x.shape)
    at[axis] = source if fill is None else source.clamped(x.shape[axis])
    windows = reindex(x, shape, at)
    return windows if fill is None else masked(windows, source, x.shape[axis], fill)


def _pooled(name: str, x: Value, axis: int, window: Sequence[Size], ceil_mode: bool, fill: Any) -> Value:
    kernel, stride, padding, dilation = window
    span = x.shape[axis] + 2 * padding - dilation * (kernel - 1) - 1
    length = span // stride + 1
    if ceil_mode:  # the last window must start before the padding does
        length = smaller((span + stride - 1) // stride, (x.shape[axis] + padding - 1) // stride) + 1
    extent(stride)
    source = Index("axis", axis) * stride + Index("axis", x.rank) * extent(dilation) - padding
    is_inside = is_fixed_at(padding, 0) and not ceil_mode
    return reduce(name, _windows(x, axis, length, extent(kernel), source, None if is_inside else fill), [x.rank], False)


def _each_axis(x: Value, axes: int, kernel: Any, stride: Any, padding: Any, dilation: Any) -> list[tuple[int, Any]]:
    stride = kernel if stride is None or (isinstance(stride, Sequence) and not stride) else stride
    windows = zip(*(per_axis(given, axes) for given in (kernel, stride, padding, dilation)), strict=True)
    return list(enumerate(windows, x.rank - axes))


def _max_pool(
    axes: int,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Value:
    if return_indices or not input.dtype.is_floating_point:
        raise UnsupportedError(f"max_pool{axes}d", "it takes floats, and gives no indices")
    for axis, window in _each_axis(input, axes, kernel_size, stride, padding, dilation):
        input = _pooled("max", input, axis, window, ceil_mode, -math.inf)
    return input


def _avg_pool(
    axes: int,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Size | None = None,
) -> Value:
    x, divisor = input, 1
    for axis, window in _each_axis(input, axes, kernel_size, stride, padding, 1):
        x = _pooled("add", x, axis, window, ceil_mode, 0)
        kernel, step, spare, _ = window
        if ceil_mode or not (count_include_pad or is_fixed_at(spare, 0)):
            start = Index("axis", 0) * step - spare
            end = (start + kernel).at_most(input.shape[axis] + (spare if count_include_pad else 0))
            counts = end - (start if count_include_pad else start.at_least(0))
            kernel = iota([x.shape[axis], *[1] * (x.rank - axis - 1)], counts).to(torch.float32)
        divisor = kernel * divisor
    return (x / (divisor if divisor_override is None else divisor_override)).to(input.dtype)


def _adaptive_pool(name: str, axes: int, x: Value, output_size: Any) -> Value:
    dtype, sizes = x.dtype, dict(enumerate(per_axis(output_size, axes), x.rank - axes))
    if whole := [axis for axis, size in sizes.items() if hint(size) == 1 and size == 1]:
        x = (
            reduce(name, x, whole) / math.prod(x.shape[axis] for axis in whole)
            if name == "add"
            else reduce(name, x, whole)
        )
    for axis, length in sizes.items():
        if axis in whole:
            continue
        size, length = x.shape[axis], extent(length)
        start = Index("axis", axis) * size // length
        counts = ((Index("axis", axis) + 1) * size + length - 1) // length - start
        tap = Index("axis", x.rank)
        windows = _windows(x, axis, length, (size + 2 * length - 2) // length, (start + tap).clamped(size), None)
        x = reduce(name, masked(windows, tap, counts, 0 if name == "add" else -math.inf), [x.rank], False)
        x = x / iota(x.shape, counts) if name == "add" else x
    return x.to(dtype)


for _axes in (1, 2, 3):
    rule(f"max_pool{_axes}d", functions=f"max_pool{_axes}d")(functools.partial(_max_pool, _axes))
    rule(f"avg_pool{_axes}d", functions=f"avg_pool{_axes}d")(functools.partial(_avg_pool, _axes))
    rule(f"adaptive_avg_pool{_axes}d")(functools.partial(_adaptive_pool, "add", _axes))


def _cubic_weights(t: Value) -> list[Value]:
    def near(distance: Value) -> Value:
        return ((_CUBIC + 2) * distance - (_CUBIC + 3)) * distance * distance + 1

    def far(distance: Value) -> Value:
        return ((_CUBIC * distance - 5 * _CUBIC) * distance + 8 * _CUBIC) * distance - 4 * _CUBIC

    return [far(t + 1), near(t), near(1 - t), far(2 - t)]


def _resampled(x: Value, axis: int, length: Size, scale: Any, mode: str, align_corners: bool) -> Value:
    size = x.shape[axis]
    place = iota([length], Index("axis", 0)).to(torch.float32)

    def spread(line: Value) -> Value:
        return reshape(line, [length, *[1] * (x.rank - axis - 1)])

    def picked(index: Value) -> Value:
        return along(x, axis, length, lambda _: spread(apply("min", apply("max", index, 0), size - 1)))

    if align_corners:
        source = place * ((size - 1) / larger(length - 1, 1))
    else:
        source = (place if mode == "nearest" else place + 0.5) * (size / length if scale is None else 1 / scale)
        if mode.startswith("nearest"):
            return picked(source.to(torch.int32))
        source = source - 0.5 if mode == "bicubic" else apply("max", source - 0.5, 0)
    below = (source + 1).to(torch.int32) - 1 if mode == "bicubic" else source.to(torch.int32)
    t = source - below
    taps = enumerate(_cubic_weights(t), -1) if mode == "bicubic" else enumerate([1 - t, t])
    terms = [picked(below + offset if offset else below) * spread(weight) for offset, weight in taps]
    return functools.reduce(Value.__add__, terms)


@rule(functions="interpolate")
def interpolate(
    input: Value,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Value:
    if antialias or not input.dtype.is_floating_point:
        raise UnsupportedError("interpolate", "it takes floats, and does not antialias")
    axes = input.rank - 2
    scales = list(scale_factor) if isinstance(scale_factor, Sequence) else [scale_factor] * axes
    if size is None:
        size = [truncated(own * scale) for own, scale in zip(input.shape[2:], scales, strict=True)]
    lengths = [extent(length) for length in per_axis(size, axes)]
    if mode == "area":
        return _adaptive_pool("add", axes, input, lengths)
    x = input
    for k in reversed(range(axes)):
        x = _resampled(x, k + 2, lengths[k], None if recompute_scale_factor else scales[k], mode, bool(align_corners))
        if k > 0 and not mode.startswith("nearest"):
            x = concat([x], 0)
    return x.to(input.dtype)
