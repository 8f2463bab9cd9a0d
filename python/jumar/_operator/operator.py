"""An operator's folder, built and called."""

import time
from pathlib import Path
from typing import Any

import torch

from jumar import _core
from jumar._ascendc.native import workers
from jumar._operator import glue, outputs
from jumar._operator.call import Call, bind, usage
from jumar._operator.definition import Definition
from jumar._operator.host import Host, Tiling
from jumar._operator.kernel import Kernel
from jumar._operator.memory import Memory
from jumar._operator.project import Project
from jumar._progress import working
from jumar._runtime.diagnostics import reworded
from jumar._runtime.session import Session, current_session, milliseconds_since

__tracebackhide__ = True


class Operator:
    def __init__(self, folder: Path, origin: Path | None = None, host: Host | None = None) -> None:
        """Builds the host code, unless `host` is that already. `origin` is the folder that this one is a copy of."""
        self.project = Project(folder, origin)
        self._loaded: dict[str, tuple[Host, Kernel]] = {}
        with current_session().recording_errors():
            self._load(current_session().chip, host)

    def _load(self, chip: _core.Chip, host: Host | None = None) -> tuple[Host, Kernel]:
        if chip.name not in self._loaded:
            host = host or Host(self.project, chip)
            self._loaded[chip.name] = host, Kernel(self.project, host.definition)
        return self._loaded[chip.name]

    @property
    def host(self) -> Host:
        """For the current session's chip."""
        return self._load(current_session().chip)[0]

    @property
    def definition(self) -> Definition:
        return self.host.definition

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any = None) -> list[Any]:
        """For each output a tensor, a list of them, or None."""
        session = current_session()
        with session.calling(), torch._C.DisableTorchFunction():
            call = self.bind(args, kwargs, out)
            self._launch(call, session)
        return [
            group if parameter.kind == "list" else group[0] if group else None
            for parameter, group in zip(call.definition.outputs, call.outputs, strict=True)
        ]

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Call:
        """With the dtypes and shapes of its outputs."""
        with torch._C.DisableTorchFunction():
            call = bind(self.definition, args, kwargs)
            if out is None:
                outputs.infer(call, self.host)
            else:
                outputs.take(call, out)
        return call

    def _launch(self, call: Call, session: Session) -> None:
        host, kernel = self._load(session.chip)
        memory = Memory(call)
        sizes = [tensor.numel() for group in call.outputs for tensor in group]
        if sizes and not any(sizes) and not call.definition.launches_when_empty:
            return
        tiling = host.tile(call, kernel.declaration.cores.cube)
        variant = memory.variant(tiling, len(kernel.declaration.parameters))
        _check_parameters(kernel.declaration, call.definition, variant)
        built = kernel.build(variant)
        auto_sync = kernel.has_auto_sync and not session.options.strict
        compiled = _core.CompiledKernel(kernel.declaration.loc, built.libraries, built.vectors, auto_sync)

        started = time.perf_counter()
        arguments = memory.arguments(tiling, for_matmul=kernel.registers_matmul and built.vectors > 0)
        with working(f"running {kernel.declaration.name}"):
            result = compiled.launch(workers(), tiling.blocks, arguments, session.launch_options)
        wall_ms = milliseconds_since(started)
        result.diagnostics = [_with_workspace_note(found, tiling) for found in result.diagnostics]
        session.launched(kernel.declaration.name, tiling.blocks, result, compile_ms=built.milliseconds, wall_ms=wall_ms)
        memory.finish()


class OperatorFunction:
    """What `jumar.load_op` returns: an operator that can only be called."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator

    def __call__(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        results = self._operator.run(args, kwargs, out)
        return results[0] if len(results) == 1 else results

    def __repr__(self) -> str:
        return f"<operator {usage(self._operator.definition)}>"


def _check_parameters(kernel: _core.KernelDeclaration, definition: Definition, variant: glue.Variant) -> None:
    if len(kernel.parameters) != len(variant.slots) + 2:
        names = [parameter.name for parameter in (*definition.inputs, *definition.outputs)]
        names += ["shapes"] * any(parameter.is_shaped_by_kernel for parameter in definition.outputs)
        raise _core.DiagnosticError(
            _core.Diagnostic(
                "invalid-kernel",
                f"`{kernel.name}` has {len(kernel.parameters)} parameters, and its OpDef calls for {len(names) + 2}",
                [_core.Label(kernel.loc), _core.Label(definition.loc, "defined here")],
                help=f"declare it with ({', '.join(names)}, workspace, tiling)",
            )
        )


def _with_workspace_note(found: _core.Diagnostic, tiling: Tiling) -> _core.Diagnostic:
    if found.code != "out-of-bounds" or "`workspace`" not in str(found):
        return found
    note = (
        f"the tiling asked for a workspace of {tiling.workspace_bytes:,} bytes, and the first "
        f"{glue.SYSTEM_WORKSPACE_BYTES:,} of any are the system's: see GetLibApiWorkSpaceSize"
    )
    return reworded(found, notes=[*found.notes, note])
