"""Ascend C as text and as files."""

import json
import linecache
from pathlib import Path

from jumar import _core
from jumar._ascendc import recording
from jumar._files import keep_copy, write_files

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
    files["CMakeLists.txt"] = files.pop("CMakeLists.txt")  # last, so that half a project cannot be built
    paths = {Path(folder, name): text for name, text in files.items()}
    if not Path(folder, "kernel.json").exists():  # the folder is someone else's
        for path in filter(Path.is_file, paths):
            keep_copy(path, path.with_name(f"{path.name}.bak"))
    write_files(paths, stale=recording.files_in(Path(folder)))
    return source
