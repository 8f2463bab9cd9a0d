"""`tl.tensor` and block pointers: Python's handles on the values of the kernel that is being read."""

from __future__ import annotations

import contextvars
import dataclasses
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

from jumar import _core
from jumar._frontend.budget import Budget
from jumar._frontend.errors import bad_argument, caller, fail, fail_at_caller, unsupported

from . import dtypes


@dataclasses.dataclass
class Reading:
    """One reading of a kernel's source."""

    trace: _core.TritonTrace
    extents: set[int] = dataclasses.field(default_factory=set)  # of the blocks that it asked for
    constants: list[tuple[dict[str, Any], str, Any]] = dataclasses.field(default_factory=list)  # globals that it used
    budget: Budget = dataclasses.field(default_factory=Budget)


READING: contextvars.ContextVar[Reading | None] = contextvars.ContextVar("reading", default=None)


def reading() -> Reading:
    if (current := READING.get()) is None:
        message = "this can be used only inside a kernel"
        fail_at_caller("unsupported-python", message, "call it from a `@triton.jit` function", RuntimeError)
    return current


def trace() -> _core.TritonTrace:
    return reading().trace


def trace_here() -> _core.TritonTrace:
    """For what hazards and profiles point at: the call itself, rather than its statement."""
    current = trace()
    current.loc = caller()
    return current


def is_number(value: object) -> bool:
    return isinstance(value, int | float | numpy.integer | numpy.floating | numpy.bool_)


def number(value: Any, dtype: dtypes.dtype | None = None, is_literal: bool = False) -> _core.TritonValue:
    if isinstance(value, float | numpy.floating):
        return _core.TritonValue.real(float(value), is_literal)
    dtype = dtype or (dtypes.int1 if isinstance(value, bool | numpy.bool_) else dtypes.integer_dtype(int(value)))
    return _core.TritonValue.integer(dtype.long_name, int(value) % 2**64, is_literal)


def handle(value: Any) -> _core.TritonValue:
    if isinstance(value, tensor):
        return value.handle
    if is_number(value):
        return number(value, is_literal=True)
    help = "an argument that is None can only be tested with `is None`" if value is None else "give a number or a block"
    bad_argument(f"{value!r:.60} is not a value that a kernel can compute with", help, TypeError)


def to_tensor(value: Any) -> tensor:
    """A number becomes an int32 or float32 scalar, and no longer adapts to its neighbour."""
    return value if isinstance(value, tensor) else tensor(number(value) if is_number(value) else handle(value))


def is_run_time(value: object) -> bool:
    """Whether `value` is a scalar or block of which not even the truth is known yet. One pointer is always true."""
    if not isinstance(value, tensor):
        return False
    return bool(value.shape) or (value.handle.number is None and not value.handle.is_pointer)


def fixed(value: Any, what: str) -> int:
    """An integer that has to be known when the kernel is compiled."""
    if is_run_time(value):
        bad_argument(f"{what} is known only at run time", "compute it from `tl.constexpr` parameters alone", TypeError)
    try:
        return operator.index(value)
    except TypeError:
        bad_argument(f"{what} must be an integer, not {value!r:.60}", "divide with `//`", TypeError)


def items_of(values: Any) -> list[Any]:
    """Of a sequence that may also be given as one item, or spread over the arguments."""
    items = list(values) if isinstance(values, list | tuple) else [values]
    return items_of(items[0]) if len(items) == 1 and isinstance(items[0], list | tuple) else items


def shape_of(extents: Any) -> list[int]:
    shape = [fixed(extent, "an extent of this block") for extent in items_of(extents)]
    reading().extents.update(shape)
    return shape


def axis_of(axis: Any, rank: int) -> int:
    index = fixed(axis, "the axis")
    if not -rank <= index < rank:
        bad_argument(f"a block of rank {rank} has no axis {index}", "count axes from 0, or from -1 for the last")
    return index % rank


def binary(operation: str, left: Any, right: Any) -> tensor:
    if isinstance(right, EitherPointer):
        return NotImplemented  # type: ignore[no-any-return]
    return tensor(trace().binary(operation, handle(left), handle(right)))


def unary(operation: str, value: Any) -> tensor:
    return tensor(trace().unary(operation, handle(value)))


def _operators(operation: str) -> tuple[Callable[[tensor, Any], tensor], Callable[[tensor, Any], tensor]]:
    return lambda self, other: binary(operation, self, other), lambda self, other: binary(operation, other, self)


# The functions of `triton.language` that are also methods.
METHODS: dict[str, Callable[..., Any]] = {}


