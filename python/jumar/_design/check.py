"""Runs a design and its model on the same cases."""

import contextlib
import importlib
import linecache
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from jumar import _core
from jumar._design.task import WRAPPER, Task
from jumar._design.wrapper import Report, check_wrapper
from jumar._input.errors import InputError
from jumar._input.text import read_text
from jumar._progress import counting
from jumar._verify.cases import Case, describe_all
from jumar._verify.compare import Comparison, Tolerance, compare, flatten
from jumar._verify.model import ModelFile
from jumar._verify.outcome import Outcome, WatchingSession, spoils_result

_LOOSEST = 1e-2  # upstream's tolerance for every float
_QUANTISED = Tolerance(1.5, 0)
_NARROW = (torch.float16, torch.bfloat16)


def wrapper_report(folder: Path) -> Report:
    def kernels(module: str) -> str | None:
        path = folder / "design" / "tile_level" / f"{module}.py"
        return read_text(path) if path.is_file() else None

    return check_wrapper(read_text(folder / WRAPPER), kernels)


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Every task calls its package `design`."""

    def forget() -> None:
        for name in [name for name in sys.modules if name.partition(".")[0] == "design"]:
            del sys.modules[name]

    forget()
    importlib.invalidate_caches()
    linecache.clearcache()
    kept = sys.path[:], sys.dont_write_bytecode
    sys.path.insert(0, str(folder.absolute()))
    sys.dont_write_bytecode = True
    # A folder without `__init__.py` would lose to any other `design` on the path, however late it comes.
    sys.modules["design"] = package = types.ModuleType("design")
    package.__path__ = [str(folder.absolute() / "design")]
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = kept
        forget()


def outcomes(task: Task, folder: Path, session: WatchingSession) -> Iterator[Outcome]:
    """Of the design in `folder`. `session` must be the current one."""
    with _importing_from(folder):
        new = ModelFile(folder / WRAPPER, "ModelNew")
        for case in counting("checking cases", task.cases()):
            yield _outcome(task.model, new, case, session)


def _tolerance(want: torch.Tensor) -> Tolerance:
    if want.dtype is torch.int8:
        return _QUANTISED
    if want.dtype is not torch.bfloat16 or not want.numel():
        return Tolerance()
    atol, rtol = Tolerance().for_values(want.dtype, float(want.nan_to_num(0, 0, 0).abs().max()))
    return Tolerance(min(atol, _LOOSEST), min(rtol, _LOOSEST))


def _reference(model: ModelFile, case: Case, values: Any, remarks: list[str]) -> Any:
    try:
        return model.run(values, case.place)
    except InputError as error:
        narrow = next((v.dtype for _, v in values if isinstance(v, torch.Tensor) and v.dtype in _NARROW), None)
        if narrow is None or "not implemented for" not in str(error):
            raise
    remarks.append("PyTorch lacks the 16-bit form on the CPU, so the reference is computed in float32 and rounded")
    wide = tree_map_only(torch.Tensor, lambda x: x.float() if x.dtype in _NARROW else x, case.values())
    return tree_map_only(
        torch.Tensor, lambda x: x.to(narrow) if x.dtype is torch.float32 else x, model.run(wide, case.place)
    )


def _outcome(model: ModelFile, new: ModelFile, case: Case, session: WatchingSession) -> Outcome:
    values = case.values()
    outcome = Outcome(case, describe_all(model.named(values)))
    on_npu = tree_map_only(torch.Tensor, lambda x: x.to("npu", copy=True), values)
    try:
        wanted = dict(flatten("out", _reference(model, case, values, outcome.remarks)))
    except TypeError as error:
        raise InputError(f"{model.path}: {error}") from None

    launched, session.heard = len(session.launches), []
    try:
        built, args, kwargs = model.prepared(on_npu, case.place, new)
        with torch.no_grad():
            placed = built.to("npu") if isinstance(built, torch.nn.Module) else built
            got = dict(flatten("out", placed(*args, **kwargs)))
    except _core.DiagnosticError as error:
        outcome.fault = error.args[0]
        return outcome
    except Exception as error:
        outcome.comparisons = [Comparison("ModelNew", mismatch=f"raises {type(error).__name__}: {error}")]
        return outcome
    launches = session.launches[launched:]
    outcome.estimated_us = sum(launch.estimated_us or 0 for launch in launches)
    if got.keys() == wanted.keys():
        outcome.comparisons = [compare(name, got[name], want, _tolerance(want)) for name, want in wanted.items()]
    else:
        outcome.comparisons = [Comparison("ModelNew", mismatch=f"returns {list(got)}, and the model {list(wanted)}")]
    if len(launches) != 1 and any(want.numel() for want in wanted.values()):
        outcome.comparisons.append(Comparison("ModelNew", mismatch=f"launches {len(launches)} kernels, not one"))
    outcome.fault = next(filter(spoils_result, session.heard), None)
    return outcome
