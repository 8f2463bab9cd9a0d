"""From the Python values of a call to the memory of a launch. Torch functions are disabled throughout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy
import torch

from jumar import _core
from jumar._runtime.diagnostics import error_at_caller
from jumar._runtime.dtypes import dtype_name, torch_dtype
from jumar._torch import is_on_npu, place_on_npu

__tracebackhide__ = True


@dataclass(frozen=True)
class KernelParam:
    name: str
    role: str
    dtype: torch.dtype
    shape: list[int | str]  # a symbolic extent is its text

    @classmethod
    def of(cls, param: _core.Param) -> "KernelParam":
        return cls(param.name, param.role, torch_dtype(param.dtype), param.shape)

    def is_scalar(self) -> bool:
        return self.role == "scalar"


def _allocate(wanted: _core.LaunchTensor) -> torch.Tensor:
    """Zeroed, so that even a faulty kernel gives the same values on every run. The device still counts it undefined."""
    dtype = torch_dtype(wanted.dtype)
    try:
        if wanted.role == "output" or not wanted.bytes:
            return torch.zeros(wanted.shape, dtype=dtype, device="cpu")
        # NumPy's zeros are untouched pages, so a vast workspace costs only the part that is used.
        return torch.from_numpy(numpy.zeros(wanted.bytes, numpy.uint8))
    except (MemoryError, RuntimeError):  # PyTorch's allocator raises the second
        raise error_at_caller(
            "capacity",
            f"the {wanted.role} of shape {list(wanted.shape)} takes {wanted.bytes:,} bytes, too many for the host",
            "check its shape, or run a smaller problem",
        ) from None


class Arguments:
    def __init__(self, values: Sequence[Any]) -> None:
        self.described: list[Any] = []  # as `Executable.bind` takes them
        self.faults: list[_core.Diagnostic] = []
        self._given: list[torch.Tensor] = []
        self._dense: list[torch.Tensor] = []
        for position, value in enumerate(values, 1):
            if isinstance(value, torch.Tensor):
                self._take_tensor(position, value)
            elif value is None:
                self.described.append(None)
                self._given.append(torch.empty(0))
                self._dense.append(self._given[-1])
            elif isinstance(value, numpy.generic):
                self.described.append(value.item())
            else:
                # Only its type is reported, and a pair must not pass for the description of a tensor.
                self.described.append(() if isinstance(value, tuple) else [] if isinstance(value, list) else value)

    def _take_tensor(self, position: int, tensor: torch.Tensor) -> None:
        if not tensor.is_cpu or tensor.layout is not torch.strided or tensor.is_nested:
            raise error_at_caller(
                "bad-argument",
                f"argument {position} is a {'sparse or nested' if tensor.is_cpu else tensor.device.type} tensor",
                "pass a dense tensor on `npu` or `cpu`",
            )
        self.described.append((dtype_name(tensor.dtype), tensor.shape))
        self._given.append(tensor)
        if not tensor.is_contiguous():
            message = (
                f"argument {position} is not contiguous: shape {list(tensor.shape)}, strides {list(tensor.stride())}"
            )
            note = "a kernel is given only the address, so on a card it would use the wrong elements"
            self.faults.append(_core.Diagnostic("bad-argument", message, [], [note], "pass `tensor.contiguous()`"))
            tensor = tensor.detach().contiguous()
        self._dense.append(tensor)

    def complete(self, binding: _core.Binding) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """All the tensors of the launch, in order, and those of them that the call returns."""
        wanted = binding.tensors
        if len(wanted) == len(self._dense) and not binding.diagnostics:
            return self._dense, []
        inputs = iter(self._dense)
        tensors = [next(inputs) if tensor.role == "input" else _allocate(tensor) for tensor in wanted]
        outputs = [tensor for tensor, role in zip(tensors, wanted, strict=True) if role.role == "output"]
        if not self._given or any(map(is_on_npu, self._given)):
            for output in outputs:
                place_on_npu(output)
        return tensors, outputs

    def write_back(self) -> None:
        """When a run goes on past a non-contiguous argument, the kernel has worked on a copy of it."""
        if self.faults:
            for given, dense in zip(self._given, self._dense, strict=True):
                if given is not dense and math.prod(given.stride()) != 0:
                    given.data.copy_(dense)
