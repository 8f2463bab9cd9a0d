"""An operator's folder: which files are built for the A2 and A3, what they include, and what its build files ask."""

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumar import _core
from jumar._ascendc.sources import INCLUDE
from jumar._files import read_bytes
from jumar._input.text import loosely

_SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc")
# arch22 and arch32 are two names of the A2 and A3; `apt` and `regbase` mark code for the Ascend 950.
_FOR_OTHER_CHIPS = re.compile(r"(?:^|[/_])(?:arch(?!22|32)\d\d|apt|regbase)(?:$|[/_.])")
# The aclnn layer calls operators, and is no part of one.
_CALLS_OPERATORS = re.compile(r"aclnn_kernels/|(?:aclnn/)?opdev/(?!op_log|platform)")
_SHARED_FOLDERS = ("common", "include", "inc", "utils", "libs")
_MOST_LEVELS = 7


def _includes_of(path: Path) -> list[_core.Include]:
    return _core.Outline(read_bytes(path), os.fsencode(path)).includes


def _calls_operators(path: Path) -> bool:
    return any(_CALLS_OPERATORS.match(os.fsdecode(include.name)) for include in _includes_of(path))


def _marks_of(files: Iterable[Path]) -> _core.OperatorMarks:
    return _core.OperatorMarks([read_bytes(path) for path in files])


@dataclass
class Includes:
    """All the operator's and its repository's files that some sources reach."""

    files: list[Path] = field(default_factory=list)
    redirections: dict[str, str] = field(default_factory=dict)  # as `Unit.headers`, for what lies outside `folders`

    @functools.cached_property
    def marks(self) -> _core.OperatorMarks:
        return _marks_of(self.files)


