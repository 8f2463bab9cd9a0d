"""An operator as texts, so that it can be changed, sent and built without touching its folder."""

import difflib
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from jumar._files import read_bytes, write_text
from jumar._input.errors import InputError
from jumar._operator.project import Project

PARTS = ("op_host", "op_kernel")

Files = dict[str, str]
"""By path, with `/`. Bytes that are not UTF-8 stand as surrogates, so that a file is written back as it was."""


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def readable(text: str) -> str:
    """For people, models and services, which cannot take surrogates."""
    return bytes_of(text).decode(errors="replace")


@dataclass(frozen=True)
class OperatorTree:
    name: str  # the folder's path from the top of its repository
    files: Files  # all of op_host and op_kernel, and the files beside them that the build reads
    shared: Files  # what it borrows, by path from the same top

    @classmethod
    def read(cls, folder: Path) -> "OperatorTree":
        """Raises InputError, also if any one file cannot be read."""
        folder = folder.resolve()
        try:
            project = Project(folder)
            top, borrowed = project.borrowed()
            own = [path for part in PARTS for path in _files_under(folder / part)]
            own += [path for path in [folder / "CMakeLists.txt"] if path.exists()]
            own += [path for path in project.includes(own).files if path.is_relative_to(folder)]
            inside = [path for path in borrowed if path.is_relative_to(top)]
            return cls(folder.relative_to(top).as_posix(), _read(own, folder), _read(inside, top))
        except OSError as error:
            reason = f"cannot read {error.filename}: {error.strerror}" if error.filename else str(error)
            raise InputError(reason) from None

    def request(self) -> dict[str, Any]:
        """Its part of what `evaluate` takes."""
        return {"name": self.name, "original": self.files, "shared": self.shared}


def _files_under(folder: Path) -> list[Path]:
    def stop(error: OSError) -> None:
        raise error

    walk = os.walk(folder, onerror=stop, followlinks=True)
    return sorted(Path(place, name) for place, _, names in walk for name in names)


def _read(paths: list[Path], top: Path) -> Files:
    if odd := next((path for path in paths if not path.is_file()), None):
        raise InputError(f"cannot read {odd}: it is a broken link, or no plain file")
    return {path.relative_to(top).as_posix(): text_of(read_bytes(path)) for path in paths}


def checked(path: str) -> PurePosixPath:
    plain = PurePosixPath(path)
    if plain.is_absolute() or ".." in plain.parts or not plain.parts or "\0" in path or "\\" in path:
        raise InputError(f"the path {path!r} leaves the operator's folder")
    return plain


def write(files: Files, folder: Path) -> None:
    for path, text in files.items():
        target = folder / checked(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(bytes_of(text))


def restore(files: Files, folder: Path) -> None:
    """Writes those that are missing or differ. Other processes may be reading the folder, or restoring it too."""
    for path, text in files.items():
        target = folder / checked(path)
        if not target.is_file() or target.read_bytes() != bytes_of(text):
            write_text(target, text)


def changed(before: Files, after: Files) -> list[str]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def unified_diff(before: Files, after: Files) -> str:
    """For `patch -p1` or `git apply` in the operator's folder."""

    def lines(text: str) -> list[str]:
        *whole, rest = text.split("\n")  # `splitlines` also cuts at form feeds and lone carriage returns
        return [f"{line}\n" for line in whole] + [f"{rest}\n\\ No newline at end of file\n"] * bool(rest)

    return "".join(
        line
        for path in changed(before, after)
        for line in difflib.unified_diff(lines(before[path]), lines(after[path]), f"a/{path}", f"b/{path}")
    )
