"""The host's C++ compiler: finding it, the flags for each side, and running it."""

import contextlib
import errno
import os
import re
import resource
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NoReturn

from jumar import _core, _processes
from jumar._ascendc.unit import Unit
from jumar._files import NO_ROOM

MOST_SECONDS = 600  # of processor time
MOST_MEMORY_BYTES = 8 << 30

_EVERY_SIDE = (
    # The device does the heavy work, so a quick compile matters most. Unoptimised, each call also keeps its own line.
    *("-std=c++17", "-O0", "-w", "-pipe", "--param=ggc-min-heapsize=524288"),
    # The vendor's compiler takes more than g++, and the rewriter turns some of that into constraints.
    *("-fpermissive", "-fconcepts", "-Wno-narrowing"),
    *("-fdiagnostics-plain-output", "-fdiagnostics-column-unit=byte", "-ftrack-macro-expansion=0", "-fmax-errors=25"),
    # The same bits as through the IR door.
    *("-ffp-contract=off", "-fwrapv", "-fno-math-errno"),
    *("-fPIC", "-fasynchronous-unwind-tables"),
    "-gdwarf-4",  # in version 5, addr2line 2.40 names the wrong file for a library's first function
)
_ON_A_CORE = (
    # The run-time library has the hooks: it counts scalar work, and sees loads and stores through raw pointers.
    *("-fsanitize-coverage=trace-pc", "-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"),
    *("-fno-threadsafe-statics", "-fno-builtin-printf", "-U_FORTIFY_SOURCE"),
)
_SIDES = {"vector": _ON_A_CORE, "cube": (*_ON_A_CORE, "-DJUMAR_CUBE_CORE"), "host": ("-DJUMAR_HOST",)}
_HOST_LIBRARIES = ("-lstdc++", "-lm", "-lgcc_s", "-lc")
_SHOWN_LINES = 12
_MOST_OUTPUT_BYTES = 16 << 20
_NO_ROOM = {os.strerror(number): number for number in NO_ROOM} | {"File size limit exceeded": errno.EFBIG}
_EXHAUSTED = re.compile(r"CPU time limit exceeded|virtual memory exhausted|out of memory allocating")


def compile_flags(unit: Unit) -> list[str]:
    flags = [*_EVERY_SIDE, *_SIDES[unit.side], "-g2" if unit.debug else "-g1"]
    if unit.with_host:  # its functions are called from outside
        return [*flags, "-fno-gnu-unique"]
    # A launch that stops unwinds the kernel without running any of it.
    return [*flags, "-fvisibility=hidden", *([] if unit.side == "host" else ["-fno-exceptions"])]


def link_flags(unit: Unit) -> list[str]:
    # The worker has the C and C++ libraries already, and linking them again would double a kernel's time.
    flags = ["-shared", "-nodefaultlibs", "-lgcc"]
    if unit.side != "host":
        flags.append("-Wl,--wrap=printf,--wrap=__assert_fail")
    if unit.with_host:  # each side keeps to its own symbols; src/acl/launch.cpp says why the unwinder is wrapped
        flags.append("-Wl,-Bsymbolic,--wrap=__gxx_personality_v0")
    elif unit.side == "host":  # the vendor links an operator's host files apart, so a header may define a function
        flags.append("-Wl,--allow-multiple-definition")
    return [*flags, *_HOST_LIBRARIES] if unit.with_host or unit.side == "host" else flags


def fail(message: str, loc: _core.SourceLoc, notes: Sequence[str] = ()) -> NoReturn:
    way_out = "set CXX to g++ 12 or later; a TileLang kernel needs no compiler with `--via ir`"
    labels = [_core.Label(loc)] if loc.line else []
    raise _core.DiagnosticError(_core.Diagnostic("toolchain", message, labels, list(notes), way_out))


def _within_limits() -> list[str]:
    """The words to put before a command. A few lines of macros or templates can take any time and memory."""

    def lowered(kind: int, most: int) -> int:
        present = resource.getrlimit(kind)[0]
        return most if present == resource.RLIM_INFINITY else min(present, most)

    seconds, memory = lowered(resource.RLIMIT_CPU, MOST_SECONDS), lowered(resource.RLIMIT_AS, MOST_MEMORY_BYTES)
    return ["/bin/sh", "-c", f'ulimit -c 0; ulimit -St {seconds}; ulimit -Sv {memory >> 10}; exec "$@"', "jumar"]


@dataclass
class Run:
    _process: "subprocess.Popen[bytes]"
    _output: IO[bytes]

    def wait(self) -> tuple[int, str]:
        """Its status, and what it printed. Raises OSError if it found the disk full."""
        status = self._process.wait()
        self._output.seek(0)
        output = self._output.read(_MOST_OUTPUT_BYTES).decode(errors="replace")
        for words, number in _NO_ROOM.items():
            if status and words in output:
                raise OSError(number, words)
        return status, output


class Compiler:
    """CXX, or `c++`. `loc` is where a failure is reported."""

    def __init__(self, loc: _core.SourceLoc) -> None:
        self._loc = loc
        named = os.environ.get("CXX", "").strip()
        try:
            program, *options = shlex.split(named or "c++")
        except ValueError as error:
            fail(f"cannot read CXX=`{named}`: {str(error).lower()}", loc)
        path = shutil.which(program)
        if path is None:
            origin = " (from CXX)" if named else ""
            fail(f"running Ascend C needs a C++ compiler, and `{program}`{origin} was not found", loc)
        self._command = [os.path.abspath(path), *options]
        status = os.stat(path)
        self.identity = f"{self._command} {status.st_size} {status.st_mtime_ns}"

    @contextlib.contextmanager
    def running(self, arguments: Sequence[str], folder: Path) -> Iterator[Run]:
        """The compiler, started in `folder`. If it is still running afterwards, it is ended with its children."""
        with (
            _processes.file_in_memory() as output,
            _processes.started(
                [*_within_limits(), *self._command, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder,
                env={**os.environ, "LC_ALL": "C", "TMPDIR": str(folder)},
            ) as process,
        ):
            yield Run(process, output)

    def refuse_if_exhausted(self, output: str) -> None:
        if _EXHAUSTED.search(output):
            limits = f"{MOST_SECONDS} s or {MOST_MEMORY_BYTES / 2**30:g} GiB"
            message = f"the compiler ran out of time or memory; it may take {limits} for one file"
            way_out = "look for a macro, a template or an include that grows without end, or split the file"
            labels = [_core.Label(self._loc)] if self._loc.line else []
            raise _core.DiagnosticError(_core.Diagnostic("compile-error", message, labels, [], way_out))

    def blame(self, status: int, output: str) -> NoReturn:
        shown = "\n".join(output.splitlines()[:_SHOWN_LINES])
        message = f"`{shlex.join(self._command)}` could not compile the Ascend C (status {status})"
        fail(message, self._loc, [shown] if shown else [])
