"""`triton.jit`: a function that is compiled for each kind of launch, or written out where another calls it."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import torch

from jumar import _core
from jumar._frontend.errors import fail_at_caller, locate
from jumar._frontend.source import Definition
from jumar._runtime.kernel import Call, Compiled, JITKernel
from jumar._runtime.session import Session, current_session

from . import limits
from .arguments import Arguments, Parameter
from .evaluator import Evaluator
from .values import READING, Reading

__tracebackhide__ = True


@dataclasses.dataclass(frozen=True)
class _Setting:
    """What a kernel is compiled for, besides its arguments."""

    long_axes: tuple[bool, ...]
    blocks: int
    multi_buffer: bool


class _Specialisation:
    """A function read with one set of arguments: all that `JITKernel` needs of a `PrimFunc`."""

    warnings = ()

    def __init__(self, function: JITFunction, arguments: Arguments, setting: _Setting, lessons: frozenset[int]) -> None:
        self.function, self.arguments, self.setting, self.lessons = function, arguments, setting, lessons

    def build(self, **options: object) -> _core.Kernel:
        while learnt := self._read() - self.lessons:
            self.lessons |= learnt
        kernel = self.reading.trace.finish()
        self.slow_paths = self.reading.trace.slow_paths()
        return kernel

    def _read(self) -> set[int]:
        function, setting = self.function, self.setting
        source = function.definition.source
        loc = source.loc(source.tree)
        trace = _core.TritonTrace(function.__name__, loc, setting.long_axes, setting.blocks, setting.multi_buffer)
        self.reading = Reading(trace)
        token = READING.set(self.reading)
        try:
            Evaluator(function.fn, source, self.arguments.declare(self.lessons)).run()
        except _core.DiagnosticError as error:
            raise limits.CompilationError(locate(error, loc).args[0]) from None
        finally:
            READING.reset(token)
        return trace.lessons()

    def fits_with(self, sizes: dict[str, int]) -> bool:
        named = self.arguments.named
        self.arguments.named = named | sizes
        try:
            smaller = _Specialisation(self.function, self.arguments, self.setting, self.lessons)
            _core.compile(smaller.build(), current_session().chip)
        except _core.DiagnosticError:
            return False
        finally:
            self.arguments.named = named
        return True


class CompiledKernel(JITKernel):
    """What a launch returns."""

    def __init__(self, specialisation: _Specialisation) -> None:
        self.name = specialisation.function.__name__
        self.specialisation = specialisation
        super().__init__(specialisation, None, {}, (), ())

    @functools.cached_property
    def asm(self) -> dict[str, str]:
        """`ttir` is what the front end made, which here is Jumar's tile IR."""
        return {"ttir": self._kernel.text(), "ascendc": self.get_kernel_source()}

    def is_current(self) -> bool:
        """Whether the global numbers that were compiled in still have their values."""
        return all(names.get(name) is value for names, name, value in self.specialisation.reading.constants)

    def _compile(self, session: Session) -> Compiled:
        it = self.specialisation
        try:
            compiled = super()._compile(session)
        except _core.DiagnosticError as error:
            if error.args[0].code != "capacity":
                raise limits.CompilationError(error.args[0]) from None
            constants = {} if session.quiet else it.arguments.named  # nobody reads the advice for a trial
            raise limits.overflow(error.args[0], constants, it.reading.extents, it.fits_with) from None
        session.slow_paths.update({(path.loc.file, path.loc.line): path.text for path in it.slow_paths})
        return compiled

    def finish(self, call: Call, result: _core.LaunchResult) -> Any:
        if found := result.diagnostics:
            result.diagnostics = list(map(limits.with_triton_advice, found))
        return super().finish(call, result)


class KernelInterface:
    """`kernel[grid](...)`, for a jit function and for the decorators above it."""

    arg_names: list[str]

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> CompiledKernel | None:
        raise NotImplementedError

    def __getitem__(self, grid: Any) -> Callable[..., CompiledKernel | None]:
        return functools.partial(self.run, grid=grid)

    def warmup(self, *args: Any, grid: Any, **kwargs: Any) -> CompiledKernel | None:
        """Compiles without launching."""
        return self.run(*args, grid=grid, warmup=True, **kwargs)


class JITFunction(KernelInterface):
    __name__: str

    def __init__(self, fn: Any, do_not_specialize: Iterable[int | str] | None = None, **hints: Any) -> None:
        self.definition = Definition(fn)
        self.fn = self.definition.function
        functools.update_wrapper(self, fn)
        self.signature = inspect.signature(fn)
        self.arg_names = list(self.signature.parameters)
        plain = set(do_not_specialize or ())
        self._parameters = [
            Parameter.of(it, plain.isdisjoint((position, it.name)))
            for position, it in enumerate(self.signature.parameters.values())
        ]
        self._lessons: dict[Hashable, frozenset[int]] = {}
        self._kernels: dict[Hashable, CompiledKernel] = {}

    def __repr__(self) -> str:
        return f"JITFunction({self.__name__})"

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            help = f"it takes ({', '.join(self.arg_names)})"
            fail_at_caller("bad-argument", f"`{self.__name__}`: {error}", help, TypeError)
        bound.apply_defaults()
        return bound.arguments

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if READING.get() is None:
            message = f"`{self.__name__}` is a kernel, and only another kernel can call it"
            fail_at_caller("bad-argument", message, f"launch it as `{self.__name__}[grid](...)`", RuntimeError)
        return Evaluator(self.fn, self.definition.source, self._bind(args, kwargs)).run()

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> CompiledKernel | None:
        """A keyword that is no parameter is a launch option. Of those, only `multibuffer` changes anything."""
        session = current_session()
        with session.recording_errors():
            values = self._bind(args, {name: it for name, it in kwargs.items() if name in self.signature.parameters})
            sizes = limits.grid_of(grid(kwargs | values) if callable(grid) else grid)
            programs = math.prod(sizes)
            blocks = session.chip.vector_cores if programs > limits.MAX_PROGRAMS else 0
            setting = _Setting(tuple(size > 1 for size in sizes), blocks, bool(kwargs.get("multibuffer", True)))
            with torch._C.DisableTorchFunction():
                arguments = Arguments(self._parameters, values)
            if programs == 0:
                return None
            kernel = self._kernel_for(arguments, setting)
        if not warmup:
            with torch._C.DisableTorchFunction():
                passed = arguments.passed(kernel.specialisation.lessons)
            kernel(*(size for size in sizes if size > 1), *passed)
        return kernel

    def _kernel_for(self, arguments: Arguments, setting: _Setting) -> CompiledKernel:
        kind = arguments.key, setting
        lessons = self._lessons.get(kind, frozenset())
        kernel = self._kernels.get((kind, lessons, arguments.constants(lessons)))
        if kernel is None or not kernel.is_current():
            kernel = CompiledKernel(_Specialisation(self, arguments.without_tensors(), setting, lessons))
            lessons = self._lessons[kind] = kernel.specialisation.lessons
            self._kernels[kind, lessons, arguments.constants(lessons)] = kernel
        return kernel


def jit(fn: Any = None, **options: Any) -> Any:
    return functools.partial(JITFunction, **options) if fn is None else JITFunction(fn, **options)
