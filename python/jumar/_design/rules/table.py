from collections.abc import Callable
from typing import Any, TypeVar

Rule = Callable[..., Any]
_R = TypeVar("_R", bound=Rule)

OPERATORS: dict[str, Rule] = {}  # by ATen's name, with or without the overload; each has the schema's parameters
FUNCTIONS: dict[str, Rule] = {}  # by the name in Python, for calls whose numbers ATen would take as constants
VIEWS: set[str] = set()  # operators whose results share their first argument's memory


def rule(names: str = "", *, functions: str = "", views: bool = False) -> Callable[[_R], _R]:
    def register(function: _R) -> _R:
        OPERATORS.update(dict.fromkeys(names.split(), function))
        FUNCTIONS.update(dict.fromkeys(functions.split(), function))
        VIEWS.update(names.split() if views else ())
        return function

    return register
