"""The names that the modules of `triton.language` offer."""

from collections.abc import Callable
from typing import Any, TypeVar

from .values import METHODS

_Function = TypeVar("_Function", bound=Callable[..., Any])

LANGUAGE: dict[str, Any] = {}
MATH: dict[str, Any] = {}
EXTENSION: dict[str, Any] = {}
LIBDEVICE: dict[str, Any] = {}


def offered(*modules: dict[str, Any], also: str = "") -> Callable[[_Function], _Function]:
    """Under the function's own name, less any last underscore, and under those in `also`."""

    def offer(function: _Function) -> _Function:
        for module in modules:
            module.update(dict.fromkeys([function.__name__.removesuffix("_"), *also.split()], function))
        return function

    return offer


function = offered(LANGUAGE)
method = offered(LANGUAGE, METHODS)
