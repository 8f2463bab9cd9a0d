"""Matrix products in a type that the host is fast at.

PyTorch's 16-bit and integer products on a CPU are up to a hundred times slower than float32. Accumulating in float32
and rounding once is also what the cube unit does.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from jumar._torch.placement import is_on_npu

_HALVES = (torch.float16, torch.bfloat16)
_INTEGERS = (torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64)
_SMALL_OPERAND = 4096  # elements; below it, scanning integers for their range costs more than it saves


def _spellings(names: str) -> set[Any]:
    owners = (torch, Tensor, torch.nn.functional, torch.linalg)
    return {getattr(owner, name) for name in names.split() for owner in owners if hasattr(owner, name)}


_PLAIN = _spellings("matmul __matmul__ __rmatmul__ mm bmm mv")
_IN_PLACE = _spellings("addmm_ addbmm_ baddbmm_ addmv_")
PRODUCTS = (
    _PLAIN
    | _IN_PLACE
    | _spellings("addmm addbmm baddbmm addmv einsum tensordot inner linear bilinear scaled_dot_product_attention")
    | _spellings("conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d")
)


def tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif type(value) in (list, tuple):
            yield from tensors_in(value)


def _convert(value: Any, narrow: torch.dtype, wide: torch.dtype) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_convert(item, narrow, wide) for item in value)
    return value.to(wide) if isinstance(value, Tensor) and value.dtype == narrow else value


def _exact_float_type(a: Tensor, b: Tensor) -> torch.dtype | None:
    """A float type that holds every partial sum of the integer product exactly."""
    if a.dtype != b.dtype or min(a.numel(), b.numel()) < _SMALL_OPERAND:
        return None
    bound = max(a.shape[-1], b.shape[-1])  # the depth is one of these, whichever operand is on the left
    for operand in (a, b):
        bound *= max(-int(operand.min()), int(operand.max()))
    return torch.float32 if bound <= 2**24 else torch.float64 if bound <= 2**53 else None


def _wide_type(func: Any, operands: list[Tensor]) -> torch.dtype | None:
    dtype = operands[0].dtype
    if dtype in _HALVES:
        # Operands of mixed types are left for PyTorch to refuse. An attention mask may have a type of its own.
        alike = operands[:3] if func is torch.nn.functional.scaled_dot_product_attention else operands
        return torch.float32 if all(operand.dtype == dtype for operand in alike) else None
    if dtype in _INTEGERS and func in _PLAIN and len(operands) == 2:
        return _exact_float_type(*operands)
    return None


def _mixes_floats_on_card(func: Any, args: tuple[Any, ...]) -> bool:
    floats = [arg for arg in args if isinstance(arg, Tensor) and arg.is_floating_point()]
    return func in _PLAIN and len(floats) == 2 and floats[0].dtype != floats[1].dtype and any(map(is_on_npu, floats))


def widened(func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`func(*args, **kwargs)` for one of `PRODUCTS`."""
    if not kwargs and _mixes_floats_on_card(func, args):
        # The CPU refuses this. The card computes in the type that holds both, and returns the first one's.
        common = torch.promote_types(args[0].dtype, args[1].dtype)
        return func(args[0].to(common), args[1].to(common)).to(args[0].dtype)
    inputs = {name: value for name, value in kwargs.items() if name not in ("out", "out_dtype")}
    operands = list(tensors_in((*args, *inputs.values())))
    wide = _wide_type(func, operands) if operands else None
    if wide is None:
        return func(*args, **kwargs)
    narrow = operands[0].dtype
    result = func(*_convert(args, narrow, wide), **{k: _convert(v, narrow, wide) for k, v in inputs.items()})
    if result is NotImplemented:
        return result
    if narrow in _INTEGERS:
        result = result.to(torch.int64)  # so that overflow wraps as it does in the integer product
    if func in _IN_PLACE:
        return args[0].copy_(result)
    result = result.to(kwargs.get("out_dtype") or narrow)
    out = kwargs.get("out")
    return result if out is None else out.resize_(result.shape).copy_(result)
