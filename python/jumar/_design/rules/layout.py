"""Operations that only move elements."""

import functools
from collections.abc import Sequence
from typing import Any

from jumar._design import values
from jumar._design.rules.table import rule
from jumar._design.symbols import Size, hint, is_fixed_at
from jumar._design.values import SYMBOLS, Index, Value, along, apply, axes_of, count, iota, masked, reindex, reshape


@rule("view.default reshape _unsafe_view", views=True)
def view(x: Value, shape: Sequence[Size]) -> Value:
    symbols = SYMBOLS.get()
    sizes = [symbols.settled(size) if hint(size) != -1 else int(size) for size in shape]
    # A size written as `channels // groups` is found from the others, which makes it a factor of `channels`.
    open_axes = [k for k, size in enumerate(sizes) if hint(size) == -1] or [
        k for k, size in enumerate(sizes) if type(symbols.resolved(size)).__name__ == "FloorDiv"
    ]
    if len(open_axes) == 1 and not x.is_empty:
        axis = open_axes[0]
        found = symbols.quotient(count(x.shape), count([values.extent(s) for s in sizes[:axis] + sizes[axis + 1 :]]))
        if hint(sizes[axis]) != -1:
            values.require_equal(sizes[axis], found)
        sizes[axis] = found
    else:
        sizes = [0 if hint(size) == -1 else size for size in sizes]
        values.require_equal(count(x.shape), count(sizes))
    return reshape(x, sizes)


rule("view_as reshape_as", views=True)(lambda x, other: view(x, other.shape))


@rule("flatten.using_ints", views=True)
def flatten(x: Value, start_dim: int = 0, end_dim: int = -1) -> Value:
    first, end = x.axis(start_dim), x.axis(end_dim) + 1
    return reshape(x, [*x.shape[:first], count(x.shape[first:end]), *x.shape[end:]])


@rule("unflatten.int", views=True)
def unflatten(x: Value, dim: int, sizes: Sequence[Size]) -> Value:
    return view(x, x.resized(x.axis(dim), *sizes))


@rule("unsqueeze", views=True)
def unsqueeze(x: Value, dim: int) -> Value:
    axis = int(dim) % (x.rank + 1)
    return reshape(x, [*x.shape[:axis], 1, *x.shape[axis:]])


@rule("squeeze", views=True)
def squeeze(x: Value, dim: int | Sequence[int] | None = None) -> Value:
    axes = range(x.rank) if dim is None else map(x.axis, dim if isinstance(dim, Sequence) else [dim])
    return values.without(x, [axis for axis in axes if x.rank and x.shape[axis] == 1])


@rule("permute", views=True)
def permute(x: Value, dims: Sequence[int]) -> Value:
    if sorted(order := [x.axis(dim) for dim in dims]) != list(range(x.rank)):
        raise RuntimeError(f"{order} is no order of {x.rank} axes")
    if order[-1:] != [x.rank - 1]:
        for shape in (x.shape, [x.shape[axis] for axis in order]):
            SYMBOLS.get().drop_trailing_ones(shape)
    return values.permute(x, order)


@rule("transpose.int", views=True)
def transpose(x: Value, dim0: int, dim1: int) -> Value:
    swap = {x.axis(dim0): x.axis(dim1), x.axis(dim1): x.axis(dim0)}
    return values.permute(x, [swap.get(axis, axis) for axis in range(x.rank)])


rule("t", views=True)(lambda x: transpose(x, 0, -1))
rule("mT", views=True)(lambda x: transpose(x, -2, -1))
rule("numpy_T", views=True)(lambda x: values.permute(x, range(x.rank)[::-1]))


@rule("expand broadcast_to", views=True)
def expand(x: Value, size: Sequence[Size], *, implicit: bool = False) -> Value:
    return values.expand(x, [x.shape[k - len(size)] if hint(n) == -1 else values.extent(n) for k, n in enumerate(size)])


rule("expand_as", views=True)(lambda x, other: values.expand(x, other.shape))


@rule("broadcast_in_dim")
def broadcast_in_dim(x: Value, shape: Sequence[Size], axes: Sequence[int]) -> Value:
    own = dict(zip(axes, x.shape, strict=True))
    return values.expand(reshape(x, [own.get(axis, 1) for axis in range(len(shape))]), shape)


