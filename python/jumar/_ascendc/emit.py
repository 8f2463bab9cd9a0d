"""Ascend C as text and as files."""

import linecache
from pathlib import Path

from jumar import _core

_LONGEST_QUOTE = 88


def quote(loc: _core.SourceLoc) -> str:
    """The user's line, for the comment above the code that it became."""
    text = linecache.getline(loc.file, loc.line).strip()
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."


def emit_source(kernel: _core.Kernel) -> str:
    return _core.emit_source(kernel, quote).text


def write_project(kernel: _core.Kernel, folder: str | Path, chip: _core.Chip) -> Path:
    """Writes the kernel's source, its launch function and CMakeLists.txt, and returns the path of the first."""
    files = _core.emit_project(kernel, chip, quote)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for file in files:
        Path(folder, file.name).write_text(file.text, encoding="utf-8")
    return Path(folder, files[0].name)
