"""Copies of a call's arguments that a kernel cannot tell from the originals."""

import copy
from collections import defaultdict
from typing import Any

import torch

_WIDEST_ELEMENT = 16


def _extent(tensor: torch.Tensor) -> tuple[int, int]:
    """Its first byte in its storage, and the one after its last."""
    first = int(tensor.storage_offset())
    last = first + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return first * tensor.element_size(), (last + 1) * tensor.element_size()


def snapshot(arguments: dict[str, Any]) -> dict[str, Any]:
    """On the CPU. Tensors keep their strides, which other arguments may state, and share memory as they did."""
    copies: dict[str, Any] = {}
    sharing: defaultdict[Any, dict[str, torch.Tensor]] = defaultdict(dict)
    with torch._C.DisableTorchFunction():
        for name, value in arguments.items():
            if not isinstance(value, torch.Tensor):
                copies[name] = copy.deepcopy(value)
            elif value.numel():
                sharing[value.device, value.untyped_storage().data_ptr()][name] = value
            else:
                copies[name] = torch.empty(value.shape, dtype=value.dtype)
        for (device, _), tensors in sharing.items():
            extents = {name: _extent(tensor) for name, tensor in tensors.items()}
            begin = min(first for first, _ in extents.values()) // _WIDEST_ELEMENT * _WIDEST_ELEMENT
            end = max(last for _, last in extents.values())
            storage = next(iter(tensors.values())).untyped_storage()
            memory = torch.zeros(-((begin - end) // _WIDEST_ELEMENT) * _WIDEST_ELEMENT, dtype=torch.uint8)
            memory[: end - begin] = torch.empty(0, dtype=torch.uint8, device=device).set_(storage)[begin:end]
            # `torch.save` refuses one storage under two dtypes, so those get memory of their own.
            by_dtype = {tensor.dtype: memory for tensor in tensors.values()}
            by_dtype |= {dtype: memory.clone() for dtype in list(by_dtype)[1:]}
            for name, tensor in tensors.items():
                offset = (extents[name][0] - begin) // tensor.element_size()
                copies[name] = (
                    by_dtype[tensor.dtype].view(tensor.dtype).as_strided(tensor.shape, tensor.stride(), offset)
                )
    return {name: copies[name] for name in arguments}