class tensor:
    """A scalar, a block, or pointers."""

    __slots__ = ("handle", "shape")
    __array_ufunc__ = None  # NumPy's scalars leave their operators to this class

    def __init__(self, handle: _core.TritonValue) -> None:
        self.handle = handle
        self.shape = tuple(handle.shape)

    @property
    def dtype(self) -> dtypes.dtype:
        element = dtypes.BY_LONG_NAME[trace().dtype_of(self.handle)]
        return dtypes.pointer_type(element) if self.handle.is_pointer else element

    @property
    def type(self) -> dtypes.dtype:
        return dtypes.block_type(self.dtype, self.shape) if self.shape else self.dtype

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> tensor:
        return tensor(trace().permute(self.handle, list(reversed(range(len(self.shape))))))

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape) or ''}" if READING.get() else "tl.tensor"

    def __getattr__(self, name: str) -> Any:
        if name not in METHODS:
            fail("unknown-api", f"a block has no `{name}`", "see docs/triton.md for what it has", AttributeError)
        return lambda *args, **kwargs: METHODS[name](self, *args, **kwargs)

    def _known(self) -> Any:
        if is_run_time(self):
            unsupported(
                f"Python needs the value of this {self}, which is known only at run time",
                "use `if`, `tl.where` or `.to(dtype)`, or make what it comes from a `tl.constexpr`",
            )
        return self.handle.number

    def __bool__(self) -> bool:
        return bool(self._known()) or self.handle.is_pointer

    def __index__(self) -> int:
        return operator.index(self._known())

    def __int__(self) -> int:
        return int(self._known())

    def __float__(self) -> float:
        return float(self._known())

    def __iter__(self) -> Any:
        unsupported(f"a {self} cannot be unpacked or looped over", "take its elements with `get_element`")

    def __getitem__(self, key: Any) -> tensor:
        rest, shape = list(self.shape), []
        for part in key if isinstance(key, tuple) else (key,):
            if part is None:
                shape.append(1)
            elif isinstance(part, slice) and part.start is part.stop is part.step is None and (rest or not self.shape):
                shape.append(rest.pop(0) if rest else 1)
            else:
                unsupported(
                    f"a {self} can be indexed only by `None` and by one `:` for each axis",
                    "take a part with `extract_slice` or `get_element`",
                )
        return tensor(trace().reshape(self.handle, shape + rest))

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")
    __pow__, __rpow__ = _operators("pow")
    __lshift__, __rlshift__ = _operators("<<")
    __rshift__, __rrshift__ = _operators(">>")
    __and__, __rand__ = _operators("&")
    __or__, __ror__ = _operators("|")
    __xor__, __rxor__ = _operators("^")
    __lt__, __gt__ = _operators("<")
    __le__, __ge__ = _operators("<=")

    def __eq__(self, other: object) -> Any:
        return binary("==", self, other) if isinstance(other, tensor) or is_number(other) else False

    def __ne__(self, other: object) -> Any:
        return binary("!=", self, other) if isinstance(other, tensor) or is_number(other) else True

    def __neg__(self) -> tensor:
        return unary("neg", self)

    def __pos__(self) -> tensor:
        return self

    def __invert__(self) -> tensor:
        return unary("~", self)

    def __abs__(self) -> tensor:
        return unary("abs", self)


@dataclasses.dataclass(frozen=True)
class BlockPointer:
    """What `make_block_ptr` gives, and also a tensor descriptor, whose offsets come with each access."""

    base: tensor
    shape: tuple[Any, ...]
    strides: tuple[Any, ...]
    offsets: tuple[Any, ...]
    block_shape: tuple[int, ...]

    @property
    def dtype(self) -> dtypes.dtype:
        return self.base.dtype

    type = dtype

    def __getattr__(self, name: str) -> Any:
        target = {"advance": "advance", "load": "load_tensor_descriptor", "store": "store_tensor_descriptor"}.get(name)
        if target is None:
            raise AttributeError(f"a block pointer has no `{name}`")
        return lambda *args, **kwargs: METHODS[target](self, *args, **kwargs)


@dataclasses.dataclass(frozen=True)
class EitherPointer:
    """Pointers into one of two tensors, by a run-time scalar. Each access becomes a branch."""

    test: tensor
    first: Any
    second: Any

    def each(self, change: Callable[[Any], Any]) -> EitherPointer:
        return EitherPointer(self.test, change(self.first), change(self.second))

    def __getattr__(self, name: str) -> Any:
        if name not in ("dtype", "type", "shape"):
            raise AttributeError(f"a pointer into one of two tensors has no `{name}`")
        return getattr(self.first, name)

    def __add__(self, offsets: Any) -> EitherPointer:
        return self.each(lambda it: it + offsets)

    def __sub__(self, offsets: Any) -> EitherPointer:
        return self.each(lambda it: it - offsets)

    def __getitem__(self, key: Any) -> EitherPointer:
        return self.each(lambda it: it[key])

    __radd__ = __add__
