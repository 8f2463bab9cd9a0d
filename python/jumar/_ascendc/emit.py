"""Ascend C as text and as files."""

import json
import linecache
from pathlib import Path

from jumar import _core
from jumar._ascendc import recording

_LONGEST_QUOTE = 88
_FIXED_FILES = Path(__file__).with_name("project")


def quote(loc: _core.SourceLoc) -> str:
    """The user's line, for the comment above the code that it became."""
    text = linecache.getline(loc.file, loc.line).strip()
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."


def emit_source(kernel: _core.Kernel) -> str:
    return _core.emit_source(kernel, quote).text


def _signature(kernel: _core.Kernel, library: str) -> str:
    parameters = [
        {"name": param.name, "role": param.role, "dtype": param.dtype}
        | ({} if param.role in ("scalar", "symbol") else {"shape": param.shape})
        for param in (*kernel.params, *kernel.symbols)
    ]
    return json.dumps({"format": 1, "library": library, "parameters": parameters}, indent=1) + "\n"


def write_project(kernel: _core.Kernel, folder: str | Path, chip: _core.Chip) -> Path:
    """Writes all of a CANN project but the recorded launch, and returns the path of the kernel's source."""
    files = {file.name: file.text for file in _core.emit_project(kernel, chip, quote)}
    source = Path(folder, next(iter(files)))
    files["kernel.json"] = _signature(kernel, f"lib{source.stem}.so")
    files |= {name: (_FIXED_FILES / name).read_text(encoding="utf-8") for name in ("binding.py", "check.asc")}
    Path(folder).mkdir(parents=True, exist_ok=True)
    recording.forget(Path(folder))
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")
    return source
