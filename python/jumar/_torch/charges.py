"""What PyTorch's own calls add to the device's clock.

A copy between the host and the card is always charged. Any other operation runs the vendor's kernels on a card, which
Jumar does not have, so it is charged the least that the chip could take: one launch, and its bytes and products at peak
rates. That is done only while something is being timed.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import DisableTorchFunction

from jumar import _core
from jumar._runtime.session import current_session
from jumar._torch.placement import is_on_npu, storage_of
from jumar._torch.widening import PRODUCTS, tensors_in

_TO_PYTHON = {Tensor.item, Tensor.tolist, Tensor.numpy, Tensor.__bool__, Tensor.__int__, Tensor.__float__}
_STORES = {Tensor.copy_, Tensor.__setitem__}
_CONVERSIONS = {Tensor.to, Tensor.cpu, Tensor.type_as, torch.tensor, torch.as_tensor, torch.asarray}
MAY_CROSS = _TO_PYTHON | _STORES | _CONVERSIONS

_PICKS = {"__getitem__", "index_select", "gather", "embedding", "take", "masked_select"}
_FILLS = {"zero_", "fill_", "uniform_", "normal_", "random_"}


def _bytes_of(tensor: Tensor) -> int:
    """Without what `expand` repeats."""
    if tensor.layout is not torch.strided:
        return 0
    return tensor.element_size() * math.prod(n for n, step in zip(tensor.shape, tensor.stride(), strict=True) if step)


def _crossing(func: Any, args: tuple[Any, ...], result: Any) -> tuple[bool, int] | None:
    """Whether a call of `MAY_CROSS` copied to the card or from it, and how many bytes."""
    if func in _TO_PYTHON:
        return (False, _bytes_of(args[0])) if is_on_npu(args[0]) else None
    target, source = (args[0], args[1 if func is Tensor.copy_ else -1]) if func in _STORES else (result, args[0])
    if not isinstance(target, Tensor) or (func in _STORES and not isinstance(source, Tensor)):
        return None
    from_npu = isinstance(source, Tensor) and is_on_npu(source)
    if is_on_npu(target) == from_npu:
        return None
    return not from_npu, _bytes_of(source if func is Tensor.__setitem__ else target)


def _einsum_terms(equation: str, operands: list[Tensor]) -> int:
    extents: dict[str, int] = {}
    for letters, operand in zip(equation.replace(" ", "").partition("->")[0].split(","), operands, strict=False):
        before, _, after = letters.partition("...")
        batch = operand.shape[len(before) : operand.dim() - len(after)]
        extents.update(zip(before, operand.shape, strict=False))
        extents.update(zip(reversed(after), reversed(operand.shape), strict=False))
        extents["..."] = max(extents.get("...", 1), math.prod(batch))
    return math.prod(extents.values())


def _multiplications(name: str, args: tuple[Any, ...], operands: list[Tensor], result: Tensor) -> int:
    """Of one of `PRODUCTS`; 0 where they are not easily counted."""
    if len(operands) < 2:
        return 0
    if name == "einsum":
        return _einsum_terms(args[0], operands) if len(operands) == 2 and isinstance(args[0], str) else 0
    if name == "scaled_dot_product_attention":
        return (operands[0].numel() + result.numel()) * operands[1].shape[-2]
    if name.startswith("conv"):
        return (operands[0] if "transpose" in name else result).numel() * math.prod(operands[1].shape[1:])
    left = operands[1] if name.startswith(("add", "badd", "__r")) else operands[0]
    return result.numel() * left.shape[-1] if left.dim() > 0 and name not in ("tensordot", "bilinear") else 0


def _charge_operation(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    name = getattr(func, "__name__", "")
    operands = list(tensors_in((*args, *(value for key, value in kwargs.items() if key != "out"))))
    results = list(tensors_in([result]))
    if func in _STORES:
        operands, results = operands[1:], (operands[:1] if func is Tensor.copy_ else operands[1:][-1:])
    elif not (name.endswith("_") and not name.endswith("__")) and not name.startswith("__i"):
        aliased = [storage_of(operand) for operand in operands]
        results = [tensor for tensor in results if all(storage_of(tensor) is not other for other in aliased)]
    if "empty" in name or name in ("__get__", "requires_grad_", "detach_") or not any(map(is_on_npu, results)):
        return
    written, read = sum(map(_bytes_of, results)), sum(map(_bytes_of, operands))
    if name in _PICKS:
        read = min(read, written)
    elif name in _FILLS or name.endswith("_like") or name.startswith("new_"):
        read = 0
    products = _multiplications(name.removeprefix("linalg_"), args, operands, results[0]) if func in PRODUCTS else 0
    session = current_session()
    width = operands[0].element_size() if operands else 0
    session.spend(_core.least_call_us(session.chip, read, written, products, width))


def charge(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    session = current_session()
    with DisableTorchFunction():
        if func in MAY_CROSS and len(args) > (func in _STORES) and (crossing := _crossing(func, args, result)):
            session.copied(*crossing)
        elif session.times_pytorch:
            _charge_operation(func, args, kwargs, result)


def call_as_one(operator: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """For a fused operator of the vendor's, which here is made of many calls."""
    with current_session().timing_pytorch(False):
        result = operator(*args, **kwargs)
    charge(operator, args, kwargs, result)
    return result
