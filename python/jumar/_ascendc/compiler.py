"""The host's C++ compiler: finding it, the flags for each side, and running it."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from jumar import _core
from jumar._ascendc.unit import Unit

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
    def running(self, arguments: Sequence[str], folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
        """The compiler, started in `folder`. If it is still running afterwards, it is ended with its children."""
        with (folder / "output").open("wb") as output:
            try:
                process = subprocess.Popen(
                    [*self._command, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=folder,
                    env={**os.environ, "LC_ALL": "C", "TMPDIR": str(folder)},
                    start_new_session=True,
                )
            except OSError as error:
                fail(f"cannot run `{self._command[0]}`: {error.strerror}", self._loc)
        with process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)

    @staticmethod
    def output_in(folder: Path) -> str:
        return (folder / "output").read_text(encoding="utf-8", errors="replace")

    def blame(self, status: int, output: str) -> NoReturn:
        shown = "\n".join(output.splitlines()[:_SHOWN_LINES])
        message = f"`{shlex.join(self._command)}` could not compile the Ascend C (status {status})"
        fail(message, self._loc, [shown] if shown else [])