@rule("broadcast_tensors")
def broadcast_tensors(tensors: Sequence[Value]) -> list[Value]:
    shape = values.broadcast_shape(*(x.shape for x in tensors))
    return [values.expand(x, shape) for x in tensors]


def slice_bounds(size: Size, start: Size | None, end: Size | None) -> tuple[Size, Size]:
    def placed(bound: Size) -> Size:
        if bound < 0:
            return 0 if bound + size < 0 else bound + size
        return size if hint(bound) > 2**62 or bound > size else bound

    first, last = 0 if start is None else placed(start), size if end is None else placed(end)
    return first, last if hint(last) > hint(first) or last > first else first


@rule("slice.Tensor", views=True)
def slice_of(x: Value, dim: int = 0, start: Size | None = None, end: Size | None = None, step: Size = 1) -> Value:
    axis = x.axis(dim)
    first, last = slice_bounds(x.shape[axis], start, end)
    length = last - first if is_fixed_at(step, 1) else (last - first + step - 1) // step
    return along(x, axis, length, lambda at: at * step + first)


@rule("narrow.default", views=True)
def narrow(x: Value, dim: int, start: Size, length: Size) -> Value:
    axis = x.axis(dim)
    start = start + x.shape[axis] if start < 0 else start
    if not start + length <= x.shape[axis]:
        raise RuntimeError(f"{hint(length)} elements from {hint(start)} do not fit in {hint(x.shape[axis])}")
    return along(x, axis, length, lambda at: at + start)


@rule("select.int", views=True)
def select(x: Value, dim: int, index: Size) -> Value:
    return values.without(narrow(x, dim, index, 1), [x.axis(dim)])


