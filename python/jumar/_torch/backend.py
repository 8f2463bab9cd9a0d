"""Registers the `npu` device with PyTorch."""

import functools
import threading
from typing import Any

import torch
from torch.overrides import _get_current_function_mode_stack
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from jumar._torch import npu, operators
from jumar._torch.mode import NpuMode
from jumar._torch.placement import MARK, is_on_npu, names_npu, place_on_npu


def _tensor_to_npu(tensor: torch.Tensor, device: object = None, non_blocking: bool = False, **kwargs: Any) -> Any:
    return tensor.to("npu", **kwargs)


def _cover_new_threads(mode: NpuMode) -> None:
    """Modes belong to a thread, so each new one has to enter ours."""
    bootstrap = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def bootstrap_in_mode(thread: threading.Thread) -> None:
        torch._C._push_on_torch_function_stack(mode)
        try:
            bootstrap(thread)
        finally:
            while torch._C._len_torch_function_stack():
                torch._C._pop_torch_function_stack()

    threading.Thread._bootstrap_inner = bootstrap_in_mode  # type: ignore[attr-defined]


def _as_if_from_npu(gradient: Any) -> Any:
    """Unlike `.npu()`, this is not charged as a copy from the host: a card would have computed it."""
    is_unmarked = isinstance(gradient, torch.Tensor) and not is_on_npu(gradient)
    return place_on_npu(gradient.clone()) if is_unmarked else gradient


def _cover_backward(mode: NpuMode) -> None:
    """A mode is off inside the call it handles, but `backward()` calls back into the user's functions and hooks."""
    run_backward = torch.autograd._engine_run_backward  # type: ignore[attr-defined]
    node_type = torch.autograd.function.BackwardCFunction
    apply = node_type.apply
    running = threading.local()

    def run_backward_in_mode(roots: Any, *args: Any, **kwargs: Any) -> Any:
        outer = getattr(running, "on_npu", False)
        running.on_npu = any(isinstance(root, torch.Tensor) and is_on_npu(root) for root in roots)
        try:
            if mode in _get_current_function_mode_stack():  # type: ignore[no-untyped-call]
                return run_backward(roots, *args, **kwargs)
            with mode:
                return run_backward(roots, *args, **kwargs)
        finally:
            running.on_npu = outer

    def apply_to_placed_gradients(node: Any, *gradients: Any) -> Any:
        if getattr(running, "on_npu", False):
            gradients = tuple(map(_as_if_from_npu, gradients))
        return apply(node, *gradients)  # type: ignore[no-untyped-call]

    torch.autograd._engine_run_backward = run_backward_in_mode  # type: ignore[attr-defined,assignment]
    node_type.apply = apply_to_placed_gradients  # type: ignore[method-assign]


def _cover_generators() -> None:
    host_generator = torch.Generator

    class AnyGenerator(type(host_generator)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, host_generator)

    class Generator(host_generator, metaclass=AnyGenerator):  # type: ignore[misc,valid-type]
        def __new__(cls, device: Any = "cpu") -> Any:
            return host_generator("cpu" if names_npu(device) else device)

    torch.Generator = Generator  # type: ignore[misc]


def _cover_serialization() -> None:
    """Files name the device as a real card's do, so they can be carried either way."""

    def tag(storage: Any) -> str | None:
        return "npu:0" if hasattr(storage, MARK) else None

    def restore(storage: Any, location: str) -> Any:
        if not names_npu(location):
            return None
        setattr(storage, MARK, True)
        return storage

    torch.serialization.register_package(0, tag, restore)


@functools.cache
def install() -> None:
    _setup_privateuseone_for_python_backend("npu", backend_module=npu)
    torch.Tensor.npu = _tensor_to_npu  # type: ignore[attr-defined]
    torch.Tensor.is_npu = property(is_on_npu)  # type: ignore[attr-defined]
    torch.accelerator.synchronize = npu.synchronize
    mode = NpuMode()
    torch._C._push_on_torch_function_stack(mode)
    _cover_new_threads(mode)
    _cover_backward(mode)
    _cover_generators()
    _cover_serialization()
    for name, operator in operators.OPERATORS.items():
        setattr(torch.ops.npu, name, operator)
