"""The global memory of one launch: the call's tensors, list descriptors, workspace and tiling data."""

from collections.abc import Iterator
from typing import Literal

import numpy
import torch

from jumar import _core
from jumar._operator import dtypes, glue
from jumar._operator.call import Call, Group
from jumar._operator.definition import Parameter
from jumar._operator.host import Tiling
from jumar._runtime.diagnostics import error_at_caller
from jumar._runtime.dtypes import dtype_name
from jumar._torch import is_on_npu, place_on_npu

__tracebackhide__ = True

Role = Literal["input", "output", "workspace"]

# For each output that the kernel shapes, it writes a rank and up to eight extents. High bits of the rank are flags.
_SHAPE_WORDS = 9
_RANK_MASK = 0xFF
# The device has no dtype for these, and needs only their size to name an element.
_STAND_INS = {torch.float64: "uint64", torch.complex64: "uint64", torch.complex32: "uint32"}


def _zeros(name: str, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """Zeroed, so that even a faulty kernel gives the same values on every run. The device still counts it undefined."""
    try:
        if dtype is torch.uint8:  # NumPy's zeros are untouched pages
            return torch.from_numpy(numpy.zeros(shape, numpy.uint8))
        return torch.zeros(shape, dtype=dtype, device="cpu")
    except (MemoryError, RuntimeError, ValueError):
        raise error_at_caller(
            "capacity",
            f"`{name}` of shape {list(shape)} is too large for the host",
            "check what the operator's host code computes for it, or run a smaller problem",
        ) from None


def descriptor_of(group: Group) -> list[int]:
    """The offset of the addresses; each tensor's rank, with the count above it, and its extents; the addresses."""
    words = []
    for tensor in group:
        words += [len(group) << 32 | tensor.dim(), *(tensor.shape or [0xFFFFFFFF])]
    words = words or [0, 0xFFFFFFFF]
    return [8 * (1 + len(words)), *words, *[0] * len(group)]


class Memory:
    def __init__(self, call: Call) -> None:
        """Allocates the outputs."""
        self._call = call
        self._held: list[torch.Tensor] = []
        self._copies: list[tuple[torch.Tensor, torch.Tensor]] = []  # of outputs that are not dense
        self._undefined: set[int] = set()
        given = [tensor for _, group in call.tensors() for tensor in group if not tensor.is_meta]
        self._is_on_npu = any(map(is_on_npu, given))
        for parameter, group in zip(call.definition.outputs, call.outputs, strict=True):
            group[:] = [self._output(parameter, tensor) for tensor in group]
        shaped = sum(parameter.is_shaped_by_kernel for parameter in call.definition.outputs)
        self._shapes = torch.zeros(shaped, _SHAPE_WORDS, dtype=torch.int64, device="cpu")

    def _output(self, parameter: Parameter, tensor: torch.Tensor) -> torch.Tensor:
        if tensor.is_meta:
            tensor = _zeros(parameter.name, tensor.shape, tensor.dtype)
            if self._is_on_npu:
                place_on_npu(tensor)
            if parameter.initial_value is None:
                self._undefined.add(id(tensor))
        if parameter.initial_value is not None and self._call.definition.input_under(parameter) is None:
            tensor.detach().fill_(parameter.initial_value)
        return tensor

    def variant(self, tiling: Tiling, parameter_count: int) -> glue.Variant:
        call = self._call
        types = tuple(
            (
                dtypes.type_of(group[0].dtype) if group else parameter.choices[call.signatures[0]].types[0],
                call.format_of(parameter),
            )
            for parameter, group in call.tensors()
        )
        slots = [slot for slot, _, _ in self._slots()] + ["tensor"] * bool(len(self._shapes))
        if len(slots) + 2 > parameter_count:  # a kernel may take a tensor that it changes in place just once
            slots = [slot for slot in slots if not isinstance(slot, int)]
        return glue.Variant(
            tiling.key,
            types,
            tuple(slots),
            tiling.template_arguments,
            tiling.kernel_type,
            tiling.struct,
            torch.are_deterministic_algorithms_enabled(),
        )

    def _slots(self) -> Iterator[tuple[glue.Slot | int, Parameter, Group]]:
        definition = self._call.definition
        for index, (parameter, group) in enumerate(self._call.tensors()):
            under = definition.input_under(parameter) if index >= len(definition.inputs) else None
            own: glue.Slot = "list" if parameter.kind == "list" else "tensor" if group else "null"
            yield own if under is None else under, parameter, group

    def arguments(self, tiling: Tiling, *, for_matmul: bool) -> list[_core.GmArgument]:
        """In the order that `glue.entry` takes them. Only Matmul needs the system's part of the workspace."""
        first, members = [], []
        for slot, parameter, group in self._slots():
            if slot == "tensor":
                first.append(self._of_call(parameter.name, parameter, group[0]))
            elif slot == "list":
                descriptor = torch.tensor(descriptor_of(group), dtype=torch.int64, device="cpu")
                first.append(self._argument(parameter.name, descriptor, "input"))
                members += [self._of_call(f"{parameter.name}[{i}]", parameter, t) for i, t in enumerate(group)]
        if len(self._shapes):
            first.append(self._argument("shapes", self._shapes, "input"))
        workspace = _zeros("workspace", (max(tiling.workspace_bytes - glue.SYSTEM_WORKSPACE_BYTES, 0),), torch.uint8)
        data = torch.from_numpy(numpy.frombuffer(tiling.data, numpy.uint8).copy())
        last = [self._argument("workspace", workspace, "workspace"), self._argument("tiling", data, "input")]
        if for_matmul:
            system = _zeros("system workspace", (glue.SYSTEM_WORKSPACE_BYTES,), torch.uint8)
            members.append(self._argument("system workspace", system, "workspace"))
        return first + last + members

    def _of_call(self, name: str, parameter: Parameter, tensor: torch.Tensor) -> _core.GmArgument:
        dense = tensor.detach().resolve_conj().resolve_neg().contiguous()
        if dense.data_ptr() != tensor.data_ptr() and any(tensor is t for group in self._call.outputs for t in group):
            self._copies.append((tensor, dense))
        is_whole_output = id(tensor) in self._undefined and not parameter.is_shaped_by_kernel
        return self._argument(name, dense, "output" if is_whole_output else "input")

    def _argument(self, name: str, tensor: torch.Tensor, role: Role) -> _core.GmArgument:
        self._held.append(tensor)
        dtype = _STAND_INS.get(tensor.dtype) or dtype_name(tensor.dtype)
        return _core.GmArgument(name, tensor.data_ptr(), tensor.nbytes, dtype, list(tensor.shape), role)

    def finish(self) -> None:
        """After the launch: fills outputs that were not dense, and cuts those that the kernel has shaped."""
        for given, dense in self._copies:
            given.detach().copy_(dense)
        shapes = iter(self._shapes.tolist())
        for parameter, group in zip(self._call.definition.outputs, self._call.outputs, strict=True):
            if parameter.is_shaped_by_kernel and (words := next(shapes)) and group:
                shape = torch.Size(words[1:][: words[0] & _RANK_MASK])
                if any(extent < 0 for extent in shape) or shape.numel() > group[0].numel():
                    message = f"the kernel gives `{parameter.name}` the shape {list(shape)}"
                    raise error_at_caller("out-of-bounds", f"{message}, but it has {group[0].numel():,} elements")
                group[0] = group[0].reshape(-1)[: shape.numel()].view(shape)