@rule("slice_scatter")
def slice_scatter(x: Value, part: Value, dim: int = 0, start: Any = None, end: Any = None, step: Size = 1) -> Value:
    axis = x.axis(dim)
    first, last = slice_bounds(x.shape[axis], start, end)
    if is_fixed_at(step, 1):
        return cat([slice_of(x, axis, 0, first), part, slice_of(x, axis, last)], axis)
    offset = (Index("axis", axis) - first).at_least(0)
    nearest = (offset // step).at_most(Index.of(part.shape[axis]) - 1)
    is_written = apply("eq", iota(x.shape, nearest * step + first), values.positions(x, axis))
    return values.where(is_written, along(part, axis, x.shape[axis], lambda _: nearest), x)


@rule("select_scatter")
def select_scatter(x: Value, part: Value, dim: int, index: Size) -> Value:
    first = index + x.shape[x.axis(dim)] if index < 0 else index
    return slice_scatter(x, unsqueeze(part, x.axis(dim)), dim, first, first + 1)


@rule("split_with_sizes split.sizes", views=True)
def split_with_sizes(x: Value, sizes: Sequence[Size], dim: int = 0) -> list[Value]:
    axis = x.axis(dim)
    values.require_equal(sum(sizes), x.shape[axis])
    return [_part(x, axis, sum(sizes[:k]), size) for k, size in enumerate(sizes)]


def _part(x: Value, axis: int, start: Size, length: Size) -> Value:
    return along(x, axis, length, lambda at: at + start)


@rule("split.Tensor", views=True)
def split(x: Value, size: Size, dim: int = 0) -> list[Value]:
    axis, size = x.axis(dim), values.extent(size)
    whole = int((x.shape[axis] - 1) // size)
    last = _part(x, axis, whole * size, x.shape[axis] - whole * size)
    return [*(_part(x, axis, k * size, size) for k in range(whole)), last]


@rule("chunk", views=True)
def chunk(x: Value, chunks: int, dim: int = 0) -> list[Value]:
    axis, chunks = x.axis(dim), int(chunks)
    if x.shape[axis] % chunks != 0:
        return split(x, (x.shape[axis] + chunks - 1) // chunks, axis)
    size = SYMBOLS.get().quotient(x.shape[axis], chunks)
    return [_part(x, axis, k * size, size) for k in range(chunks)]


@rule("unbind.int", views=True)
def unbind(x: Value, dim: int = 0) -> list[Value]:
    return [select(x, dim, k) for k in range(int(x.shape[x.axis(dim)]))]


@rule("cat concat concatenate")
def cat(tensors: Sequence[Value], dim: int = 0) -> Value:
    dtype = values.promoted(*tensors)
    pieces = [x.to(dtype) for x in tensors if not x.is_empty] or [tensors[0].to(dtype)]
    axis = pieces[0].axis(dim)
    for piece in pieces[1:]:
        for own, first in zip(piece.resized(axis), pieces[0].resized(axis), strict=True):
            values.require_equal(own, first)
    return values.concat(pieces, axis) if len(pieces) > 1 else pieces[0]


rule("stack")(lambda tensors, dim=0: cat([unsqueeze(x, dim) for x in tensors], dim))


@rule("flip")
def flip(x: Value, dims: Sequence[int]) -> Value:
    axes = set(map(x.axis, dims))
    return reindex(x, x.shape, [at * -1 + x.shape[k] - 1 if k in axes else at for k, at in enumerate(axes_of(x.shape))])


@rule("repeat")
def repeat(x: Value, repeats: Sequence[Size]) -> Value:
    sizes = [*[1] * (len(repeats) - x.rank), *x.shape]
    shape = [size * times for size, times in zip(sizes, repeats, strict=True)]
    at = [index % size for index, size in zip(axes_of(shape), sizes, strict=True)]
    return reindex(x, shape, at[len(repeats) - x.rank :])


@rule("repeat_interleave.self_int")
def repeat_interleave(x: Value, repeats: Size, dim: int | None = None, *, output_size: Size | None = None) -> Value:
    x = flatten(x) if dim is None else x
    axis = x.axis(dim or 0)
    return along(x, axis, x.shape[axis] * repeats, lambda at: at // repeats)


def _padded_axis(x: Value, axis: int, before: Size, after: Size, mode: str, value: Any) -> Value:
    size = x.shape[axis]
    source = Index("axis", axis) - before
    if mode == "reflect":
        source = source.at_least(source * -1)
        source = source.at_most(source * -1 + size * 2 - 2)
    index = (source + size) % size if mode == "circular" else source.clamped(size)
    padded = along(x, axis, size + before + after, lambda _: index)
    return masked(padded, source, size, value) if mode == "constant" else padded


@rule("pad", functions="pad")
def pad(input: Value, pad: Sequence[Size], mode: str = "constant", value: Any = None) -> Value:
    amounts = [SYMBOLS.get().settled(amount) for amount in pad]
    for k in range(len(amounts) // 2):
        before, after = amounts[2 * k : 2 * k + 2]
        if not (is_fixed_at(before, 0) and is_fixed_at(after, 0)):
            input = _padded_axis(input, input.axis(-1 - k), before, after, mode, 0 if value is None else value)
    return input


rule("constant_pad_nd")(lambda x, amounts, value=0: pad(x, amounts, "constant", value))


def _triangle(comparison: str, x: Value, diagonal: Size = 0) -> Value:
    rows, columns = axes_of(x.shape)[-2:]
    kept = apply(comparison, iota(x.shape, columns), iota(x.shape, rows + diagonal))
    return values.where(kept, x, values.full(x.shape, 0, x.dtype))


rule("triu")(functools.partial(_triangle, "ge"))
rule("tril")(functools.partial(_triangle, "le"))


@rule("unfold", views=True)
def unfold(x: Value, dimension: int, size: Size, step: Size) -> Value:
    axis = x.axis(dimension)
    shape = [*x.resized(axis, (x.shape[axis] - size) // step + 1), size]
    *at, within = axes_of(shape)
    at[axis] = at[axis] * step + within
    return reindex(x, shape, at)


@rule("diagonal.default", views=True)
def diagonal(x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    starts = {x.axis(dim1): max(-int(offset), 0), x.axis(dim2): max(int(offset), 0)}
    kept = [axis for axis in range(x.rank) if axis not in starts]
    shape = [*(x.shape[axis] for axis in kept), min(x.shape[axis] - start for axis, start in starts.items())]
    at = axes_of(shape)
    return reindex(x, shape, [at[-1] + starts[k] if k in starts else at[kept.index(k)] for k in range(x.rank)])
