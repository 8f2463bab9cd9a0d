"""Types, symbolic sizes, buffers and variables."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jumar._frontend.errors import bad_argument, caller, locate

from .buffers import Buffer, allocate
from .context import builder, current
from .names import SHARED, DType, Entry, Section, Sizes, as_size, as_sizes
from .values import DTYPE_BYTES, Expr, Index, Scalar, Symbol, Variable, cast, dtype_named, exceeds, node, product

_types = Section(SHARED, "Types and sizes")
_memory = Section(SHARED, "Memory")


@dataclass(frozen=True, eq=False)
class TensorType:
    shape: tuple[Index, ...]
    dtype: str


class _Tensor:
    described = "`T.Tensor` with no shape"

    def __call__(self, shape: object, dtype: object = "float32") -> TensorType:
        try:
            sizes = as_sizes(shape, "the shape of a tensor")
            if any(isinstance(size, int) and size < 0 for size in sizes):
                bad_argument(f"the shape {sizes} has a negative size", "use `T.symbolic` for a size that varies")
            return TensorType(tuple(sizes), dtype_named(dtype))
        except Exception as error:
            raise locate(error, caller()) from None

    def __getitem__(self, key: object) -> TensorType:
        has_dtype = isinstance(key, tuple) and len(key) == 2 and not isinstance(key[1], int | Expr)
        return self(*key) if isinstance(key, tuple) and has_dtype else self(key)


_types.function("Tensor", "Buffer", as_is=True, summary="`T.Tensor(shape, dtype)`: a parameter in GM.")(_Tensor())


class ScalarType(str):
    """`T.float32` and its kin: the name of a dtype, which also annotates parameters and converts values."""

    _unnamed = itertools.count()

    def __call__(self, value: object = None) -> Expr:
        if value is None:
            return Symbol(f"size{next(self._unnamed)}", str(self))
        return cast(float(value) if isinstance(value, str) else value, str(self))


_DTYPES = list(DTYPE_BYTES)
for _dtype in _DTYPES:
    _summary = f"A dtype, a parameter's type, and as `T.{_dtype}(x)` a conversion."
    SHARED.add(Entry(_dtype, ScalarType(_dtype), _summary, _types.title, as_is=True))


@_types.function("symbolic", "dynamic")
def symbolic(name: str, dtype: DType = "int32") -> Symbol:
    """A size that each launch takes from the first input that has it as a whole axis."""
    if "int" not in dtype:
        bad_argument(f"a symbolic size cannot be {dtype}", 'use "int32" or "int64"')
    return Symbol(name, dtype)


def on_chip(shape: Sizes, dtype: str, memory: str | None, is_fragment: bool = False) -> Buffer:
    build = current()
    name = build.name_hint or "buffer"
    if not all(isinstance(size, int) for size in shape):
        bad_argument(
            f"`{name}` has the shape {list(shape)}, which is known only at run time",
            "give an on-chip buffer its greatest size, as a constant, and use a slice of it",
        )
    if any(exceeds(1, size) for size in shape):
        bad_argument(f"`{name}` has the shape {list(shape)}, so it holds nothing", "make every size at least 1")
    if exceeds(product(shape), 2**31 - 1):
        bad_argument(f"`{name}` has the shape {list(shape)}, far more than a core holds", "work on a tile at a time")
    # In Developer mode every buffer is a plain tensor, whatever it was allocated as.
    return allocate(name, shape or [1], dtype, None if build.config.developer else memory, is_fragment)


def _allocator(name: str, memory: str) -> None:
    def alloc(shape: Sizes, dtype: DType) -> Buffer:
        return on_chip(shape, dtype, memory)

    _memory.function(name, summary=f"An uninitialised buffer in {memory}.")(alloc)


_allocator("alloc_ub", "UB")
for _name in ("L1", "L0A", "L0B", "L0C"):
    _allocator(f"alloc_{_name}", _name)


@_memory.function("alloc_shared")
def alloc_shared(shape: Sizes, dtype: DType, scope: str = "shared.dyn") -> Buffer:
    """An uninitialised buffer: in L1 if it feeds the cube, and otherwise in UB."""
    return on_chip(shape, dtype, None)


@_memory.function("alloc_fragment")
def alloc_fragment(shape: Sizes, dtype: DType, scope: str = "local.fragment") -> Buffer:
    """An uninitialised buffer in the memory that its uses call for, such as L0C for a product."""
    return on_chip(shape, dtype, None, is_fragment=True)


@_memory.function("alloc_var")
def alloc_var(dtype: DType, init: Any = None, scope: str = "local.var") -> Variable:
    """A scalar that assignments change. It starts at `init`, or 0."""
    start: Scalar = 0 if init is None or isinstance(init, str) else init
    return Variable(builder().let(current().name_hint or "var", node(start, dtype), mutable=True))


@_memory.function("view")
def view(src: Buffer, shape: Sizes | None = None, dtype: DType | None = None) -> Buffer:
    """The bytes of `src` under another shape or dtype."""
    shape, dtype = src.shape if shape is None else shape, dtype or src.dtype
    if src.memory != "GM" and not all(isinstance(size, int) for size in shape):
        bad_argument(f"the shape {list(shape)} is known only at run time", "give an on-chip view a constant shape")
    wanted, there = product(shape) * DTYPE_BYTES[dtype], product(src.shape) * src.itemsize
    if exceeds(wanted, there):
        bad_argument(
            f"{dtype} {list(shape)} takes {wanted} bytes, and `{src.name}` has {there}", "make the view no larger"
        )
    return src.view(shape, dtype)


@_memory.function("annotate_address")
def annotate_address(address_map: Mapping[Buffer, Any]) -> None:
    """Pins buffers: `{buffer: byte offset in its memory}`. They may overlap."""
    if not isinstance(address_map, Mapping):
        bad_argument("`T.annotate_address` takes a dict", "write it as `{buffer: byte offset}`", TypeError)
    for buffer, given in address_map.items():
        if not isinstance(buffer, Buffer) or buffer.memory == "GM":
            bad_argument(f"`{buffer}` is no on-chip buffer, so it has no address to set", "pin only allocated buffers")
        address = as_size(given, f"the address of `{buffer}`")
        if not isinstance(address, int) or not 0 <= address < 2**31:
            bad_argument(f"`{buffer}` cannot be at the address {address}", "give a constant byte offset in its memory")
        builder().pin(buffer.id, address)


@_memory.function("annotate_layout")
def annotate_layout(layout_map: Any) -> None:
    """Accepted; the compiler chooses layouts, and results do not depend on them."""


@_types.function("func_attr")
def func_attr(attrs: Any) -> None:
    """Accepted, and has no effect."""


@_types.function("meta_var")
def meta_var(value: Any) -> Any:
    """Gives `value`: Python objects need no wrapping."""
    return value


@_types.function("evaluate")
def evaluate(value: Any) -> None:
    """Adds an operation to the kernel at once, even from a plain function."""
    if hasattr(value, "emit"):
        value.emit()
