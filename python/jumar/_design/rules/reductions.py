"""Reductions, scans and sorts, and the norms and softmaxes made of them."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

from jumar._core import Primitive
from jumar._design.errors import UnsupportedError
from jumar._design.rules.layout import flatten, unsqueeze
from jumar._design.rules.table import rule
from jumar._design.symbols import Size, is_fixed_at
from jumar._design.values import (
    SYMBOLS,
    Value,
    along,
    apply,
    count,
    move_axis,
    positions,
    real,
    reduce,
    require_equal,
    reshape,
    where,
    without,
)

Dims = int | Sequence[int] | None

_LONGEST_SORT = 4096  # what UB holds, with the records that sorting takes
_LAST_EXACT = 2**24  # positions are compared as float32


def _axes(x: Value, dim: Dims) -> list[int]:
    dims = dim if isinstance(dim, Sequence) else [] if dim is None else [dim]
    return sorted(map(x.axis, dims)) or list(range(x.rank))


def _accumulated(x: Value, dtype: torch.dtype | None) -> Value:
    return x.to(dtype or (None if x.dtype.is_floating_point else torch.int64))


def _fold(name: str, x: Value, dim: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None) -> Value:
    return reduce(name, _accumulated(x, dtype), _axes(x, dim), keepdim)


def _extreme(name: str, x: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    return reduce(name, x, _axes(x, dim), keepdim)


@rule("mean")
def mean(x: Value, dim: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None) -> Value:
    axes = _axes(x, dim)
    return apply("div", reduce("add", x.to(dtype), axes, keepdim), count([x.shape[k] for k in axes if x.rank]))


def _position_of(name: str, x: Value, dim: int | None = None, keepdim: bool = False) -> Value:
    if dim is None or not x.rank:
        return reshape(_position_of(name, flatten(x), 0), [1] * (x.rank * keepdim))
    axis = x.axis(dim)
    if not x.shape[axis] <= _LAST_EXACT:
        raise UnsupportedError(f"arg{name}", f"its axis may have at most {_LAST_EXACT:,} elements")
    is_extreme = apply("eq", x, reduce(name, x, [axis]))
    if x.dtype.is_floating_point:
        is_extreme = is_extreme | apply("ne", x, x)
    candidates = where(is_extreme, positions(x, axis).to(torch.float32), _LAST_EXACT)
    return reduce("min", candidates, [axis], keepdim).to(torch.int64)


def _with_position(name: str, x: Value, dim: int, keepdim: bool = False) -> tuple[Value, Value]:
    return _extreme(name, x, dim, keepdim), _position_of(name, x, dim, keepdim)


rule("sum")(functools.partial(_fold, "add"))
rule("prod")(functools.partial(_fold, "mul"))
rule("any")(lambda x, dim=None, keepdim=False: _extreme("max", x.to(torch.bool), dim, keepdim))
rule("all")(lambda x, dim=None, keepdim=False: _extreme("min", x.to(torch.bool), dim, keepdim))
for _name in ("max", "min"):
    rule(f"a{_name} {_name}.default")(functools.partial(_extreme, _name))
    rule(f"{_name}.dim")(functools.partial(_with_position, _name))
    rule(f"arg{_name}")(functools.partial(_position_of, _name))


def _moments(x: Value, axes: Sequence[int], correction: Any = 0) -> tuple[Value, Value, Value]:
    """The mean, the distances from it, and the variance."""
    centre = mean(x, axes, True)
    centred = x - centre
    return centre, centred, reduce("add", centred * centred, axes) / (count([x.shape[k] for k in axes]) - correction)


@rule("var_mean.correction")
def var_mean(x: Value, dim: Dims = None, *, correction: Any = None, keepdim: bool = False) -> tuple[Value, Value]:
    axes = _axes(x, dim)
    centre, _, variance = _moments(x, axes, 1 if correction is None else correction)
    return (variance, centre) if keepdim else (without(variance, axes), without(centre, axes))


rule("var.correction")(lambda *args, **kwargs: var_mean(*args, **kwargs)[0])
rule("std.correction")(lambda *args, **kwargs: apply("sqrt", var_mean(*args, **kwargs)[0]))
rule("var.dim")(
    lambda x, dim, unbiased=True, keepdim=False: var_mean(x, dim, correction=int(unbiased), keepdim=keepdim)[0]
)
rule("var.default")(lambda x, unbiased=True: var_mean(x, correction=int(unbiased))[0])


@rule("linalg_vector_norm")
def vector_norm(x: Value, ord: Any = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Value:
    x, axes, ord = x.to(dtype), _axes(x, dim), float(ord)
    if math.isinf(ord):
        return reduce("max" if ord > 0 else "min", apply("abs", x), axes, keepdim)
    if ord == 2:
        return apply("sqrt", reduce("add", x * x, axes, keepdim))
    if ord in (0, 1):
        return reduce("add", apply("abs", x) if ord else apply("ne", x, 0).to(x.dtype), axes, keepdim)
    return apply("pow", reduce("add", apply("pow", apply("abs", x), ord), axes, keepdim), 1 / ord)


@rule("cdist")
def cdist(a: Value, b: Value, p: Any = 2, compute_mode: int | None = None) -> Value:
    return vector_norm(unsqueeze(a, -2) - unsqueeze(b, -3), p, -1)


def _shifted(x: Value, dim: int, dtype: Any) -> tuple[Value, list[int]]:
    x, axes = x.to(dtype if isinstance(dtype, torch.dtype) else None), [x.axis(dim)]
    return x - reduce("max", x, axes), axes


@rule("softmax _softmax")
def softmax(x: Value, dim: int, dtype: Any = None) -> Value:
    shifted, axes = _shifted(x, dim, dtype)
    weights = apply("exp", shifted)
    return weights * (1 / reduce("add", weights, axes))


@rule("log_softmax _log_softmax")
def log_softmax(x: Value, dim: int, dtype: Any = None) -> Value:
    shifted, axes = _shifted(x, dim, dtype)
    return shifted - apply("log", reduce("add", apply("exp", shifted), axes))


@rule("logsumexp")
def logsumexp(x: Value, dim: Dims, keepdim: bool = False) -> Value:
    x, axes = real(x), _axes(x, dim)
    largest = reduce("max", x, axes)
    shift = where(apply("abs", largest) < math.inf, largest, 0)
    result = apply("log", reduce("add", apply("exp", x - shift), axes)) + shift
    return result if keepdim else without(result, axes)


def _affine(x: Value, weight: Value | None, bias: Value | None) -> Value:
    result = x if weight is None else x * weight
    return (result if bias is None else result + bias).to(x.dtype)


def _scaled_by_channel(centred: Value, variance: Value, weight: Value | None, bias: Value | None) -> Value:
    """The weight joins the scale first, since there are far fewer of those than elements."""
    return _affine(centred, (1 if weight is None else weight) / apply("sqrt", variance), bias)


def _per_channel(x: Value, *tensors: Value | None) -> list[Any]:
    return [tensor and reshape(tensor, [count(tensor.shape), *[1] * (x.rank - 2)]) for tensor in tensors]


def _last_axes(x: Value, shape: Sequence[Size]) -> range:
    for own, given in zip(x.shape[x.rank - len(shape) :], shape, strict=True):
        require_equal(own, given)
    return range(x.rank - len(shape), x.rank)


@rule("layer_norm", functions="layer_norm")
def layer_norm(
    input: Value, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-5, *_: Any
) -> Value:
    centred, variance = _moments(input, _last_axes(input, normalized_shape))[1:]
    return _affine(centred * (1 / apply("sqrt", variance + eps)), weight, bias)


@rule("rms_norm", functions="rms_norm")
def rms_norm(input: Value, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Value:
    squares = mean(input * input, _last_axes(input, normalized_shape), True)
    return _affine(input * (1 / apply("sqrt", squares + (torch.finfo().eps if eps is None else eps))), weight, None)


@rule("group_norm", functions="group_norm")
def group_norm(input: Value, num_groups: Size, weight: Any = None, bias: Any = None, eps: Any = 1e-5, *_: Any) -> Value:
    batch, channels, *space = input.shape
    grouped = reshape(input, [batch, num_groups, SYMBOLS.get().quotient(channels, num_groups, "group_size"), *space])
    centred, variance = _moments(grouped, range(2, grouped.rank))[1:]
    weight, bias = (tensor and reshape(tensor, [*grouped.shape[1:3], *[1] * len(space)]) for tensor in (weight, bias))
    return reshape(_scaled_by_channel(centred, variance + eps, weight, bias), input.shape)


def _normalised(x: Value, axes: Sequence[int], tensors: Sequence[Any], by_input: bool, eps: Any) -> Value:
    weight, bias, centre, variance = _per_channel(x, *tensors)
    centred, variance = _moments(x, axes)[1:] if by_input else ((x - centre).to(x.dtype), variance)
    return _scaled_by_channel(centred, variance + eps, weight, bias)


@rule(functions="batch_norm")
def batch_norm(
    input: Value,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Value:
    if training and running_mean is not None:
        raise UnsupportedError("batch_norm", "while training it updates its running statistics")
    return _normalised(input, [0, *range(2, input.rank)], (weight, bias, running_mean, running_var), training, eps)


@rule(functions="instance_norm")
def instance_norm(
    input: Value,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: bool = True,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Value:
    if use_input_stats and running_mean is not None:
        raise UnsupportedError("instance_norm", "while training it updates its running statistics")
    return _normalised(input, range(2, input.rank), (weight, bias, running_mean, running_var), use_input_stats, eps)


def _scan(name: str, x: Value, dim: int, *, dtype: torch.dtype | None = None) -> Value:
    x = _accumulated(x, dtype)
    return Value(Primitive.SCAN, x.shape, x.dtype, name, [x], axes=[x.axis(dim)]) if x.rank else x


def _running_extreme(name: str, x: Value, dim: int) -> tuple[Value, Value]:
    best = _scan(name, x, dim).to(x.dtype)
    return best, _scan("max", where(apply("eq", x, best), positions(x, x.axis(dim)), 0), dim)


rule("cummax")(functools.partial(_running_extreme, "max"))
rule("cummin")(functools.partial(_running_extreme, "min"))
rule("cumsum")(functools.partial(_scan, "add"))
rule("cumprod")(functools.partial(_scan, "mul"))


@rule("topk")
def topk(x: Value, k: Size, dim: int = -1, largest: bool = True, sorted: bool = True) -> tuple[Value, Value]:
    axis = x.axis(dim)
    if not x.dtype.is_floating_point or not x.shape[axis] <= _LONGEST_SORT:
        raise UnsupportedError("sort", f"it takes floats, and at most {_LONGEST_SORT:,} along its axis")
    if not is_fixed_at(k - x.shape[axis], 0) and not k <= x.shape[axis]:
        raise RuntimeError("k is greater than the axis is long")
    *lead, length = (lines := move_axis(x, axis, x.rank - 1).to(torch.float32)).shape
    rows = reshape(lines if largest else -lines, [count(lead), length])
    pairs = reshape(Value(Primitive.SORT, [count(lead), k * 2], torch.float32, args=[rows]), [*lead, k * 2])
    found = move_axis(along(pairs, x.rank - 1, k, lambda at: at * 2), x.rank - 1, axis)
    places = move_axis(along(pairs, x.rank - 1, k, lambda at: at * 2 + 1), x.rank - 1, axis)
    return (found if largest else -found).to(x.dtype), places.to(torch.int64)


@rule("sort")
def sort(x: Value, dim: int = -1, descending: bool = False, *, stable: bool | None = None) -> tuple[Value, Value]:
    return topk(x, x.shape[x.axis(dim)], dim, descending)
