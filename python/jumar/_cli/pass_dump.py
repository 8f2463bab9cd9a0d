"""`--dump-passes`: the IR after each pass, what the pass changed, and how long it took."""

import difflib
from pathlib import Path

from jumar import _core
from jumar._files import write_text


def _body(kernel: _core.Kernel) -> list[str]:
    """Without the facts, which nearly every pass adds to."""
    return [line for line in kernel.text().splitlines(keepends=True) if not line.lstrip().startswith("facts ")]


class PassDump:
    """Writes as it goes, so that the dumps are there when a later pass fails."""

    def __init__(self, folder: Path, kernel: _core.Kernel) -> None:
        for stale in [*folder.glob("[0-9][0-9]-*.jir"), *folder.glob("[0-9][0-9]-*.diff")]:
            stale.unlink()
        self._folder = folder
        self._rows: list[str] = []
        self._total_ms = 0.0
        self._last = ("00-input", _body(kernel))
        write_text(folder / "00-input.jir", kernel.text(with_locations=True))

    def __call__(self, name: str, kernel: _core.Kernel, milliseconds: float) -> None:
        (last_step, last_body), step, body = self._last, f"{len(self._rows) + 1:02}-{name}", _body(kernel)
        write_text(self._folder / f"{step}.jir", kernel.text(with_locations=True))
        diff = list(difflib.unified_diff(last_body, body, last_step, step))
        if diff:
            write_text(self._folder / f"{step}.diff", "".join(diff))
        added, removed = (sum(line.startswith(mark) for line in diff[2:]) for mark in "+-")
        self._rows.append(f"{step:<28}{milliseconds:8.2f}  {f'+{added} -{removed}' if diff else 'no change'}\n")
        self._total_ms += milliseconds
        self._last = (step, body)
        write_text(self._folder / "summary.txt", self.table())

    def table(self) -> str:
        return "".join([f"{'pass':<28}{'ms':>8}  lines\n", *self._rows, f"{'total':<28}{self._total_ms:8.2f}\n"])
