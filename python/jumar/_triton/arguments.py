"""What a launch's arguments decide about the kernel that is compiled for it."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy
import torch

from jumar._frontend.errors import fail_at_caller
from jumar._runtime.dtypes import dtype_name
from jumar._torch import is_on_npu

from . import dtypes
from .values import number, tensor, trace


@dataclass(frozen=True)
class Parameter:
    name: str
    is_constexpr: bool
    dtype: dtypes.dtype | None  # of a scalar, if it is annotated
    specialises: bool  # a value of 1 is compiled in

    @classmethod
    def of(cls, parameter: inspect.Parameter, specialises: bool) -> Parameter:
        note = parameter.annotation
        text = note.rpartition(".")[2] if isinstance(note, str) else ""
        dtype = note if type(note) is dtypes.dtype else dtypes.DTYPES.get(text)
        return cls(parameter.name, note is dtypes.constexpr or text == "constexpr", dtype, specialises)


@dataclass(frozen=True)
class Slot:
    """A tensor or a number that is passed at run time, unless the kernel turns out to need it as a constant."""

    index: int
    name: str
    dtype: str
    is_pointer: bool = False
    has_offset: bool = False
    is_one: bool = False


def _mapped(value: Any, change: Callable[[Any, str], Any], name: str) -> Any:
    if not isinstance(value, tuple):
        return change(value, name)
    return getattr(value, "_make", tuple)([_mapped(it, change, f"{name}_{at}") for at, it in enumerate(value)])


def _identity(value: Any) -> Any:
    """Tells apart what Python holds equal, such as 1, 1.0 and True."""
    if isinstance(value, list | tuple):
        return tuple(map(_identity, value))
    if isinstance(value, float):
        return value.hex()
    return (type(value), value if isinstance(value, Hashable) else repr(value))


class Arguments:
    """Torch functions must be disabled while one is made."""

    def __init__(self, parameters: list[Parameter], values: Mapping[str, Any]) -> None:
        self.slots: list[Slot] = []
        self.values: list[Any] = []  # of the slots
        self.named: dict[str, Any] = {}  # with slots in place of their values
        for position, parameter in enumerate(parameters):
            self._parameter, self._position = parameter, position
            value = values[parameter.name]
            self.named[parameter.name] = value if parameter.is_constexpr else _mapped(value, self._take, parameter.name)
        self.key = tuple(map(_identity, self.named.values()))

    def _take(self, value: Any, name: str) -> Any:
        index = len(self.slots)
        if isinstance(value, numpy.generic):
            value = value.item()
        if isinstance(value, torch.Tensor):
            slot = Slot(index, name, dtype_name(value.dtype), True, value.storage_offset() != 0)
            self._check(value)
        elif isinstance(value, int | float):
            slot = Slot(index, name, self._dtype_of(value).long_name)
            if type(value) is not bool and isinstance(value, int) and value == 1 and self._parameter.specialises:
                slot = Slot(index, name, slot.dtype, is_one=True)
        elif value is None or isinstance(value, str | dtypes.dtype) or callable(value):
            return value
        else:
            message = f"`{name}` is a {type(value).__name__}, which a kernel cannot take"
            fail_at_caller("bad-argument", message, "pass a tensor, a number, None or a tuple of them", TypeError)
        self.slots.append(slot)
        self.values.append(value)
        return slot

    def _dtype_of(self, value: float) -> dtypes.dtype:
        if self._parameter.dtype:
            return self._parameter.dtype
        if isinstance(value, float | bool):
            return dtypes.float32 if isinstance(value, float) else dtypes.int1
        return dtypes.int32 if -(2**31) <= value < 2**31 else dtypes.int64 if value < 2**63 else dtypes.uint64

    def _check(self, value: torch.Tensor) -> None:
        if value.layout is not torch.strided or (value.numel() and not is_on_npu(value)):
            message = f"Pointer argument (at {self._position}) cannot be accessed from Triton (cpu tensor?)"
            help = f"pass `{self._parameter.name}` as a dense tensor on the device: `.npu()` moves it there"
            fail_at_caller("bad-argument", message, help, ValueError)

    def without_tensors(self) -> Arguments:
        """For a compiled kernel to keep."""
        kept = copy.copy(self)
        kept.values = [None if slot.is_pointer else value for slot, value in zip(self.slots, self.values, strict=True)]
        return kept

    def constants(self, lessons: frozenset[int]) -> Hashable:
        return tuple(self.values[index] for index in sorted(lessons) if not self.slots[index].is_pointer)

    @staticmethod
    def _is_constant(slot: Slot, lessons: frozenset[int]) -> bool:
        return not slot.is_pointer and (slot.is_one or slot.index in lessons)

    def declare(self, lessons: frozenset[int]) -> dict[str, Any]:
        """Adds the parameters to the kernel that is being read, and gives the function's arguments."""

        def declared(slot: Any, name: str) -> Any:
            if not isinstance(slot, Slot):
                return dtypes.constexpr(slot)
            dtype = dtypes.on_chip(slot.dtype)
            if slot.is_pointer:
                return tensor(trace().add_pointer(slot.index, name, dtype, slot.has_offset, slot.index in lessons))
            if self._is_constant(slot, lessons):
                return tensor(number(self.values[slot.index], dtypes.BY_LONG_NAME[dtype]))
            return tensor(trace().add_scalar(slot.index, name, dtype))

        return {name: _mapped(value, declared, name) for name, value in self.named.items()}

    def passed(self, lessons: frozenset[int]) -> list[Any]:
        """The values of those parameters. A pointer reaches all of its tensor's storage, as it does on a card."""
        passed: list[Any] = []
        for slot, value in zip(self.slots, self.values, strict=True):
            if slot.is_pointer:
                passed.append(value.detach().as_strided([value.untyped_storage().nbytes() // value.itemsize], [1], 0))
                passed += [value.storage_offset()] * slot.has_offset
            elif not self._is_constant(slot, lessons):
                passed.append(value)
        return passed
