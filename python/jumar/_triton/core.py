"""Making, converting and reshaping blocks; loops, hints and printing."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from jumar._frontend.errors import bad_argument, fail

from . import control, dtypes
from .names import EXTENSION, LANGUAGE, function, method, offered
from .values import (
    METHODS,
    axis_of,
    binary,
    fixed,
    handle,
    is_run_time,
    items_of,
    reading,
    shape_of,
    tensor,
    to_tensor,
    trace,
    trace_here,
    unary,
)

extension = offered(EXTENSION)


def option(value: Any, name: str, *choices: str) -> Any:
    if value not in (None, "", *choices):
        bad_argument(f"`{name}` cannot be {value!r}", f"give one of {', '.join(map(repr, choices))}")
    return value


# Programs and loops.


@function
def program_id(axis: Any) -> tensor:
    return tensor(trace().program_id(axis_of(axis, 3)))


@function
def num_programs(axis: Any) -> tensor:
    return tensor(trace().num_programs(axis_of(axis, 3)))


@function
@offered(EXTENSION, also="parallel")
def range_(
    arg1: Any, arg2: Any = None, step: Any = None, num_stages: Any = None, *_: Any, **hints: Any
) -> control.Range:
    start, stop = (0, arg1) if arg2 is None else (arg1, arg2)
    return control.Range(start, stop, 1 if step is None else step, fixed(num_stages or 0, "`num_stages`"))


@function
def static_range(arg1: Any, arg2: Any = None, step: Any = None) -> Iterable[int]:
    return iter(range_(arg1, arg2, step))


# New blocks.


@function
def arange(start: Any, end: Any) -> tensor:
    first, last = fixed(start, "the start of `arange`"), fixed(end, "the end of `arange`")
    reading().extents.add(last - first)
    return tensor(trace().arange(first, last))


@function
def full(shape: Any, value: Any, dtype: Any) -> tensor:
    return broadcast_to(cast(value, dtype), shape)


@function
def zeros(shape: Any, dtype: Any) -> tensor:
    return full(shape, 0, dtype)


@function
def zeros_like(input: tensor) -> tensor:
    return zeros(input.shape, input.dtype)


@offered(LANGUAGE, EXTENSION)
@offered(METHODS, also="to")
def cast(
    input: Any, dtype: Any, fp_downcast_rounding: Any = None, bitcast: bool = False, overflow_mode: Any = None
) -> tensor:
    value = handle(input)
    if isinstance(dtype, dtypes.dtype) and isinstance(dtype.scalar, dtypes.pointer_type) != value.is_pointer:
        message = "Jumar does not convert between pointers and integers"
        fail("not-implemented", message, "pass each tensor as an argument, and add offsets to it")
    name = dtypes.ir_name(dtype.scalar.element_ty if value.is_pointer else dtype)
    saturates = option(overflow_mode, "overflow_mode", "trunc", "saturate") == "saturate"
    truncates = option(fp_downcast_rounding, "fp_downcast_rounding", "rtne", "rtz") == "rtz"
    return tensor(trace().convert(value, name, bool(bitcast), saturates, truncates))


@function
def where(condition: Any, x: Any, y: Any) -> tensor:
    if control.point_apart(x, y) and not to_tensor(condition).shape:
        chosen: tensor = control.choose(condition, lambda: x, lambda: y)
        return chosen
    return tensor(trace().where(handle(condition), handle(x), handle(y)))


@offered(METHODS)
def logical_and(x: Any, y: Any) -> tensor:
    return binary("&&", x, y)


@offered(METHODS)
def logical_or(x: Any, y: Any) -> tensor:
    return binary("||", x, y)


@method
def cdiv(x: Any, div: Any) -> Any:
    if any(isinstance(it, tensor) and it.dtype.is_floating() for it in (x, div)):
        return unary("ceil", x / div)
    return (x + div - 1) // div


@function
def swizzle2d(i: Any, j: Any, size_i: Any, size_j: Any, size_g: Any) -> tuple[tensor, tensor]:
    """Walks a grid column by column within each band of `size_g` rows."""
    position, band = to_tensor(i * size_j + j), size_g * size_j
    first_row = position // band * size_g
    rows = binary("min", size_i - first_row, size_g)
    return first_row + position % band % rows, position % band // rows


# Shapes.


@method
def broadcast_to(input: Any, *shape: Any, **named: Any) -> tensor:
    return tensor(trace().broadcast(to_tensor(input).handle, shape_of(named.get("shape", shape))))


@function
def broadcast(input: Any, other: Any) -> tuple[tensor, tensor]:
    shape = trace().common_shape(handle(input).shape, handle(other).shape)
    return broadcast_to(input, shape), broadcast_to(other, shape)


@offered(LANGUAGE, METHODS, also="view")
def reshape(input: Any, *shape: Any, can_reorder: bool = False, **named: Any) -> tensor:
    return tensor(trace().reshape(to_tensor(input).handle, shape_of(named.get("shape", shape))))


@method
def ravel(x: tensor, can_reorder: bool = False) -> tensor:
    return reshape(x, x.numel)


@method
def expand_dims(input: Any, axis: Any) -> tensor:
    shape, axes = list(to_tensor(input).shape), items_of(axis)
    for index in sorted(axis_of(it, len(shape) + len(axes)) for it in axes):
        shape.insert(index, 1)
    return reshape(input, shape)


@offered(LANGUAGE, METHODS, also="trans")
def permute(input: tensor, *dims: Any, **named: Any) -> tensor:
    rank = len(input.shape)
    order = items_of(named.get("dims", dims)) or [*range(rank - 2), rank - 1, rank - 2]
    return tensor(trace().permute(input.handle, [axis_of(axis, rank) for axis in order]))


@extension
def extract_slice(ful: tensor, offsets: Any, sizes: Any, strides: Any) -> tensor:
    steps = [fixed(stride, "a stride of this slice") for stride in items_of(strides)]
    return tensor(trace().extract_slice(handle(ful), list(map(handle, items_of(offsets))), shape_of(sizes), steps))


@extension
def insert_slice(ful: tensor, sub: tensor, offsets: Any, sizes: Any, strides: Any) -> tensor:
    steps = [fixed(stride, "a stride of this slice") for stride in items_of(strides)]
    part = reshape(sub, sizes).handle
    return tensor(trace().insert_slice(handle(ful), part, list(map(handle, items_of(offsets))), steps))


@offered(EXTENSION, also="extract_element")
def get_element(src: tensor, indice: Any) -> tensor:
    ones = [1] * len(src.shape)
    return reshape(extract_slice(src, indice, ones, ones), ())


def _along(x: tensor, axis: int, start: Any, length: int, step: int) -> tuple[list[Any], list[int], list[int]]:
    offsets, sizes, strides = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
    offsets[axis], sizes[axis], strides[axis] = start, length, step
    return offsets, sizes, strides


def part_of(x: tensor, axis: int, start: Any, length: int = 1, step: int = 1) -> tensor:
    return extract_slice(x, *_along(x, axis, start, length, step))


def with_part(x: tensor, axis: int, start: Any, part: tensor, step: int = 1) -> tensor:
    return insert_slice(x, part, *_along(x, axis, start, part.shape[axis], step))


@offered(LANGUAGE, METHODS, EXTENSION)
def flip(x: tensor, dim: Any = None) -> tensor:
    axis = axis_of(-1 if dim is None else dim, len(x.shape))
    return part_of(x, axis, x.shape[axis] - 1, x.shape[axis], -1)


@function
def cat(input: tensor, other: tensor, can_reorder: bool = False) -> tensor:
    whole = zeros((input.shape[0] + other.shape[0], *input.shape[1:]), input.dtype)
    return with_part(with_part(whole, 0, 0, input), 0, input.shape[0], other)


@function
def interleave(a: Any, b: Any) -> tensor:
    a, b = (it if it.shape else it[None] for it in broadcast(a, b))
    whole = zeros((*a.shape[:-1], 2 * a.shape[-1]), a.dtype)
    return with_part(with_part(whole, -1, 0, a, 2), -1, 1, b, 2)


@function
def join(a: Any, b: Any) -> tensor:
    a, b = broadcast(a, b)
    return reshape(interleave(ravel(a), ravel(b)), (*a.shape, 2))


@method
def split(a: tensor) -> tuple[tensor, tensor]:
    if a.shape[-1:] != (2,):
        bad_argument(f"`split` needs a last axis of 2, and this is a {a}", "reshape it first")
    first, second = (reshape(part_of(ravel(a), 0, start, a.numel // 2, 2), a.shape[:-1]) for start in (0, 1))
    return first, second


@offered(LANGUAGE, METHODS, EXTENSION)
def gather(src: tensor, index: tensor, axis: Any) -> tensor:
    return tensor(trace_here().gather(handle(src), handle(index), axis_of(axis, len(src.shape))))


# Hints, which change nothing: the passes find out for themselves what these promise or ask for.


@offered(LANGUAGE, also="max_contiguous max_constancy")
def multiple_of(input: Any, values: Any) -> Any:
    return input


@offered(LANGUAGE, also="debug_barrier")
def assume(cond: Any = None) -> None:
    pass


@offered(EXTENSION, also="multibuffer")
def compile_hint(*args: Any, **kwargs: Any) -> None:
    pass


# Checks and printing.


@function
def static_assert(cond: Any, msg: str = "") -> None:
    if not cond:
        message = f"static assertion failed{': ' if msg else ''}{msg}"
        fail("invalid-kernel", message, "launch the kernel with constants that it takes", AssertionError)


@function
def static_print(*values: Any, **options: Any) -> None:
    print(*(it.handle.number if isinstance(it, tensor) and not is_run_time(it) else it for it in values), **options)


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "on")


@function
def device_print(prefix: str, *args: Any, hex: bool = False) -> None:
    """Unlike a card, prints without being asked to by the environment."""
    for value in args or (0,):
        trace_here().print(f"{prefix.rstrip(': ')}: ", to_tensor(value).handle, hex)


@function
def device_assert(cond: Any, msg: str = "", mask: Any = None) -> None:
    if not is_set("TRITON_DEBUG"):
        return
    failed = ~cast(cond, dtypes.int1) if mask is None else logical_and(~cast(cond, dtypes.int1), mask)
    count = METHODS["sum"](failed)
    control.choose(count > 0, lambda: device_print(f"assertion failed: {msg}; elements", count), lambda: None)
