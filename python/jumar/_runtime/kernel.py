"""The object that `tilelang.compile` returns: a function of tensors."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch

from jumar import _core
from jumar._ascendc import NativeExecutable, emit_source
from jumar._progress import working
from jumar._runtime.arguments import Arguments, KernelParam
from jumar._runtime.diagnostics import at_caller, error_at_caller
from jumar._runtime.profiler import Profiler, TensorSupplyType
from jumar._runtime.session import Session, current_session, milliseconds_since

__tracebackhide__ = True


class KernelSource(Protocol):
    """What a front end makes of a function."""

    @property
    def warnings(self) -> Sequence[_core.Diagnostic]: ...

    def build(
        self,
        *,
        target: str | None,
        pass_configs: Mapping[Any, Any],
        out_idx: Sequence[int],
        workspace_idx: Sequence[int],
    ) -> _core.Kernel: ...


@dataclass(frozen=True)
class Compiled:
    """A kernel lowered for the chip and the options of one session."""

    session: Session
    launch_options: _core.LaunchOptions
    lowered: _core.Kernel
    executable: _core.Executable
    door: _core.Executable | NativeExecutable
    milliseconds: float


@dataclass
class Call:
    """A kernel with its arguments bound. `launch` may run on any thread, and touches nothing but the tensors."""

    compiled: Compiled
    arguments: Arguments
    binding: _core.Binding
    tensors: list[torch.Tensor]
    outputs: list[torch.Tensor]
    addresses: list[int]
    wall_ms: float = 0.0

    def launch(self, abandoned: Callable[[], bool] | None = None) -> _core.LaunchResult:
        options = self.compiled.launch_options
        started = time.perf_counter()
        launch = functools.partial(
            self.compiled.door.launch, self.binding, self.addresses, options.until(abandoned) if abandoned else options
        )
        result = self.compiled.session.carry_out(launch, self.compiled.lowered, self.binding, self.addresses)
        self.wall_ms = milliseconds_since(started)
        return result


class JITKernel:
    # Set by `autotune`. The times are estimates for the chip, in milliseconds.
    config: dict[str, Any] | None = None
    latency: float | None = None
    ref_latency: float | None = None

    def __init__(
        self,
        func: KernelSource,
        target: str | None,
        pass_configs: Mapping[Any, Any],
        out_idx: Sequence[int],
        workspace_idx: Sequence[int],
    ) -> None:
        started = time.perf_counter()
        with current_session().recording_errors():
            self._kernel = func.build(
                target=target, pass_configs=pass_configs, out_idx=out_idx, workspace_idx=workspace_idx
            )
        self._front_end_ms = milliseconds_since(started)
        self._warnings = list(func.warnings)
        self._name = self._kernel.name
        self._without_outputs_gives_none = self._kernel.dialect == "npuir"
        self._compiled: Compiled | None = None
        self.prim_func = func
        self.params = [KernelParam.of(param) for param in self._kernel.params]
        self.input_params = [param for param in self.params if param.role in ("input", "scalar")]
        self.out_idx = [index for index, param in enumerate(self.params) if param.role == "output"]
        self.prepare()

    def prepare(self) -> Compiled:
        """Compiles for the current session, unless that has been done."""
        session, compiled = current_session(), self._compiled
        if compiled is None or compiled.launch_options is not session.launch_options:
            with session.recording_errors():
                compiled = self._compiled = self._compile(session)
        return compiled

    def _compile(self, session: Session) -> Compiled:
        started = time.perf_counter()
        session.judge(self._warnings)
        lowered, diagnostics = session.lower(self._kernel)
        session.judge(diagnostics)
        executable = _core.Executable(lowered)
        door = NativeExecutable(lowered) if session.options.via == "ascendc" else executable
        milliseconds = round(self._front_end_ms + milliseconds_since(started), 3)
        return Compiled(session, session.launch_options, lowered, executable, door, milliseconds)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        compiled = self.prepare()
        with compiled.session.calling():
            call = self.bind(compiled, args, kwargs)
            with working(f"running {self._name}"):
                result = call.launch()
            return self.finish(call, result)

    def bind(self, compiled: Compiled, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        if kwargs:
            raise error_at_caller(
                "bad-argument",
                f"kernel `{self._name}` takes no keyword arguments, but was given `{next(iter(kwargs))}`",
                f"pass them by position: ({', '.join(param.name for param in self.input_params)})",
            )
        with torch._C.DisableTorchFunction():
            arguments = Arguments(args)
            try:
                binding = compiled.executable.bind(arguments.described)
            except _core.DiagnosticError as error:
                raise _core.DiagnosticError(at_caller(error.args[0])) from None
            if faults := binding.diagnostics + arguments.faults:
                compiled.session.judge([at_caller(fault) for fault in faults])
            tensors, outputs = arguments.complete(binding)
            return Call(compiled, arguments, binding, tensors, outputs, [tensor.data_ptr() for tensor in tensors])

    def finish(self, call: Call, result: _core.LaunchResult) -> Any:
        """Hands the launch to its session, and gives what a call of the kernel returns."""
        with torch._C.DisableTorchFunction():
            call.arguments.write_back()
        call.compiled.session.launched(
            self._name, call.binding.blocks, result, compile_ms=call.compiled.milliseconds, wall_ms=call.wall_ms
        )
        if len(call.outputs) == 1:
            return call.outputs[0]
        return None if not call.outputs and self._without_outputs_gives_none else call.outputs

    def get_kernel_source(self) -> str:
        return emit_source(self.prepare().lowered)

    def get_profiler(self, tensor_supply_type: TensorSupplyType = TensorSupplyType.Auto) -> Profiler:
        return Profiler(self, tensor_supply_type)

    def get_tuner_result(self) -> dict[str, Any]:
        return {"latency": self.latency, "config": self.config, "ref_latency": self.ref_latency}

    def __repr__(self) -> str:
        return f"<kernel {self._name}({', '.join(param.name for param in self.input_params)})>"
