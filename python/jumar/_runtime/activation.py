"""Supplies `tilelang`, `triton`, `torch_npu` and the `npu` device to this process."""

import atexit
import dataclasses
import importlib
import os
import sys
import warnings
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from jumar._runtime.notebook import join_ipython
from jumar._runtime.options import Hazards, Via
from jumar._runtime.report import begin_report, write_report
from jumar._runtime.session import current_session

_DROP_INS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_dropin")
_PACKAGES = ("tilelang", "triton", "torch_npu", "tvm")


class _WithoutTriton(SourceFileLoader):
    """PyTorch's compiler would take Jumar's `triton` for the real one, and reach into its internals."""

    def exec_module(self, module: ModuleType) -> None:
        modules: dict[str, Any] = sys.modules
        hidden, modules["triton"] = modules.get("triton"), None
        try:
            super().exec_module(module)
        finally:
            del modules["triton"]
            modules.update({"triton": hidden} if hidden else {})


class _DropInFinder:
    """Comes before `sys.path`, so it wins over an installed package and over a checkout beside the script."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if name == "torch._inductor.runtime.triton_compat" and (spec := PathFinder.find_spec(name, path)):
            spec.loader = _WithoutTriton(name, str(spec.origin))
            return spec
        return PathFinder.find_spec(name, [_DROP_INS]) if name in _PACKAGES else None


def is_active() -> bool:
    return any(finder is _DropInFinder for finder in sys.meta_path)


def install() -> None:
    if is_active():
        return
    for name in _PACKAGES:
        if name in sys.modules:
            message = f"another `{name}` is already imported: call jumar.activate() before importing it"
            if name != "triton":
                raise RuntimeError(message)
            warnings.warn(message, stacklevel=3)  # PyTorch may have imported it, for a script that has no use for it
    # On a machine with the real torch_npu, importing torch would load it and take the backend's name.
    os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    from jumar import _torch

    _torch.install()
    importlib.import_module("torch.utils._triton").has_triton_package = lambda: False  # type: ignore[attr-defined]
    sys.meta_path.insert(0, _DropInFinder)
    join_ipython()


def activate(
    *,
    soc: str | None = None,
    hazards: Hazards | None = None,
    strict: bool | None = None,
    via: Via | None = None,
    threads: int | None = None,
    max_steps: int | None = None,
    timing_only: bool | None = None,
    ray: str | None = None,
    report: str | os.PathLike[str] | None = None,
) -> None:
    """Makes `import tilelang`, `triton` and `torch_npu`, and PyTorch's `npu` device work in this process.

    The options are those of `jumar run`. One that is left out keeps its value, so a script that calls `activate()`
    still obeys the command line. `report` is written when the process exits.
    """
    session = current_session()
    given = {"soc": soc, "hazards": hazards, "strict": strict, "via": via, "threads": threads, "max_steps": max_steps}
    given |= {"timing_only": timing_only, "ray": ray}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options = dataclasses.replace(session.options, **changes)
    install()
    session.configure(options)
    if report is not None:
        atexit.register(write_report, session, begin_report(session, report))
