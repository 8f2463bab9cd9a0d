"""One run: its options, and the record of what was launched and found."""

import contextlib
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from jumar import _core
from jumar._runtime.diagnostics import caller_label, is_silenced, show
from jumar._runtime.options import Options

__tracebackhide__ = True  # pytest leaves these frames out


@dataclass(slots=True)
class Launch:
    kernel: str
    soc: str
    blocks: int
    estimated_us: float | None
    compile_ms: float
    wall_ms: float


def milliseconds_since(started: float) -> float:
    """From a reading of `time.perf_counter`, as a `Launch` has them."""
    return round((time.perf_counter() - started) * 1e3, 3)


@dataclass(slots=True)
class HostCopies:
    """Copies in one direction that one line made one after another, with no launch between them."""

    to_device: bool
    file: str
    line: int
    launches_before: int
    count: int = 0
    bytes: int = 0
    estimated_us: float = 0.0


def _places(diagnostic: _core.Diagnostic) -> Hashable:
    """What makes two diagnostics one fault, though their numbers differ from launch to launch."""
    places = tuple((label.loc.file, label.loc.line, label.loc.column) for label in diagnostic.labels)
    return diagnostic.code, diagnostic.severity, places or diagnostic.message


class Session:
    def __init__(self, options: Options | None = None, *, quiet: bool = False) -> None:
        self.configure(options or Options())
        self.launches: list[Launch] = []
        self.host_copies: list[HostCopies] = []
        self.times_pytorch = False  # whether PyTorch's operations on `npu` count towards `device_ns`
        self.device_ns = 0  # the device's clock; whole, so that an interval does not depend on when it began
        self.diagnostics: list[_core.Diagnostic] = []
        self.slow_paths: dict[tuple[str, int], str] = {}  # by file and line: Triton accesses that are not one copy
        self.call_failed = False  # a kernel call raised in `error` mode, whether or not the script caught it
        self.under_pytest = False
        self.quiet = quiet
        self._seen: set[Hashable] = set()

    def configure(self, options: Options) -> None:
        self.options = options
        self.chip = _core.find_chip(options.soc)
        self.launch_options = _core.LaunchOptions(self.chip, options.hazards != "off", options.threads)
        self.launch_options.timing_only = options.timing_only
        if options.max_steps is not None:
            self.launch_options.max_steps = options.max_steps

    def lower(self, kernel: _core.Kernel) -> tuple[_core.Kernel, list[_core.Diagnostic]]:
        return _core.compile(kernel, self.chip, self.options.strict)

    def carry_out(
        self,
        launch: Callable[[], _core.LaunchResult],
        lowered: _core.Kernel,
        binding: _core.Binding,
        addresses: Sequence[int],
    ) -> _core.LaunchResult:
        """Calls `launch`. A subclass may look at the tensors before and after."""
        return launch()

    def launched(
        self, kernel: str, blocks: int, result: _core.LaunchResult, *, compile_ms: float, wall_ms: float
    ) -> None:
        """Takes the result of every launch: records it, prints what the kernel printed, and judges it."""
        estimated_us = round(result.estimated_us, 3) if result.completed else None
        self.launches.append(Launch(kernel, self.chip.name, blocks, estimated_us, compile_ms, wall_ms))
        self.spend(result.estimated_us)
        if printed := result.output:
            sys.stdout.write(printed)
        if (found := result.diagnostics) or not result.completed:
            self.judge(found, completed=result.completed)

    def copied(self, to_device: bool, byte_count: int, loc: _core.SourceLoc | None = None) -> None:
        """Takes every copy between the host and the device."""
        loc = loc or caller_label().loc
        origin = (to_device, loc.file, loc.line, len(self.launches))
        last = self.host_copies[-1] if self.host_copies else None
        if last is None or (last.to_device, last.file, last.line, last.launches_before) != origin:
            self.host_copies.append(last := HostCopies(*origin))
        estimated_us = _core.host_copy_us(self.chip, byte_count)
        last.count += 1
        last.bytes += byte_count
        last.estimated_us += estimated_us
        self.spend(estimated_us)

    def spend(self, estimated_us: float) -> None:
        self.device_ns += round(estimated_us * 1e3)

    @contextlib.contextmanager
    def timing_pytorch(self, timed: bool = True) -> Iterator[None]:
        outer, self.times_pytorch = self.times_pytorch, timed
        try:
            yield
        finally:
            self.times_pytorch = outer

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """What the device does meanwhile is not the program's own work, and leaves no trace in its times."""
        device_ns, host_copies, self.host_copies = self.device_ns, self.host_copies, []
        try:
            yield
        finally:
            self.device_ns, self.host_copies = device_ns, host_copies

    def record(self, diagnostics: Iterable[_core.Diagnostic]) -> None:
        """Keeps and prints those that no earlier batch had."""
        for diagnostic in [d for d in diagnostics if _places(d) not in self._seen]:
            self._keep(diagnostic)

    def record_fatal(self, diagnostic: _core.Diagnostic) -> None:
        """Keeps and prints the cause of an exception, unless that very text has been seen."""
        if str(diagnostic) not in self._seen:
            self._keep(diagnostic)

    @contextlib.contextmanager
    def recording_errors(self) -> Iterator[None]:
        """Records a diagnostic on its way to the script, which may catch it and say nothing."""
        try:
            yield
        except _core.DiagnosticError as error:
            self.record_fatal(error.args[0])
            raise

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        """As `recording_errors`, around a kernel's call: the run has then failed, even if the script goes on."""
        try:
            with self.recording_errors():
                yield
        except _core.DiagnosticError:
            self.call_failed |= self.options.hazards == "error"
            raise

    def forget_shown(self) -> None:
        self._seen.clear()

    def _keep(self, diagnostic: _core.Diagnostic) -> None:
        self._seen |= {_places(diagnostic), str(diagnostic)}
        self.diagnostics.append(diagnostic)
        if not self.quiet:
            show(diagnostic)

    def judge(self, diagnostics: Sequence[_core.Diagnostic], *, completed: bool = True) -> None:
        """Records what a step found, and raises if the options, or a launch that did not complete, call for it."""
        stopped_by = [] if completed else [d for d in diagnostics if d.severity == "error"]
        heard = [] if self.options.hazards == "off" else [d for d in diagnostics if not is_silenced(d)]
        if not completed:
            # Whatever stopped the launch cannot be silenced, and it cannot be told from the other errors.
            heard = [d for d in heard if d.severity != "error"] + stopped_by
        self.record(heard)
        errors = [d for d in heard if d.severity == "error"]
        if errors and (self.options.hazards == "error" or not completed):
            self._seen.add(str(errors[0]))
            raise _core.DiagnosticError(errors[0])
        if not completed:
            raise _core.DiagnosticError(_core.Diagnostic("internal", "the launch stopped without saying why"))


_current = Session()


def current_session() -> Session:
    return _current


@contextlib.contextmanager
def using(session: Session) -> Iterator[Session]:
    global _current
    outer, _current = _current, session
    try:
        yield session
    finally:
        _current = outer
