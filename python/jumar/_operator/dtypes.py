"""The graph engine's element types, in PyTorch and in a kernel."""

from typing import NamedTuple

import torch

from jumar._runtime.dtypes import dtype_name


class _Type(NamedTuple):
    dtype: torch.dtype
    in_kernel: str


_TYPES = {
    "DT_FLOAT": _Type(torch.float32, "float"),
    "DT_FLOAT16": _Type(torch.float16, "half"),
    "DT_BF16": _Type(torch.bfloat16, "bfloat16_t"),
    "DT_DOUBLE": _Type(torch.float64, "double"),
    "DT_BOOL": _Type(torch.bool, "bool"),
    "DT_INT8": _Type(torch.int8, "int8_t"),
    "DT_INT16": _Type(torch.int16, "int16_t"),
    "DT_INT32": _Type(torch.int32, "int32_t"),
    "DT_INT64": _Type(torch.int64, "int64_t"),
    "DT_UINT8": _Type(torch.uint8, "uint8_t"),
    "DT_UINT16": _Type(torch.uint16, "uint16_t"),
    "DT_UINT32": _Type(torch.uint32, "uint32_t"),
    "DT_UINT64": _Type(torch.uint64, "uint64_t"),
    "DT_COMPLEX32": _Type(torch.complex32, "complex32"),
    "DT_COMPLEX64": _Type(torch.complex64, "complex64"),
    "DT_COMPLEX128": _Type(torch.complex128, "complex128"),
}
_NAMES = {entry.dtype: name for name, entry in _TYPES.items()}


def type_of(dtype: torch.dtype) -> str:
    """Such as DT_FLOAT; PyTorch's own name for a dtype that no operator can take."""
    return _NAMES.get(dtype) or dtype_name(dtype)


def dtype_of(name: str) -> torch.dtype | None:
    return _TYPES[name].dtype if name in _TYPES else None


def kernel_type(name: str) -> str:
    return _TYPES[name].in_kernel if name in _TYPES else "void"


def shown(name: str) -> str:
    return dtype_name(_TYPES[name].dtype) if name in _TYPES else name.removeprefix("DT_").lower()
