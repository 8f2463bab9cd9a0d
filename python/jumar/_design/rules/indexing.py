"""Operations whose addresses are data."""

from collections.abc import Sequence
from typing import Any

import torch

from jumar._core import Primitive
from jumar._design.errors import UnsupportedError
from jumar._design.rules.layout import flatten, unsqueeze
from jumar._design.rules.reductions import log_softmax
from jumar._design.rules.table import rule
from jumar._design.symbols import Size, hint, is_fixed_at
from jumar._design.values import (
    Index,
    Value,
    apply,
    axes_of,
    broadcast_shape,
    count,
    expand,
    full,
    iota,
    move_axis,
    reduce,
    reindex,
    reshape,
    rounded,
    where,
)

_COMBINERS = {None: "", "add": "add", "sum": "add", "multiply": "mul", "prod": "mul", "amax": "max", "amin": "min"}
_REDUCTIONS = ("none", "mean", "sum")


def _followed_by(index: Value, axes: int) -> Value:
    return reshape(index, [*index.shape, *[1] * axes])


def _take(x: Value, axis: int, index: Value) -> Value:
    """`x` with one axis replaced by those of `index`."""
    after = x.rank - axis - 1
    shape = x.resized(axis, *index.shape)
    at = axes_of(shape)
    return reindex(x, shape, [*at[:axis], _followed_by(index, after), *at[len(at) - after :]])


rule("index_select")(lambda x, dim, index: _take(x, x.axis(dim), flatten(index)))
rule("embedding")(lambda weight, indices, *_: _take(weight, 0, indices))


def _check_index(x: Value, axis: int, index: Value) -> None:
    if index.rank != x.rank or not all(k == axis or index.shape[k] <= x.shape[k] for k in range(x.rank)):
        raise RuntimeError("the index must have the tensor's axes, and be no longer along the others")


@rule("gather")
def gather(x: Value, dim: int, index: Value, *, sparse_grad: bool = False) -> Value:
    axis = x.axis(dim)
    _check_index(x, axis, index)
    at = axes_of(index.shape)
    return reindex(x, index.shape, [*at[:axis], index, *at[axis + 1 :]])


def _positions(operation: str, x: Value, indices: Sequence[Value | None]) -> dict[int, Value]:
    """By axis, with negative ones counted from the end."""
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
        raise UnsupportedError(operation, "with a mask, the number of elements depends on the data")
    narrow = {axis: index.to(torch.int32) for axis, index in given.items()}
    return {axis: where(index < 0, index + x.shape[axis], index) for axis, index in narrow.items()}


@rule("index.Tensor _unsafe_index")
def index(x: Value, indices: Sequence[Value | None]) -> Value:
    given = _positions("index", x, indices)
    picked = broadcast_shape(*(index.shape for index in given.values()))
    others = [axis for axis in range(x.rank) if axis not in given]
    place = min(given) if max(given) - min(given) + 1 == len(given) else 0
    shape = [x.shape[axis] for axis in others]
    shape[place:place] = picked
    at = axes_of(shape)
    del at[place : place + len(picked)]
    after = len(others) - place
    return reindex(
        x, shape, [_followed_by(given[k], after) if k in given else at[others.index(k)] for k in range(x.rank)]
    )


def _scattered(x: Value, axis: int, index: Value, updates: Value, combiner: str) -> Value:
    """`index` and `updates` have the shape of `x`, but along `axis`."""
    if index.is_empty:
        return x
    lines = [move_axis(value, axis, x.rank - 1) for value in (x, index, updates.to(x.dtype))]
    rows = [reshape(value, [count(lines[0].shape[:-1]), value.shape[-1]]) for value in lines]
    result = Value(Primitive.SCATTER, rows[0].shape, x.dtype, combiner, rows)
    return move_axis(reshape(result, lines[0].shape), x.rank - 1, axis)


@rule("scatter")
def scatter(x: Value, dim: int, index: Value, src: Any, *, reduce: str | None = None) -> Value:
    axis = x.axis(dim)
    if reduce not in _COMBINERS:
        raise UnsupportedError(f"scatter_reduce with {reduce!r}")
    _check_index(x, axis, index)
    shape, at = x.resized(axis, index.shape[axis]), axes_of(x.shape)
    short = [k for k in range(x.rank) if k != axis and index.shape[k] != x.shape[k]]
    inside = [at[k].clamped(index.shape[k]) if k in short else at[k] for k in range(x.rank)]
    updates = reindex(src, shape, inside) if isinstance(src, Value) else full(shape, src, x.dtype)
    places = reindex(index, shape, inside)
    for k in short:  # lines that the index lacks get no updates
        places = where(iota(shape, at[k]) < index.shape[k], places.to(torch.int32), -1)
    return _scattered(x, axis, places, updates, _COMBINERS[reduce])


rule("scatter_add")(lambda x, dim, index, src: scatter(x, dim, index, src, reduce="add"))


@rule("scatter_reduce")
def scatter_reduce(x: Value, dim: int, index: Value, src: Value, reduce: str, *, include_self: bool = True) -> Value:
    if not include_self:
        raise UnsupportedError("scatter_reduce with include_self=False")
    return scatter(x, dim, index, src, reduce=reduce)


