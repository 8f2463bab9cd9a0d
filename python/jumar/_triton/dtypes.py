"""Triton's types, as objects that a kernel can compare and ask about."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any

from jumar import _core
from jumar._frontend.errors import fail


@dataclass(frozen=True, repr=False)
class dtype:
    name: str
    primitive_bitwidth: int = 64
    long_name: str = ""  # as PyTorch and the IR have it

    def __repr__(self) -> str:
        return self.name

    @property
    def scalar(self) -> dtype:
        return self

    @property
    def int_bitwidth(self) -> int:
        return self.primitive_bitwidth

    @property
    def itemsize(self) -> int:
        return max(self.primitive_bitwidth // 8, 1)

    def is_floating(self) -> bool:
        return "float" in self.long_name

    def is_standard_floating(self) -> bool:
        return self.is_floating() and not self.is_fp8()

    def is_fp8(self) -> bool:
        return self.name.startswith("fp8")

    def is_int_signed(self) -> bool:
        return self.long_name.startswith("int")

    def is_int_unsigned(self) -> bool:
        return self.long_name.startswith("uint") or self.is_bool()

    def is_int(self) -> bool:
        return self.is_int_signed() or self.is_int_unsigned()

    def is_bool(self) -> bool:
        return self.long_name == "bool"

    def is_ptr(self) -> bool:
        return False

    def is_block(self) -> bool:
        return False

    def get_int_min_value(self) -> int:
        return -(1 << (self.primitive_bitwidth - 1)) if self.is_int_signed() else 0

    def get_int_max_value(self) -> int:
        return self.get_int_min_value() + (1 << self.primitive_bitwidth) - 1

    def __getattr__(self, name: str) -> Any:
        """`is_fp16()`, `is_int32()` and so on."""
        if name.startswith("is_") and any(name == f"is_{it.name}" for it in DTYPES.values()):
            return lambda: name == f"is_{self.name}"
        hint = ": it is no pointer" if name == "element_ty" else ""
        raise AttributeError(f"the type {self.name} has no `{name}`{hint}")


class pointer_type(dtype):
    element_ty: dtype

    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        super().__init__(f"pointer<{element_ty}>")
        object.__setattr__(self, "element_ty", element_ty)

    def is_ptr(self) -> bool:
        return True


class block_type(dtype):
    element_ty: dtype
    shape: tuple[int, ...]

    def __init__(self, element_ty: dtype, shape: Any) -> None:
        super().__init__(f"<{list(shape)}, {element_ty}>")
        object.__setattr__(self, "element_ty", element_ty)
        object.__setattr__(self, "shape", tuple(shape))

    @property
    def scalar(self) -> dtype:
        return self.element_ty

    def is_block(self) -> bool:
        return True


# By their names in `triton.language`.
DTYPES: dict[str, dtype] = {
    "int1": dtype("int1", 1, "bool"),
    **{f"{u}int{bits}": dtype(f"{u}int{bits}", bits, f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": dtype(f"fp{bits}", bits, f"float{bits}") for bits in (16, 32, 64)},
    "bfloat16": dtype("bf16", 16, "bfloat16"),
    **{f"float8{it}": dtype(f"fp8{it}", 8, f"float8{it}") for it in ("e4nv", "e4b8", "e4b15", "e5", "e5b16")},
}
BY_LONG_NAME = {it.long_name: it for it in DTYPES.values()}
int1, int32, int64, uint32, uint64, float32 = (
    DTYPES[name] for name in ("int1", "int32", "int64", "uint32", "uint64", "float32")
)


def on_chip(long_name: str) -> str:
    if _core.canonical_dtype(long_name) is None:
        fail(
            "unsupported-dtype", f"the chip has no {long_name}", "use float32, float16, bfloat16 or integers", TypeError
        )
    return long_name


def ir_name(given: object) -> str:
    if not isinstance(given, dtype) or given.scalar.is_ptr():
        fail("bad-argument", f"{given!r} is not a dtype", "give one such as `tl.float32` or `x.dtype`", TypeError)
    return on_chip(given.scalar.long_name)


def integer_dtype(value: int) -> dtype:
    """That of a Python integer in a kernel."""
    for candidate in (int32, uint32, int64, uint64):
        if candidate.get_int_min_value() <= value <= candidate.get_int_max_value():
            return candidate
    fail("bad-argument", f"{value} does not fit in 64 bits", "write it as a float")


class PropagateNan(enum.Enum):
    NONE = 0
    ALL = 1


_CONSTANTS = {kind: type(kind.__name__, (kind,), {"value": property(kind)}) for kind in (int, float)}


class constexpr:
    """Marks a parameter or a name whose value is fixed when the kernel is compiled. Calling it gives that value."""

    def __new__(cls, value: Any) -> Any:
        return _CONSTANTS[type(value)](value) if type(value) in _CONSTANTS else value
