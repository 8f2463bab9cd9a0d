"""Jumar's `triton`. Its modules only gather names, so they are made here rather than kept as files."""

import difflib
import operator
import sys
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from jumar._frontend.errors import fail
from jumar._runtime.profiler import do_bench
from jumar._runtime.session import current_session
from jumar._triton import core, decorators, dtypes, function, limits, values
from jumar._triton.decorators import Config, autotune, heuristics
from jumar._triton.function import JITFunction, KernelInterface, jit
from jumar._triton.limits import CompilationError
from jumar._triton.names import EXTENSION, LANGUAGE, LIBDEVICE, MATH
from jumar._triton.testing import Benchmark, perf_report

__all__ = ["CompilationError", "Config", "JITFunction", "KernelInterface", "autotune", "heuristics", "jit"]
__version__ = "3.5.0"

cdiv = core.cdiv


def constexpr_function(fn: Any) -> Any:
    """A kernel can call any Python function on its constants."""
    return fn


def next_power_of_2(n: int) -> int:
    return 1 << (operator.index(n) - 1).bit_length() if n > 0 else 0


def _lacks(module: str, name: str) -> NoReturn:
    message = f"Jumar's `{module}` has no `{name}`"
    if values.READING.get() is None:
        raise AttributeError(message)
    if name in LIBDEVICE:
        way_out = f"use `triton.language.extra.cann.libdevice.{name}`"
    elif nearest := difflib.get_close_matches(name, vars(sys.modules[module]), 1, cutoff=0.8):
        way_out = f"the nearest name is `{nearest[0]}`"
    else:
        way_out = "see docs/triton.md for what it has"
    fail("not-implemented", message, way_out, AttributeError)


def __getattr__(name: str) -> Any:
    _lacks(__name__, name)


def _module(path: str, /, **names: Any) -> None:
    module = sys.modules[f"{__name__}.{path}"] = ModuleType(f"{__name__}.{path}")
    vars(module).update(names, __path__=[], __getattr__=lambda name: _lacks(module.__name__, name))
    parent, _, last = module.__name__.rpartition(".")
    setattr(sys.modules[parent], last, module)


def _properties(device: object = None) -> dict[str, int]:
    chip = current_session().chip
    return {"num_aicore": chip.cube_cores, "num_vectorcore": chip.vector_cores}


_DRIVER = SimpleNamespace(
    utils=SimpleNamespace(get_device_properties=_properties),
    get_current_device=lambda: 0,
    get_current_stream=lambda device=None: 0,
    get_active_torch_device=lambda: sys.modules["torch"].device("npu"),
    get_current_target=lambda: SimpleNamespace(backend="npu", arch=f"Ascend{current_session().chip.name}", warp_size=0),
)
_TYPES = {name: getattr(dtypes, name) for name in ("dtype", "pointer_type", "block_type", "constexpr", "PropagateNan")}
_LANGUAGE = EXTENSION | LANGUAGE | dtypes.DTYPES | _TYPES | {"tensor": values.tensor}

_module("language", **_LANGUAGE)
_module("language.core", **_LANGUAGE)
_module("language.math", **MATH)
_module("language.extra")
_module("language.extra.libdevice", **LIBDEVICE)
for _vendor in ("cann", "ascend"):
    _module(f"language.extra.{_vendor}")
    _module(f"language.extra.{_vendor}.libdevice", **EXTENSION | LIBDEVICE)
    _module(f"language.extra.{_vendor}.extension", **EXTENSION)
_module("runtime", JITFunction=JITFunction, Autotuner=decorators.Autotuner, Heuristics=decorators.Heuristics)
_module("runtime.driver", active=_DRIVER)
_module("runtime.jit", JITFunction=JITFunction, KernelInterface=KernelInterface)
_module("runtime.autotuner", Autotuner=decorators.Autotuner, Heuristics=decorators.Heuristics, Config=Config)
_module("runtime.libentry", libentry=decorators.libentry)
_module("compiler", CompiledKernel=function.CompiledKernel, CompilationError=CompilationError)
_module("compiler.errors", CompilationError=CompilationError, MLIRCompilationError=limits.MLIRCompilationError)
_module("testing", do_bench=do_bench, Benchmark=Benchmark, perf_report=perf_report)
_module("tools")
_module("tools.get_ascend_devices", is_compile_on_910_95=False)
for _path in ("backends", "backends.ascend", "backends.ascend.runtime"):  # imported for their effects on a card
    _module(_path)
