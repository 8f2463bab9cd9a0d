"""The version that a stored file carries. docs/formats.md lists them."""

from collections.abc import Mapping
from typing import Any

from jumar._input.errors import InputError


def refuse_newer(record: Mapping[str, Any], known: int, name: str) -> None:
    """A record with no `format` is of the first."""
    found = record.get("format", 1)
    if type(found) is int and found > known:
        raise InputError(f"{name} is in format {found}, and this Jumar reads up to {known}: upgrade Jumar")
