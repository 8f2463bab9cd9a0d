"""The compiler driver: builds Ascend C into shared libraries with the host's C++ compiler, against our own headers."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from jumar import _core
from jumar._ascendc import cache, complaints
from jumar._ascendc.compiler import Compiler, compile_flags, fail, link_flags
from jumar._ascendc.sources import INCLUDE, INSTALLED, Sources, digest_of_ours, is_ours
from jumar._ascendc.unit import Side, Unit
from jumar._files import needing_room
from jumar._progress import working

__all__ = ["INSTALLED", "WORKER", "Side", "Unit", "build", "kernels_in", "read"]

WORKER = INSTALLED / "libexec" / "jumar-worker"
_PRELUDE = "prelude.h"
# The vendor's compiler lets a constexpr constructor assign a member in its body. g++ does only in C++20, which refuses
# other things that the same kernels do.
_UNSET_MEMBER = re.compile(r"must be initialized by mem-initializer.*\n(.+?):(\d+):\d+: note: declared here")


def kernels_in(unit: Unit) -> list[_core.KernelDeclaration]:
    """The `__global__` functions that it defines. Nothing is compiled."""
    return _core.kernels_of(read(unit).outlines())


def read(unit: Unit) -> Sources:
    try:
        return Sources(unit)
    except OSError as error:
        message = f"cannot read {error.filename}: {error.strerror}"
        raise _core.DiagnosticError(_core.Diagnostic("compile-error", message)) from None


def build(*units: Unit) -> list[Path]:
    """A library for each. As many are compiled at once as there are processors."""
    try:
        jobs = [_Job(unit) for unit in units]
        missing = list({job.entry.path: job for job in jobs if not job.entry.is_sound()}.values())
        width = len(os.sched_getaffinity(0))
        for first in range(0, len(missing), width):
            with (
                working("building Ascend C"),
                needing_room(cache.folder(), cache.SETTING),
                contextlib.ExitStack() as running,
            ):
                for job in missing[first : first + width]:
                    running.enter_context(job.compiling())
        if missing:
            cache.prune()
    except OSError as error:
        fail(f"cannot build Ascend C in {cache.folder()}: {error}", units[0].loc)
    return [job.entry.path for job in jobs]


class _Prelude:
    """The precompiled header of one set of flags. g++ does not check one, and may miscompile from a damaged one."""

    _checked: ClassVar[dict[Path, int]] = {}  # when each had last changed; they are too large to read on every use

    def __init__(self, compiler: Compiler, unit: Unit) -> None:
        self._compiler = compiler
        self._flags = compile_flags(unit)
        self._text = "".join(f"#include <{name}>\n" for name in unit.precompiled)
        self.entry = cache.Entry(".gch", compiler.identity, *self._flags, self._text, digest_of_ours(unit.precompiled))

    def place_in(self, folder: Path) -> None:
        """The compiler falls back on the text if it cannot use the precompiled form, and then says what is wrong."""
        if not self._is_sound():
            with self.entry.locked():
                if not self._is_sound():
                    self.entry.path.unlink(missing_ok=True)
                    self._build()
        (folder / _PRELUDE).write_text(self._text)
        (folder / f"{_PRELUDE}.gch").symlink_to(self.entry.path)

    def _is_sound(self) -> bool:
        path = self.entry.path
        try:
            is_unchanged = self._checked.get(path) == path.stat().st_ctime_ns
            if is_sound := self.entry.touch() if is_unchanged else self.entry.is_sound():
                self._checked[path] = path.stat().st_ctime_ns
        except OSError:
            return False
        return is_sound

    def _build(self) -> None:
        with self.entry.draft() as draft:
            (draft.parent / _PRELUDE).write_text(self._text)
            arguments = [*self._flags, f"-I{INCLUDE}", "-x", "c++-header", _PRELUDE, "-o", draft.name]
            with self._compiler.running(arguments, draft.parent) as run:
                if run.wait()[0] == 0:
                    self.entry.publish(draft)


class _Job:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._compiler = Compiler(unit.loc)
        self._sources = read(unit)
        self._prelude = _Prelude(self._compiler, unit)
        # The user's folders serve only includes whose names are macros: all others lead to the copies.
        self._folders = [f"-I{folder}" for folder in self._sources.folders]
        inputs = (self._prelude.entry.path.name, *link_flags(unit), *self._folders, self._sources.digest())
        self.entry = cache.Entry(".so", *inputs)

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Starts on entry, and waits for the result on leaving."""
        with self.entry.draft() as draft:
            folder = draft.parent
            self._prelude.place_in(folder)
            arguments = [*compile_flags(self._unit), "-MMD", f"-I{INCLUDE}", *self._folders, "-include", _PRELUDE]
            arguments += [*self._sources.copy_to(folder), "-o", draft.name, *link_flags(self._unit)]
            with self._compiler.running(arguments, folder) as run:
                yield
                status, output = run.wait()
            if status == 0:
                inputs = _inputs_listed_in(folder)
                self.entry.publish(draft, (path for path in inputs if os.path.isabs(path) and not is_ours(path)))
                return
        self._compiler.refuse_if_exhausted(output)
        if self._sources.initialise(_UNSET_MEMBER.findall(output)):
            with self.compiling():
                return
        if os.environ.get("JUMAR_TRACEBACK"):
            print(output, end="", file=sys.stderr)
        if diagnostic := complaints.diagnose(output, self._unit.loc):
            raise _core.DiagnosticError(diagnostic)
        self._compiler.blame(status, output)


def _inputs_listed_in(folder: Path) -> set[str]:
    """What the compiler says it has read. Only a file that is not among the copies has an absolute path."""
    rules = " ".join(os.fsdecode(path.read_bytes()) for path in folder.glob("*.d"))
    words = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in re.findall(r"(?:\\ |\S)+", rules))
    return {word for word in words if os.path.isfile(folder / word)}
