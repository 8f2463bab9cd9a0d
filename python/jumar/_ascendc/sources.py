"""The files that a unit is built from: found by following includes, summed up for the cache, and copied for g++."""

import functools
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jumar import _core
from jumar._ascendc.unit import Unit
from jumar._files import read_bytes

INSTALLED = Path(_core.__file__).parent
INCLUDE = INSTALLED / "include"
# Generated text is named like one of our headers, so that no diagnostic points into it.
_GENERATED = "/generated/include/jumar/"


def is_ours(path: str) -> bool:
    """Also for another installation's headers, whose precompiled form the cache may hold."""
    return path.startswith(_GENERATED) or "/jumar/include/" in path


@dataclass(eq=False)
class _File:
    path: str
    text: bytes
    copy_name: str
    outline: _core.Outline
    targets: list["_File | None"] = field(default_factory=list)  # for each include; None for ours and the system's


@functools.cache
def _our_header(path: str) -> tuple[bytes, list[str]]:
    """Its digest, and those of ours that it includes."""
    text = Path(path).read_bytes()
    names = [os.fsdecode(include.name) for include in _core.Outline(text, b"").includes]
    found = (_find(name, (os.path.dirname(path), INCLUDE)) for name in names)
    return hashlib.sha256(text).digest(), [target for target in found if target]


def digest_of_ours(names: Iterable[str]) -> str:
    """Of those among these headers that are ours, with all that they include. It does not depend on where we are."""
    pending = [path for name in names if (path := _find(name, [INCLUDE]))]
    digests: dict[str, bytes] = {}
    while pending:
        if (path := pending.pop()) not in digests:
            digests[path], included = _our_header(path)
            pending += included
    return hashlib.sha256(b"".join(digests[path] for path in sorted(digests))).hexdigest()


def _find(name: str, folders: Iterable[str | Path]) -> str | None:
    for folder in folders:
        if os.path.isfile(path := os.path.join(folder, name)):
            tidy = os.path.abspath(path)  # wrong where `..` follows a link
            return tidy if os.path.exists(tidy) and os.path.samefile(tidy, path) else os.path.realpath(path)
    return None


class Sources:
    """Follows every include that names a file, whatever `#if` it is under. Raises OSError for an unreadable one."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._macros = {name: ascii(str(value))[1:-1] for name, value in unit.defines.items()}
        self._files: dict[str, _File] = {}
        self._library_headers: set[str] = set()
        self._unfollowed: list[_File] = []

        defines = "".join(f"#define {name} {value}\n" for name, value in unit.defines.items())
        before = self._generated("before.h", defines + unit.before)
        main = [self._on_disk(os.path.abspath(unit.source))] if unit.source else []
        more = [self._on_disk(os.path.abspath(path)) for path in unit.more_sources]
        self._translation_units = [
            [before, *main, self._generated("after.h", unit.after)],
            *([before, file] for file in more),
        ]
        self.folders = [*(os.path.dirname(file.path) for file in main), *map(os.path.abspath, unit.include_folders)]
        while self._unfollowed:
            file = self._unfollowed.pop()
            file.targets = [self._resolve(file, include) for include in file.outline.includes]

    def _add(self, identity: str, path: str, text: bytes) -> _File:
        outline = _core.Outline(text, os.fsencode(path), self._macros)
        file = self._files[identity] = _File(path, text, f"{len(self._files)}.h", outline)
        self._unfollowed.append(file)
        return file

    def _generated(self, name: str, text: str) -> _File:
        path = _GENERATED + name
        return self._files.get(path) or self._add(path, path, text.encode(errors="surrogateescape"))

    def _on_disk(self, path: str) -> _File:
        identity = os.path.realpath(path)
        return self._files.get(identity) or self._add(identity, path, read_bytes(path))

    def _resolve(self, includer: _File, include: _core.Include) -> _File | None:
        name = os.fsdecode(include.name)
        if name in self._unit.headers:
            return self._generated(f"headers/{name}", self._unit.headers[name])
        if include.angled:
            folders = [os.path.abspath(folder) for folder in self._unit.include_folders]
        else:
            folders = [os.path.dirname(includer.path), *self.folders]
        path = _find(name, folders)
        if path is None or is_ours(path):
            self._library_headers.add(path or name)
            return None
        return self._on_disk(path)

    def paths(self) -> list[str]:
        """The user's files."""
        return [file.path for file in self._files.values() if not is_ours(file.path)]

    def digest(self) -> str:
        summary = hashlib.sha256(digest_of_ours(self._library_headers).encode())
        for file in self._files.values():
            targets = [target and target.copy_name for target in file.targets]
            summary.update(f"{file.path!r} {targets} {len(file.text)} ".encode() + file.text)
        summary.update(repr([[file.copy_name for file in parts] for parts in self._translation_units]).encode())
        return summary.hexdigest()

    def outlines(self) -> list[_core.Outline]:
        """Of the files that are not included for other chips or other builds alone."""
        reached = list(dict.fromkeys(file for parts in self._translation_units for file in parts))
        for file in reached:
            for include, target in zip(file.outline.includes, file.targets, strict=True):
                if target and include.live and target not in reached:
                    reached.append(target)
        return [file.outline for file in reached]

    def initialise(self, members: Iterable[tuple[str, str]]) -> bool:
        """Adds `{}` to the declarations at these paths and lines, in the copies. False if that changes nothing."""
        changed = False
        for path, number in members:
            if file := self._files.get(os.path.realpath(path)):
                lines = file.text.split(b"\n")
                lines[int(number) - 1], count = re.subn(rb"(?<=[\w\]])\s*;", b"{};", lines[int(number) - 1], count=1)
                file.text = b"\n".join(lines)
                changed |= count > 0
        return changed

    def copy_to(self, folder: Path) -> Iterator[str]:
        """Writes the rewritten files, and gives the names of those to compile."""
        for file in self._files.values():
            includes = [target.copy_name if target else "" for target in file.targets]
            (folder / file.copy_name).write_bytes(_core.rewrite(file.text, os.fsencode(file.path), includes))
        for index, parts in enumerate(self._translation_units):
            (folder / f"{index}.cpp").write_text("".join(f'#include "{file.copy_name}"\n' for file in parts))
            yield f"{index}.cpp"
