"""Convolutions, as matrix products of shifted planes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jumar._design.errors import UnsupportedError
from jumar._design.rules import layout
from jumar._design.rules.table import rule
from jumar._design.rules.windows import per_axis
from jumar._design.symbols import Size, hint
from jumar._design.values import (
    SYMBOLS,
    Index,
    Value,
    apply,
    axes_of,
    count,
    extent,
    iota,
    masked,
    operand,
    permute,
    product,
    reduce,
    reindex,
    require_equal,
    reshape,
    where,
    without,
)


@dataclass
class _Axis:
    """One spatial axis of a convolution, as a sum of taps that each shift the input by whole lines.

    A stride would skip lines, so the input's lines are sorted into `phases` by their remainder. A transposed
    convolution has the opposite problem, and computes `out_phases` of its result apart.
    """

    name: str
    size: Size
    kernel: int
    stride: int
    padding: int
    dilation: int
    length: Size
    transposed: bool

    def __post_init__(self) -> None:
        self.reach = (self.kernel - 1) * self.dilation
        self.out_phases = self.stride if self.transposed else 1
        self.phases = 1 if self.transposed else min(self.stride, self.reach + 1)
        self.taps = self.reach // self.stride + 1 if self.out_phases > 1 else self.kernel
        self.lines = self.length
        if self.out_phases > 1:
            self.lines = extent((self.length - 1 + self.padding % self.stride) // self.stride + 1, f"phase_{self.name}")
        self.stored_lines = extent(self.lines + self.reach // self.stride, f"lines_{self.name}")
        self.needs_mask = bool(self.padding) or self.transposed

    def source(self, phase: Index, line: Index) -> Index:
        if self.transposed:
            return line + self.padding // self.stride - self.reach // self.stride
        return line * self.stride + phase - self.padding

    def shift(self, tap: Index) -> tuple[Any, Index]:
        """The phase that a tap reads, and its first line."""
        if self.out_phases > 1:
            return 0, tap
        return tap * self.dilation % self.stride, tap * self.dilation // self.stride

    def weight_offset(self, out_phase: Index, tap: Index) -> Index:
        """The weight that a tap uses, times the dilation. Where that is no weight, the tap is zero."""
        if not self.transposed:
            return tap * self.dilation
        backwards = tap * -1 + self.taps - 1
        return backwards * self.stride + out_phase if self.out_phases > 1 else backwards * self.dilation

    def unfolded(self, tap: Index, place: Index) -> tuple[Index, Index | None]:
        """For the last axis: the element that a tap reads, and a remainder that is 0 unless it falls between two."""
        if not self.transposed:
            return place * self.stride + tap * self.dilation - self.padding, None
        lead = -(-self.reach // self.stride)  # keeps the dividend from being negative
        spread = place + tap * self.dilation + (self.padding - self.reach + lead * self.stride)
        return spread // self.stride - lead, spread % self.stride if self.stride > 1 else None


def _where_zero(remainder: Index, x: Value) -> Value:
    return where(apply("eq", iota(x.shape, remainder), 0), x, 0)


def _padded(x: Value, shape: Sequence[Size], lead: Sequence[Any], axes: Sequence[_Axis], at: Sequence[Index]) -> Value:
    inside = [
        index.clamped(a.size) if a.needs_mask or a.phases > 1 else index for a, index in zip(axes, at, strict=True)
    ]
    result = reindex(x, shape, [*lead, *inside])
    for axis, index in zip(axes, at, strict=True):
        result = masked(result, index, axis.size, 0) if axis.needs_mask else result
    return result


def _unfolded_input(x: Value, axes: Sequence[_Axis]) -> Value:
    """[batch, group, phases..., outer lines..., channel and last axis's tap, line and place]"""
    *outer, last = axes
    batch, groups, channels = x.shape[:3]
    lead = [batch, groups, *(axis.phases for axis in outer), *(axis.stored_lines for axis in outer[:-1])]
    plane = [*(axis.stored_lines for axis in outer[-1:]), last.length]
    shape = [*lead, channels, last.kernel, *plane]
    at = axes_of(shape)
    channel, tap, *place = at[len(lead) :]
    lines = [*at[2 + len(outer) : len(lead)], *place[:-1]]
    column, remainder = last.unfolded(tap, place[-1])
    sources = [axis.source(at[2 + k], lines[k]) for k, axis in enumerate(outer)]
    unfolded = _padded(x, shape, [at[0], at[1], channel], axes, [*sources, column])
    unfolded = unfolded if remainder is None else _where_zero(remainder, unfolded)
    return operand(reshape(unfolded, [*lead, channels * last.kernel, count(plane)]))


def _weight_matrices(weight: Value, axes: Sequence[_Axis]) -> Value:
    """From [group, out, in, kernel...] to [group, out phases..., taps..., out, channel and last axis's tap]."""
    *outer, last = axes
    groups, outputs, channels = weight.shape[:3]
    lead = [groups, *(axis.out_phases for axis in outer), *(axis.taps for axis in outer), outputs]
    shape = [*lead, channels, last.kernel]
    at = axes_of(shape)
    offsets = [axis.weight_offset(at[1 + k], at[1 + len(outer) + k]) for k, axis in enumerate(outer)]
    taps = [
        (offset // axis.dilation).at_most(axis.kernel - 1) if axis.out_phases > 1 else offset // axis.dilation
        for axis, offset in zip(outer, offsets, strict=True)
    ]
    result = reindex(
        weight, shape, [at[0], at[-3], at[-2], *taps, at[-1] * -1 + last.kernel - 1 if last.transposed else at[-1]]
    )
    for axis, offset, tap in zip(outer, offsets, taps, strict=True):
        result = _where_zero(offset - tap * axis.dilation, result) if axis.out_phases > 1 else result
    return operand(reshape(result, [*lead, channels * last.kernel]))


def _on_cube(x: Value, weight: Value, axes: Sequence[_Axis]) -> Value:
    *outer, last = axes
    n = len(outer)
    planes, matrices = _unfolded_input(x, axes), _weight_matrices(weight, axes)
    batch = [*x.shape[:2], *(axis.out_phases for axis in outer), *(axis.lines for axis in outer[:-1])]
    plane = [*(axis.lines for axis in outer[-1:]), last.length]
    lead = [*batch, *(axis.taps for axis in outer)]
    *at, first, second = axes_of([*lead, 1, 1])
    taps = at[len(batch) :]
    shifts = [axis.shift(tap) for axis, tap in zip(outer, taps, strict=True)]
    lines = [line + shift for line, (_, shift) in zip(at[2 + n : len(batch)], shifts, strict=False)]
    column = second + shifts[-1][1] * last.length if outer else second
    right = reindex(
        planes,
        [*lead, planes.shape[-2], count(plane)],
        [*at[:2], *(phase for phase, _ in shifts), *lines, first, column],
    )
    left = reindex(matrices, [*lead, *matrices.shape[-2:]], [*at[1 : 2 + n], *taps, first, second])
    result = reshape(product(left, right, len(batch)), [*batch, weight.shape[1], *plane])

    shape = [*x.shape[:2], weight.shape[1], *(axis.length for axis in axes)]
    if n < 2 and all(axis.out_phases == 1 for axis in outer):
        return reshape(result, shape)
    at = axes_of(shape)
    places = [place + axis.padding % axis.out_phases for axis, place in zip(outer, at[3:], strict=False)]
    phases = [place % axis.out_phases for axis, place in zip(outer, places, strict=True)]
    lines = [place // axis.out_phases for axis, place in zip(outer, places, strict=True)]
    return reindex(result, shape, [*at[:2], *phases, *lines[:-1], at[2], lines[-1], at[-1]])


def _depthwise(x: Value, weight: Value, axes: Sequence[_Axis]) -> Value:
    """With one channel to a group, the cube would multiply mostly padding."""
    shape = [*x.shape[:2], weight.shape[1], *(axis.length for axis in axes), *(axis.kernel for axis in axes)]
    at = axes_of(shape)
    taps = at[3 + len(axes) :]
    sources = [axis.unfolded(tap, place)[0] for axis, tap, place in zip(axes, taps, at[3:], strict=False)]
    terms = _padded(x, shape, [at[0], at[1], 0], axes, sources) * reindex(weight, shape, [at[1], at[2], 0, *taps])
    return reduce("add", terms, range(3 + len(axes), len(shape)), False)


@rule("convolution")
def convolution(
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: Size,
) -> Value:
    n = weight.rank - 2
    if x.rank == n + 1:
        settings = (stride, padding, dilation, transposed, output_padding, groups)
        return without(convolution(layout.unsqueeze(x, 0), weight, bias, *settings), [0])
    if not x.dtype.is_floating_point:
        raise UnsupportedError("convolution", "it takes floats")
    axes = []
    settings_by_axis = (
        map(int, per_axis(given, n)) for given in (weight.shape[2:], stride, padding, dilation, output_padding)
    )
    for name, size, kernel, step, spare, gap, more in zip("dhw"[-n:], x.shape[2:], *settings_by_axis, strict=True):
        covered = gap * (kernel - 1) + 1 - 2 * spare
        length = (size - 1) * step + covered + more if transposed else (size - covered) // step + 1
        axes.append(
            _Axis(name, extent(size, f"in_{name}"), kernel, step, spare, gap, extent(length, f"out_{name}"), transposed)
        )

    symbols, kernels = SYMBOLS.get(), [axis.kernel for axis in axes]
    is_depthwise = not transposed and hint(groups) > 1 and hint(weight.shape[1]) == 1 and weight.shape[1] == 1
    groups = extent(groups, "groups") if is_depthwise else int(groups)
    require_equal(x.shape[1], weight.shape[0] if transposed else weight.shape[1] * groups)
    weight = reshape(weight, [groups, symbols.quotient(weight.shape[0], groups), weight.shape[1], *kernels])
    weight = permute(weight, [0, 2, 1, *range(3, weight.rank)]) if transposed else weight
    outputs, channels = extent(weight.shape[1], "out_channels"), extent(weight.shape[2], "in_channels")
    grouped = reshape(x, [extent(x.shape[0], "batch"), groups, channels, *x.shape[2:]])
    result = (_depthwise if is_depthwise else _on_cube)(grouped, weight, axes)
    result = reshape(result, [x.shape[0], groups * outputs, *result.shape[3:]])
    return result if bias is None else result + reshape(bias, [*bias.shape, *[1] * n])


@rule("conv1d conv2d conv3d")
def _convolve(
    x: Value, weight: Value, bias: Any = None, stride: Any = 1, padding: Any = None, dilation: Any = 1, groups: Size = 1
) -> Value:
    if padding == "same":
        reaches = [
            (int(size) - 1) * int(gap)
            for size, gap in zip(weight.shape[2:], per_axis(dilation, weight.rank - 2), strict=True)
        ]
        x = layout.pad(x, [amount for reach in reversed(reaches) for amount in (reach // 2, reach - reach // 2)])
    return convolution(x, weight, bias, stride, padding if isinstance(padding, list) else 0, dilation, False, 0, groups)


@rule("conv_transpose1d conv_transpose2d conv_transpose3d")
def _convolve_transposed(
    x: Value,
    weight: Value,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Size = 1,
    dilation: Any = 1,
) -> Value:
    return convolution(x, weight, bias, stride, padding, dilation, True, output_padding, groups)
