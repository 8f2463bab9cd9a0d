"""`jumar compile`: a session that writes out each distinct kernel as it is compiled."""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jumar import _ascendc, _core
from jumar._ascendc.program import SUFFIXES
from jumar._ascendc.recording import Recording
from jumar._cli import script
from jumar._cli.pass_dump import PassDump
from jumar._runtime.options import Options
from jumar._runtime.session import Session


class ExportingSession(Session):
    def __init__(self, options: Options, folder: Path, dump_passes: bool) -> None:
        super().__init__(options)
        self._shown_folder = folder
        self._folder = folder.absolute()  # the script may change directory
        self._dump_passes = dump_passes
        self._written: dict[str, str] = {}  # the name of the project for each kernel's text
        self._unrecorded: dict[_core.Kernel, str] = {}  # and for each lowered kernel whose project has no launch yet
        self._name_counts: Counter[str] = Counter()

    def export(self, target: str, args: list[str], *, is_module: bool) -> None:
        if target.endswith(".jir") and not is_module:
            kernel = _core.parse_kernel(script.read(target).decode("utf-8-sig", errors="replace"), target)
            self.judge(self.lower(kernel)[1])
            return
        if target.endswith(SUFFIXES) and not is_module:
            raise script.UsageError(f"{target} is Ascend C already: give it to `jumar run`")
        script.run(target, args, is_module=is_module)
        if not self._written:
            raise script.UsageError(
                f"{target} compiled no kernel: call a `tilelang.jit` function or `tilelang.compile`"
            )

    def lower(self, kernel: _core.Kernel) -> tuple[_core.Kernel, list[_core.Diagnostic]]:
        text = kernel.text()
        if text in self._written:
            lowered, diagnostics = super().lower(kernel)
            if self._written[text] in self._unrecorded.values():
                self._unrecorded[lowered] = self._written[text]
            return lowered, diagnostics
        self._name_counts[kernel.name] += 1
        count = self._name_counts[kernel.name]
        name = self._written[text] = kernel.name if count == 1 else f"{kernel.name}-{count}"
        with self._writing(name):
            lowered, diagnostics = self._lower_into(self._folder / name, kernel)
        self._unrecorded[lowered] = name
        print(f"jumar: wrote the Ascend C project of `{kernel.name}` to {self._shown_folder / name}", file=sys.stderr)
        return lowered, diagnostics

    def carry_out(
        self,
        launch: Callable[[], _core.LaunchResult],
        lowered: _core.Kernel,
        binding: _core.Binding,
        addresses: Sequence[int],
    ) -> _core.LaunchResult:
        """Adds the first launch of each kernel that computes something to its project."""
        name = self._unrecorded.get(lowered)
        if name is None or binding.blocks == 0:
            return launch()
        recording = Recording(lowered, binding, addresses)
        result = launch()
        with self._writing(name):
            if (
                result.completed
                and result.computed
                and recording.write(self._folder / name, self.chip, result.estimated_us)
            ):
                self._unrecorded = {kernel: other for kernel, other in self._unrecorded.items() if other != name}
        return result

    @contextlib.contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise script.UsageError(f"cannot write to {self._shown_folder / name}: {error.strerror}") from None

    def _lower_into(self, folder: Path, kernel: _core.Kernel) -> tuple[_core.Kernel, list[_core.Diagnostic]]:
        dump = PassDump(folder / "passes", kernel) if self._dump_passes else None
        lowered, diagnostics = _core.compile(kernel, self.chip, self.options.strict, dump)
        if dump:
            print(dump.table(), end="", file=sys.stderr)
        _ascendc.write_project(lowered, folder, self.chip)
        return lowered, diagnostics