class Project:
    def __init__(self, folder: Path, origin: Path | None = None) -> None:
        """`origin` is the folder that this one is a copy of, whose repository supplies what it shares."""
        self.folder = folder.absolute()
        self._origin = (origin or folder).resolve()
        if not self.folder.is_dir():
            raise FileNotFoundError(f"there is no folder {folder}")
        for part in ("op_host", "op_kernel"):
            if not self._sources(part):
                nested = [str(it.parent) for depth in ("*", "*/*") for it in sorted(folder.glob(f"{depth}/op_host"))]
                hint = f": did you mean {' or '.join(nested[:3])}?" if nested else ""
                raise FileNotFoundError(f"{folder} is not an operator, as it has no {part}/*.cpp{hint}")
        self.folders = [self.folder / "op_host", self.folder / "op_kernel", self.folder]

    def _sources(self, part: str) -> list[Path]:
        files = (path for path in sorted((self.folder / part).rglob("*")) if path.suffix in _SOURCE_SUFFIXES)
        return [path for path in files if not _FOR_OTHER_CHIPS.search(str(path.relative_to(self.folder)))]

    def host_sources(self) -> list[Path]:
        """With the file beside each header that they borrow from another operator's op_host."""
        sources = [
            path for path in self._sources("op_host") if path.parent.name != "op_api" and not _calls_operators(path)
        ]
        for header in self.includes(sources).files:
            borrowed = not header.is_relative_to(self.folder) and "op_host" in header.parts
            if borrowed and (body := header.with_suffix(".cpp")).is_file():
                sources.append(body)
        return list(dict.fromkeys(sources))

    def kernel_sources(self, *names: str) -> list[Path]:
        """Those that may hold the entry, the likeliest first."""
        wanted = [loosely(Path(name).stem) for name in (*self._cmake_values("KERNEL_SRC"), *names)]

        def rank(path: Path) -> tuple[int, bool]:
            stem = loosely(path.stem)
            return wanted.index(stem) if stem in wanted else len(wanted), not path.parent.name.startswith("arch")

        return sorted(self._sources("op_kernel"), key=rank)

    def template_key_header(self) -> Path | None:
        files = self.includes(self._sources("op_kernel")).files
        return next((path for path in files if _marks_of([path]).lists_template_arguments), None)

    def includes(self, sources: Iterable[Path]) -> Includes:
        found = Includes(list(sources))
        for file in found.files:
            for include in _includes_of(file):
                name = os.fsdecode(include.name)
                if not include.live:
                    continue
                target = _first_file(folder / name for folder in (file.parent, *self.folders))
                if not target and (target := self._shared(name, file)):
                    found.redirections[name] = f'#include "{target}"\n'
                if target and target not in found.files:
                    found.files.append(target)
        return found

    def _shared(self, name: str, includer: Path) -> Path | None:
        if "." not in name or (INCLUDE / name).is_file():
            return None
        if includer.is_relative_to(self.folder):
            includer = self._origin / includer.relative_to(self.folder)
        return _first_file(self._places_for(name, includer))

    def _places_for(self, name: str, includer: Path) -> Iterator[Path]:
        yield includer.parent / name
        # The vendor's build copies each operator's op_kernel to a folder of the operator's name, all side by side.
        if sibling := re.fullmatch(r"(?:\.\./)+(\w+)/(.+)", name):
            for ancestor in self._ancestors[:2]:
                yield from sorted(ancestor.glob(f"{sibling[1]}/op_kernel/{sibling[2]}"))
                yield from sorted(ancestor.glob(f"*/{sibling[1]}/op_kernel/{sibling[2]}"))
            return
        yield from (ancestor / name for ancestor in self._ancestors)
        yield from (folder / name for folder in self._shared_folders)

    @functools.cached_property
    def _ancestors(self) -> list[Path]:
        """The folders above the operator's, as far as the top of its repository."""
        found = []
        below = self._origin
        for folder in self._origin.parents[:_MOST_LEVELS]:
            if (below / ".git").exists() or folder == Path.home() or len(folder.parts) <= 2:
                break
            found.append(below := folder)
        return found

    @functools.cached_property
    def _shared_folders(self) -> list[Path]:
        """The nearest first, and of those the shallowest."""
        found: list[Path] = []
        for ancestor in self._ancestors:
            level = [ancestor / name for name in _SHARED_FOLDERS if (ancestor / name).is_dir()]
            for _ in range(_MOST_LEVELS):
                found += level
                level = [Path(entry) for folder in level for entry in _folders_in(folder)]
        return found

    @functools.cached_property
    def _cmake(self) -> list[str]:
        """The operator's own CMake commands that concern this chip."""
        files = [folder / "CMakeLists.txt" for folder in self.folders]
        text = "\n".join(file.read_text(encoding="latin-1") for file in files if file.is_file())
        commands = re.findall(r"\w+\s*\([^()]*\)", re.sub(r"#[^\n]*", "", text))
        return [
            command
            for command in commands
            if not (units := re.search(r"COMPUTE_UNITS?((?:\s+\"?[a-z]\w*\"?)+)", command, re.ASCII))
            or re.search(r"910(b|_93)", units[1])
        ]

    def _cmake_values(self, keyword: str) -> list[str]:
        return [value for command in self._cmake for value in re.findall(rf"\b{keyword}\s+\"?([^\s\")]+)", command)]

    def definitions(self) -> dict[str, str]:
        """The macros that the kernel's compile options define."""
        commands = (command for command in self._cmake if re.match(r"add_ops_compile_options|add_kernel_s", command))
        found = re.findall(r"(?<![\w-])-D(\w+)(?:=([^\s\")$]+))?(?=[\s\")])", " ".join(commands))
        defined = {name: value or "1" for name, value in found}
        # The vendor's build names one of two modes of implementation, and this one unless it is told otherwise.
        return defined if "HIGH_PRECISION" in defined else {"HIGH_PERFORMANCE": "1"} | defined

    def has_auto_sync(self, op: str) -> bool:
        """On, unless the operator's CMake files or its repository's ascendc_config.json say otherwise."""
        asked = re.findall(r"--cce-auto-sync(?:=(\w+))?", " ".join(self._cmake)) + self._cmake_values("AUTO_SYNC")
        if asked:
            return asked[-1].lower() not in ("off", "false")
        if config := self._config():
            for entry in _entries_of(config):
                units = [unit for unit in entry.get("compute_units", ()) if unit in ("ascend910b", "ascend910_93")]
                if entry.get("name") == op and units:
                    setting = entry.get("auto_sync", True)
                    return bool(setting.get(units[0], True) if isinstance(setting, dict) else setting)
        return True

    def _config(self) -> Path | None:
        return _first_file(folder / "scripts/kernel/binary_config/ascendc_config.json" for folder in self._ancestors)

    def borrowed(self) -> tuple[Path, list[Path]]:
        """The top of its repository, and the files there, outside its own folder, that building it reads."""
        files = [*self.includes([*self.host_sources(), *self._sources("op_kernel")]).files, self._config()]
        top = self._ancestors[-1] if self._ancestors else self._origin.parent
        return top, [file for file in files if file and not file.is_relative_to(self.folder)]


def _entries_of(config: Path) -> list[dict[str, Any]]:
    try:
        return [entry for entry in json.loads(config.read_bytes()) if isinstance(entry, dict)]
    except (ValueError, TypeError) as error:
        message = f"cannot read {config}, which says whether the operator is built with auto-sync: {error}"
        raise _core.DiagnosticError(_core.Diagnostic("compile-error", message)) from None


def _first_file(paths: Iterable[Path]) -> Path | None:
    return next((Path(os.path.normpath(path)) for path in paths if os.path.isfile(path)), None)


def _folders_in(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(e.path for e in entries if e.is_dir(follow_symlinks=False) and not e.name.startswith("."))
    except OSError:
        return []
