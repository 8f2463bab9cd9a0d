"""`tilelang.compile` and `tilelang.jit`."""

import functools
import inspect
import os
import types
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from jumar._runtime.diagnostics import error_at_caller
from jumar._runtime.kernel import JITKernel
from jumar._tilelang import PrimFunc

__tracebackhide__ = True

Indices = int | Sequence[int] | None


def _indices(value: Indices, name: str) -> list[int]:
    listed = [] if value is None else list(value) if isinstance(value, (Sequence, range)) else [value]
    if not all(isinstance(index, int) for index in listed):
        message = f"`{name}` must be an integer or a list of integers, not {value!r}"
        raise error_at_caller("bad-argument", message, "give the positions of parameters, such as [2] or [-1]")
    return listed


def compile(
    func: PrimFunc,
    out_idx: Indices = None,
    workspace_idx: Indices = None,
    execution_backend: object = None,
    target: str | None = None,
    target_host: object = None,
    platform: object = None,
    verbose: bool = False,
    pass_configs: Mapping[Any, Any] | None = None,
    compile_flags: object = None,
    debug_root_path: object = None,
) -> JITKernel:
    """The arguments that choose among the vendor's tools are accepted and have no effect; `--soc` picks the chip."""
    if not isinstance(func, PrimFunc):
        raise error_at_caller(
            "bad-argument",
            f"expected a kernel, but got {'None' if func is None else f'a `{type(func).__name__}`'}",
            "decorate the kernel with `@T.prim_func`, and return it from the function under `@tilelang.jit`",
        )
    outputs, workspaces = _indices(out_idx, "out_idx"), _indices(workspace_idx, "workspace_idx")
    return JITKernel(func, target, pass_configs or {}, outputs, workspaces)


def call_key(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Hashable | None:
    """What decides the kernel that a call gives, or None if the arguments cannot be remembered."""

    def frozen(value: Any) -> Any:
        if isinstance(value, dict):
            return dict, frozen(list(value.items()))
        # The type is part of the key because 1, 1.0 and True are equal but build different kernels.
        return type(value), tuple(map(frozen, value)) if isinstance(value, (list, tuple)) else value

    # The mode changes what the NPUIR dialect means, and scripts switch it between calls.
    key = frozen(args), frozen(sorted(kwargs.items())), os.environ.get("TILELANG_ASCEND_MODE")
    try:
        hash(key)
    except TypeError:
        return None
    return key


class KernelFactory:
    """A function that returns a kernel, and remembers it for those arguments."""

    def __init__(self, function: Callable[..., Any], make: Callable[..., JITKernel], target: str | None = None) -> None:
        functools.update_wrapper(self, function, updated=())
        self.__jit_impl__ = types.SimpleNamespace(target=target or "auto")  # where scripts look up their own target
        self._make = make
        self._kernels: dict[Hashable, JITKernel] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> JITKernel:
        key = call_key(args, kwargs)
        kernel = self._kernels.get(key) or self._make(*args, **kwargs)
        kernel.prepare()
        if key is not None:
            self._kernels[key] = kernel
        return kernel


def jit(func: Any = None, **options: Any) -> Any:
    """Decorates a function that returns a `prim_func`. The options are those of `compile`."""
    _, *known = inspect.signature(compile).parameters
    if unknown := [name for name in options if name not in known]:
        message = f"`tilelang.jit` has no option `{unknown[0]}`"
        raise error_at_caller("bad-argument", message, f"it has {', '.join(known)}")
    if func is None:
        return functools.partial(jit, **options)
    if isinstance(func, PrimFunc):
        return compile(func, **options)
    if not callable(func):
        return jit(out_idx=func, **options)
    return KernelFactory(func, lambda *args, **kwargs: compile(func(*args, **kwargs), **options), options.get("target"))
