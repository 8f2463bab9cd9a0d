"""A PyTorch reference: a file with a class `Model`, and perhaps the functions that give its cases."""

import contextlib
import copy
import inspect
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from jumar._input.errors import InputError
from jumar._input.text import read_text
from jumar._runtime.activation import install
from jumar._verify.cases import Argument, Case, Values, read_cases

_CASE_FUNCTIONS = ("get_input_groups", "get_inputs")
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class ModelFile:
    """Whatever goes wrong in the user's code is an InputError, with its line."""

    def __init__(self, path: Path, class_name: str = "Model") -> None:
        self.path = path
        source = read_text(path)
        install()  # models import torch_npu, though they seldom use it
        self._module = types.ModuleType(f"_jumar_model_{id(self)}")
        self._module.__file__ = str(path.absolute())
        sys.modules[self._module.__name__] = self._module
        if (folder := str(path.absolute().parent)) not in sys.path:
            sys.path.append(folder)
        with self._blaming("cannot be loaded"):
            exec(compile(source, self._module.__file__, "exec", dont_inherit=True), vars(self._module))
        self._class: Any = getattr(self._module, class_name, None)
        if not inspect.isclass(self._class):
            raise InputError(f"{path} has no class `{class_name}`: define one whose `forward` computes the reference")

    @contextlib.contextmanager
    def _blaming(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == self._module.__file__]
            place = f"{self.path}:{lines[-1]}" if lines else self.path
            raise InputError(f"{place}: the model {what}: {type(error).__name__}: {error}") from None

    def _case_file(self) -> Path | None:
        names = (self.path.stem, self.path.absolute().parent.name)
        return next((beside for name in names if (beside := self.path.with_name(f"{name}.json")).is_file()), None)

    def has_cases(self) -> bool:
        return any(hasattr(self._module, name) for name in _CASE_FUNCTIONS) or self._case_file() is not None

    def cases(self) -> list[Case]:
        """From `get_input_groups` or `get_inputs`, else from a case file beside the model."""
        for name in _CASE_FUNCTIONS:
            if function := getattr(self._module, name, None):
                torch.manual_seed(0)
                with self._blaming(f"gives no cases in `{name}`"):
                    groups = [list(group) for group in (function() if name == "get_input_groups" else [function()])]
                if not groups:
                    raise InputError(f"{self.path}: `{name}` gives no cases")
                return [
                    Case(number, f"{self.path}: {name}", [Argument("", _copier(value)) for value in group])
                    for number, group in enumerate(groups, 1)
                ]
        if beside := self._case_file():
            return read_cases(beside)
        raise InputError(f"there are no cases: give `--cases`, or define `get_input_groups` in {self.path}")

    def named(self, values: Values) -> Values:
        """Values that a case gives by position alone get the names of `forward`'s parameters."""
        names = _names_of(self._forward())[: len(values)]
        if any(name for name, _ in values) or len(names) < len(values):
            return values
        return [(name, value) for name, (_, value) in zip(names, values, strict=True)]

    def _forward(self) -> Callable[..., Any]:
        return getattr(self._class, "forward", self._class.__call__)  # type: ignore[no-any-return]

    def run(self, values: Values, place: str) -> Any:
        model, args, kwargs = self.prepared(values, place)
        with self._blaming(f"fails on {place}"), torch.no_grad():
            return (model if callable(model) else model.forward)(*args, **kwargs)

    def prepared(
        self, values: Values, place: str, stand_in: "ModelFile | None" = None
    ) -> tuple[Any, list[Any], dict[str, Any]]:
        """The model, or `stand_in`'s, built after `torch.manual_seed(0)` and in eval mode; and what to call it with.

        Values go by name if `forward` has all the names, and else in order. Without `get_init_inputs`, the constructor
        gets those that it names.
        """
        builder = stand_in or self
        with builder._blaming(f"fails on {place}"), torch.no_grad():
            torch.manual_seed(0)
            forward_names = _names_of(self._forward())
            if initial := getattr(self._module, "get_init_inputs", None):
                model = builder._class(*initial())
            else:
                taken = {name: value for name, value in values if name in _names_of(self._class.__init__)}
                model = builder._class(**taken)
                values = [(name, value) for name, value in values if name in forward_names or name not in taken]
            if isinstance(model, torch.nn.Module):
                model.eval()
        first = max((i + 1 for i, (name, _) in enumerate(values) if name not in forward_names), default=0)
        if any(name in forward_names[:first] for name, _ in values[first:]):
            first = len(values)
        return model, [value for _, value in values[:first]], dict(values[first:])


def _copier(value: Any) -> Callable[[torch.Generator], Any]:
    return lambda _: copy.deepcopy(value)


def _names_of(method: Callable[..., Any]) -> list[str]:
    return [name for name, parameter in inspect.signature(method).parameters.items() if parameter.kind in _BY_NAME][1:]
