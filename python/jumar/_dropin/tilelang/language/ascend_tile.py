"""`T.tile`."""

from typing import Any

from jumar._tilelang import names as _names

__all__ = _names.all_names("tile.")


def __getattr__(name: str) -> Any:
    return _names.attribute(f"tile.{name}")


def __dir__() -> list[str]:
    return __all__
