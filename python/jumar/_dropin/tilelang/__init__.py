"""Jumar's `tilelang`: the host side of TileLang-Ascend, for both of its dialects."""

import logging
from typing import Any

import tvm  # type: ignore[import-not-found]
from jumar._runtime.autotune import autotune
from jumar._runtime.dtypes import DataType
from jumar._runtime.jit import compile, jit
from jumar._runtime.kernel import JITKernel
from jumar._runtime.profiler import TensorSupplyType
from jumar._tilelang import PassConfigKey

from . import cache, carver, engine, intrinsics, language, math, profiler, testing, utils
from .cache import clear_cache, disable_cache, enable_cache
from .engine import lower
from .math import cdiv, next_power_of_2

__all__ = [
    "DataType",
    "JITKernel",
    "PassConfigKey",
    "TensorSupplyType",
    "autotune",
    "cache",
    "carver",
    "cdiv",
    "clear_cache",
    "compile",
    "disable_cache",
    "enable_cache",
    "engine",
    "intrinsics",
    "jit",
    "language",
    "lower",
    "math",
    "next_power_of_2",
    "profiler",
    "set_log_level",
    "testing",
    "tvm",
    "utils",
]


def set_log_level(level: str | int) -> None:
    logging.getLogger(__name__).setLevel(level.upper() if isinstance(level, str) else level)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Jumar's `tilelang` does not implement `{name}`")