def _put(x: Value, axis: int, index: Value, updates: Value, combiner: str) -> Value:
    """Whole slices along `axis`, one for each element of `index`."""
    shape = x.resized(axis, count(index.shape))
    updates = reshape(expand(updates, x.resized(axis, *index.shape)), shape)
    return _scattered(x, axis, expand(_followed_by(flatten(index), x.rank - axis - 1), shape), updates, combiner)


rule("index_copy")(lambda x, dim, index, source: _put(x, x.axis(dim), index, source, ""))
rule("index_add")(
    lambda x, dim, index, source, alpha=1: _put(
        x, x.axis(dim), index, source if is_fixed_at(alpha, 1) else source * alpha, "add"
    )
)


@rule("index_put _unsafe_index_put")
def index_put(x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool = False) -> Value:
    mask = indices[0]
    if len(indices) == 1 and mask is not None and mask.dtype is torch.bool and not values.rank:
        return where(_followed_by(mask, x.rank - mask.rank), x + values if accumulate else values, x).to(x.dtype)
    given = _positions("index_put", x, indices)
    first, last = min(given), max(given)
    if last - first + 1 != len(given):
        raise UnsupportedError("index_put", "its indices must be on neighbouring axes")
    flat = given[first]
    for axis in range(first + 1, last + 1):
        flat = flat * x.shape[axis] + given[axis]
    return reshape(_put(flatten(x, first, last), first, flat, values, "add" * accumulate), x.shape)


@rule("embedding_dense_backward")
def embedding_backward(grad: Value, indices: Value, rows: Size, padding_idx: Size, scale_grad_by_freq: bool) -> Value:
    places = indices.to(torch.int32)
    if scale_grad_by_freq:
        counts = _put(full([rows], 0, torch.float32), 0, places, full((), 1, torch.float32), "add")
        grad = (grad / _followed_by(_take(counts, 0, places), 1)).to(grad.dtype)
    places = where(apply("eq", places, padding_idx), -1, places)
    return _put(full([rows, grad.shape[-1]], 0, grad.dtype), 0, places, grad, "add")


@rule("histc")
def histc(x: Value, bins: Size = 100, min: Any = 0, max: Any = 0) -> Value:
    """Each bin counts its own elements, so that the vector unit can do it."""
    elements = reshape(x, [1, count(x.shape)]).to(torch.float32)
    if min == max:
        if min != 0:
            min, max = min - 1, max + 1
        else:
            least, most = reduce("min", elements, [1]), reduce("max", elements, [1])
            spare = apply("eq", least, most).to(torch.float32)
            min, max = least - spare, most + spare

    def own(value: Any) -> Value:  # PyTorch finds the bin in the input's own dtype
        return rounded(value if isinstance(value, Value) else full((), value, x.dtype), x.dtype).to(torch.float32)

    place = own(own(own(elements - own(min)) * bins) / own(own(max) - own(min)))
    place = apply("min", apply("floor", place), bins - 1)
    place = where(apply("ge", elements, min) & apply("le", elements, max), place, -1)
    hits = apply("eq", place, iota([bins, 1], Index("axis", 0)).to(torch.float32))
    return reduce("add", hits.to(torch.float32), [1], False).to(x.dtype)


@rule("nll_loss_nd nll_loss nll_loss2d")
def nll_loss(
    x: Value, target: Value, weight: Value | None = None, reduction: int = 1, ignore_index: Size = -100
) -> Value:
    axis = min(1, x.rank - 1)
    counts = apply("ne", target.to(torch.int32), ignore_index)
    classes = where(counts, target.to(torch.int32), 0)
    weights = where(counts, 1.0 if weight is None else _take(weight, 0, classes), 0.0)
    picked = reshape(gather(x, axis, unsqueeze(classes, axis)), target.shape)
    losses = where(counts, -picked if weight is None else -picked * weights, 0.0)
    if _REDUCTIONS[reduction] == "none":
        return losses.to(x.dtype)
    total = reduce("add", losses, range(losses.rank), False)
    if _REDUCTIONS[reduction] == "mean":
        total = total / reduce("add", weights, range(losses.rank), False)
    return total.to(x.dtype)


@rule("cross_entropy_loss")
def cross_entropy(
    x: Value,
    target: Value,
    weight: Value | None = None,
    reduction: int = 1,
    ignore_index: Size = -100,
    label_smoothing: float = 0.0,
) -> Any:
    if target.dtype.is_floating_point or hint(label_smoothing):
        return NotImplemented
    return nll_loss(log_softmax(x, min(1, x.rank - 1)), target, weight, reduction, ignore_index)


@rule("one_hot")
def one_hot(x: Value, num_classes: Size = -1) -> Value:
    if num_classes < 0:
        raise UnsupportedError("one_hot", "without `num_classes` its shape depends on the data")
    return apply("eq", _followed_by(x.to(torch.int32), 1), iota([num_classes], Index("axis", 0))).to(torch.int64)
