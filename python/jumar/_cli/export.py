"""`jumar compile`: a session that writes out each distinct kernel as it is compiled."""

import sys
from collections import Counter
from pathlib import Path

from jumar import _ascendc, _core
from jumar._ascendc.program import SUFFIXES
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
        self._written: set[str] = set()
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
            return super().lower(kernel)
        self._written.add(text)
        self._name_counts[kernel.name] += 1
        count = self._name_counts[kernel.name]
        name = kernel.name if count == 1 else f"{kernel.name}-{count}"
        try:
            lowered, diagnostics = self._lower_into(self._folder / name, kernel)
        except OSError as error:
            raise script.UsageError(f"cannot write to {self._shown_folder / name}: {error.strerror}") from None
        print(f"jumar: wrote the Ascend C project of `{kernel.name}` to {self._shown_folder / name}", file=sys.stderr)
        return lowered, diagnostics

    def _lower_into(self, folder: Path, kernel: _core.Kernel) -> tuple[_core.Kernel, list[_core.Diagnostic]]:
        dump = PassDump(folder / "passes", kernel) if self._dump_passes else None
        lowered, diagnostics = _core.compile(kernel, self.chip, self.options.strict, dump)
        if dump:
            print(dump.table(), end="", file=sys.stderr)
        _ascendc.write_project(lowered, folder, self.chip)
        return lowered, diagnostics
