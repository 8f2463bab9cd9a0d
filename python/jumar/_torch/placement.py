"""Where a tensor is said to live.

Every tensor is really a CPU tensor, so all of PyTorch works on it at full speed. The mark is on the storage, which
makes views, parameters and tensors saved for backward agree with their base at no cost.
"""

from typing import Any

import torch
from torch._C import DisableTorchFunction, _functorch

MARK = "_jumar_on_npu"
DEVICE_TYPES = {"npu"}  # `transfer_to_npu` adds to them


def storage_of(tensor: torch.Tensor) -> Any:
    """What carries the mark. Call it with torch functions disabled."""
    try:
        return tensor.untyped_storage()
    except (NotImplementedError, RuntimeError):  # sparse tensors and the wrappers of `torch.vmap` have no storage
        is_wrapper = _functorch.is_functorch_wrapped_tensor(tensor)
        return storage_of(_functorch.get_unwrapped(tensor)) if is_wrapper else tensor


def is_on_npu(tensor: torch.Tensor) -> bool:
    with DisableTorchFunction():
        return hasattr(storage_of(tensor), MARK)


def place_on_npu(tensor: torch.Tensor) -> torch.Tensor:
    """Marks `tensor` itself, and so everything that shares its memory."""
    with DisableTorchFunction():
        setattr(storage_of(tensor), MARK, True)
    return tensor


def names_npu(device: object) -> bool:
    """Whether a `device=` argument means the card. A bare index does, as it does on a machine with one."""
    if isinstance(device, torch.device):
        return device.type in DEVICE_TYPES
    if isinstance(device, str):
        return device.partition(":")[0] in DEVICE_TYPES
    return type(device) is int
