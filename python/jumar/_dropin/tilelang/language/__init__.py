"""`tilelang.language`. Its names are bound when a kernel is compiled, in the dialect of that kernel's target."""

from typing import Any

from jumar._tilelang import names as _names

from . import ascend_tile as tile

__all__ = ["tile", *_names.all_names()]


def __getattr__(name: str) -> Any:
    return _names.attribute(name)


def __dir__() -> list[str]:
    return __all__
