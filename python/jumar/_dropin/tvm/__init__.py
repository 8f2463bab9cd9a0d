"""The few names of `tvm` that TileLang scripts import. Jumar does not contain TVM."""

from typing import Any

from jumar._core import DiagnosticError as TVMError
from jumar._runtime.dtypes import DataType

from . import tir

__all__ = ["DataType", "TVMError", "tir"]


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Jumar does not contain TVM, so there is no `tvm.{name}`")
