"""Work across the elements of a block: products, reductions, scans and sorts."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from jumar._frontend.errors import bad_argument

from . import control, dtypes
from .core import arange, cast, option, part_of, permute, ravel, reshape, where, with_part
from .names import EXTENSION, LANGUAGE, function, method, offered
from .values import METHODS, axis_of, fixed, handle, shape_of, tensor, to_tensor, trace_here, unary

_Blocks = tuple[tensor, ...]


@function
def dot(
    input: tensor,
    other: tensor,
    acc: Any = None,
    input_precision: Any = None,
    allow_tf32: Any = None,
    max_num_imprecise_acc: Any = None,
    out_dtype: Any = dtypes.float32,
) -> tensor:
    option(input_precision, "input_precision", "ieee", "hf32", "tf32", "tf32x3")
    if input_precision is not None and allow_tf32 is not None:
        bad_argument("Only one of input_precision and allow_tf32 can be specified", "leave out `allow_tf32`")
    product = tensor(trace_here().dot(handle(input), handle(other), None if acc is None else handle(acc)))
    return cast(product, out_dtype) if input.dtype.name == "fp16" else product


def _finished(result: tensor, axes: list[int], keep_dims: bool) -> tensor:
    return result if keep_dims else reshape(result, [n for axis, n in enumerate(result.shape) if axis not in axes])


def _reduce(kind: str, input: Any, axis: Any, keep_dims: bool) -> tensor:
    rank = len(to_tensor(input).shape)
    axes = [*range(rank)] if axis is None else [axis_of(axis, rank)]
    return _finished(tensor(trace_here().reduce(f"reduce_{kind}", handle(input), axes)), axes, keep_dims)


def _positions(shape: tuple[int, ...], axis: int) -> tensor:
    return reshape(arange(0, shape[axis]), [n if index == axis else 1 for index, n in enumerate(shape)])


@method
def sum_(input: Any, axis: Any = None, keep_dims: bool = False, dtype: Any = None) -> tensor:
    return _reduce("sum", _widened(to_tensor(input), dtype), axis, keep_dims)


def _widened(input: tensor, dtype: Any) -> tensor:
    if dtype is None and input.dtype.is_int() and input.dtype.primitive_bitwidth < 32:
        dtype = dtypes.int32
    return input if dtype is None else cast(input, dtype)


def _extreme(kind: str) -> None:
    def with_index(input: tensor, axis: Any, keep_dims: bool) -> tuple[tensor, tensor]:
        """A tie always goes to the left, which is also allowed where that is not asked for."""
        if axis is None:
            best, index = with_index(ravel(input), 0, False)
            shape = [1] * len(input.shape) if keep_dims else []
            return reshape(best, shape), reshape(index, shape)
        axis = axis_of(axis, len(input.shape))
        best = _reduce(kind, input, axis, True)
        is_best = (input == best) | (input != input) if input.dtype.is_floating() else input == best
        # The vector unit reduces floats, and float32 holds any index of a block.
        places = where(is_best, cast(_positions(input.shape, axis), dtypes.float32), input.shape[axis])
        return _finished(best, [axis], keep_dims), cast(_reduce("min", places, axis, keep_dims), dtypes.int32)

    def extreme(
        input: Any,
        axis: Any = None,
        return_indices: bool = False,
        return_indices_tie_break_left: bool = True,
        keep_dims: bool = False,
        propagate_nan: Any = False,
    ) -> Any:
        if return_indices:
            return with_index(input, axis, keep_dims)
        best = _reduce(kind, input, axis, keep_dims)
        return cast(best, dtypes.float32) if best.dtype.is_floating() else best

    def place(input: tensor, axis: Any, tie_break_left: bool = True, keep_dims: bool = False) -> tensor:
        return with_index(input, axis, keep_dims)[1]

    for names in (LANGUAGE, METHODS):
        names.update({kind: extreme, f"arg{kind}": place})


_extreme("max")
_extreme("min")


@method
def softmax(x: tensor, dim: Any = None, keep_dims: bool = False, ieee_rounding: bool = False) -> tensor:
    axis = 0 if dim is None else dim
    powers = unary("exp", x - METHODS["max"](x, axis, keep_dims=True))
    return powers / sum_(powers, axis, True)


def _on_tuples(
    work: Callable[[_Blocks, Callable[[_Blocks, _Blocks], _Blocks]], _Blocks], input: Any, combine_fn: Any
) -> Any:
    """Reductions and scans take one block or a tuple of them."""
    if isinstance(input, tensor):
        return work((input,), lambda a, b: (cast(combine_fn(*a, *b), input.dtype),))[0]
    return work(tuple(input), lambda a, b: tuple(map(cast, combine_fn(*a, *b), [it.dtype for it in input])))


@method
def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: bool = False) -> Any:
    def by_halves(blocks: _Blocks, combine: Callable[[_Blocks, _Blocks], _Blocks]) -> _Blocks:
        rank = len(blocks[0].shape)
        index = 0 if axis is None else axis_of(axis, rank)
        blocks = tuple(map(ravel, blocks)) if axis is None else blocks
        odd_ones = []
        while (length := blocks[0].shape[index]) > 1:
            if length % 2:
                odd_ones.append(tuple(part_of(it, index, length - 1) for it in blocks))
            half = length // 2
            blocks = combine(*(tuple(part_of(it, index, start, half) for it in blocks) for start in (0, half)))
        blocks = functools.reduce(combine, reversed(odd_ones), blocks)
        if axis is None:
            return tuple(reshape(it, [1] * rank if keep_dims else []) for it in blocks)
        return tuple(_finished(it, [index], keep_dims) for it in blocks)

    return _on_tuples(by_halves, input, combine_fn)


@method
def xor_sum(input: tensor, axis: Any = None, keep_dims: bool = False) -> Any:
    return reduce(input, axis, operator.xor, keep_dims)


@method
def associative_scan(input: Any, axis: Any, combine_fn: Any, reverse: bool = False) -> Any:
    def in_order(blocks: _Blocks, combine: Callable[[_Blocks, _Blocks], _Blocks]) -> _Blocks:
        rank = len(blocks[0].shape)
        index = axis_of(axis, rank)
        length, step = blocks[0].shape[index], -1 if reverse else 1
        # With the axis outermost, each step works on whole rows.
        order = [index, *(other for other in range(rank) if other != index)]

        def advance(at: tensor, done: _Blocks) -> _Blocks:
            sums = combine(*(tuple(part_of(it, 0, place) for it in done) for place in (at - step, at)))
            return tuple(with_part(it, 0, at, part) for it, part in zip(done, sums, strict=True))

        places = control.Range(length - 2, -1, -1) if reverse else control.Range(1, length, 1)
        if length > 1:
            blocks = control.fold(places, tuple(permute(it, order) for it in blocks), advance)
            blocks = tuple(permute(it, [order.index(other) for other in range(rank)]) for it in blocks)
        return blocks

    return _on_tuples(in_order, input, combine_fn)


def _running(input: tensor, axis: Any, combine: Any, reverse: bool) -> tensor:
    """16-bit floats are accumulated in float32, and bfloat16 stays so."""
    wide = cast(input, dtypes.float32) if input.dtype.is_floating() else input
    result: tensor = associative_scan(wide, axis, combine, reverse)
    return cast(result, input.dtype) if input.dtype.name == "fp16" else result


@method
def cumsum(input: tensor, axis: Any = 0, reverse: bool = False, dtype: Any = None) -> tensor:
    return _running(_widened(input, dtype), axis, operator.add, reverse)


@method
def cumprod(input: tensor, axis: Any = 0, reverse: bool = False) -> tensor:
    return _running(input, axis, operator.mul, reverse)


@method
def histogram(input: tensor, num_bins: Any, mask: Any = None) -> tensor:
    [bins] = shape_of(fixed(num_bins, "`num_bins`"))
    return tensor(trace_here().histogram(handle(input), bins, None if mask is None else handle(mask)))


@offered(LANGUAGE, METHODS, EXTENSION)
def sort(x: tensor, dim: Any = None, descending: bool = False) -> tensor:
    return tensor(trace_here().sort(handle(x), axis_of(-1 if dim is None else dim, len(x.shape)), bool(descending)))


@method
def topk(x: tensor, k: Any, dim: Any = None) -> tensor:
    return part_of(sort(x, dim, True), axis_of(-1 if dim is None else dim, len(x.shape)), 0, fixed(k, "`k`"))
