"""TileLang's names for element types, and PyTorch's types for them."""

import functools

import torch

_ALIASES = {"int": "int32", "uint": "uint32", "e4m3_float8": "float8_e4m3fn", "e5m2_float8": "float8_e5m2"}


@functools.cache
def torch_dtype(name: str | torch.dtype) -> torch.dtype:
    dtype = name if isinstance(name, torch.dtype) else getattr(torch, _ALIASES.get(name, name), None)
    if not isinstance(dtype, torch.dtype):
        raise ValueError(f"there is no dtype named {name!r}")
    return dtype


@functools.cache
def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


class DataType(str):
    """A dtype's name that also knows its size, so it serves wherever the name does."""

    lanes = 1

    def __new__(cls, name: str | torch.dtype) -> "DataType":
        return super().__new__(cls, name if name in ("int4", "uint4") else dtype_name(torch_dtype(name)))

    @property
    def bits(self) -> int:
        return 4 if self in ("int4", "uint4") else 8 * self.itemsize()

    def itemsize(self) -> int:
        return torch_dtype(self).itemsize
