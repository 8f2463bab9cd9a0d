"""Gives a model stand-ins for the parameters, buffers and settings that it reads."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from jumar._design.errors import UnsupportedError

_INTERNALS = frozenset(vars(torch.nn.Module())) - {"training"} | {"_compiled_call_impl"}

_Read = Callable[[Any, str], Any]


def _python_for(path: str, name: str) -> str:
    """`path` is a module's, as `named_modules` gives it."""
    modules = (f".{part}" if part.isidentifier() else f"._modules[{part!r}]" for part in path.split(".") if part)
    return "".join(["self", *modules, f".{name}" if name.isidentifier() else f"._parameters[{name!r}]"])


def _is_data(name: str, value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else ()
    return not (name.startswith("__") or name in _INTERNALS or callable(value) or any(map(callable, items)))


@contextlib.contextmanager
def watching_attributes(model: object, stand_in: Callable[[Any, str], Any]) -> Iterator[None]:
    """`stand_in` is called once for each attribute, with its value and the Python that reads it."""
    paths = {id(module): path for path, module in model.named_modules()} if isinstance(model, torch.nn.Module) else {}
    given: dict[str, Any] = {}

    def watched(read: _Read) -> _Read:
        def attribute(module: Any, name: str) -> Any:
            value = read(module, name)
            if id(module) not in paths or not _is_data(name, value):
                return value
            if (text := _python_for(paths[id(module)], name)) not in given:
                with torch._C.DisableTorchFunction():
                    given[text] = stand_in(value, text)
            return given[text]

        return attribute

    def refuse_assignment(module: Any, name: str, value: Any) -> None:
        if id(module) in paths:
            raise UnsupportedError(f"self.{name} = ...", "the model changes itself when it is called")
        assign(module, name, value)

    base: Any = torch.nn.Module
    missing, assign = base.__getattr__, base.__setattr__
    base.__getattribute__, base.__getattr__ = watched(object.__getattribute__), watched(missing)
    base.__setattr__ = refuse_assignment
    try:
        yield
    finally:
        del base.__getattribute__
        base.__getattr__, base.__setattr__ = missing, assign
