"""Builds Ascend C into shared libraries with the host's C++ compiler, against our own headers."""

import contextlib
import functools
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from jumar import _core
from jumar._ascendc import cache

INSTALLED = Path(_core.__file__).parent
_INCLUDE = INSTALLED / "include"

_FLAGS = (
    # The device does the heavy work, so a quick compile matters most. Unoptimised, each call also keeps its own line.
    *("-std=c++17", "-O0", "-g1", "-w", "-pipe"),
    # The same bits as through the IR door.
    *("-ffp-contract=off", "-fwrapv", "-fno-math-errno"),
    # Scalar work counts towards the step limit, and a launch that stops unwinds the kernel without running any of it.
    *("-fsanitize-coverage=trace-pc", "-fno-exceptions", "-fasynchronous-unwind-tables"),
    # The worker has the C and C++ libraries already, and linking them again would double the time.
    *("-shared", "-fPIC", "-fvisibility=hidden", "-nodefaultlibs"),
)
_CORE_FLAGS = {"cube": ["-DJUMAR_CUBE_CORE"], "vector": []}
_SHOWN_LINES = 12


def build(source: str, *, cube: bool, vector: bool, loc: _core.SourceLoc) -> dict[str, str]:
    """The path of a library for each kind of core asked for. `loc` is where a failure is reported."""
    try:
        return _build(_find_compiler(loc), source, ["cube"] * cube + ["vector"] * vector, loc)
    except OSError as error:
        _fail(f"cannot build the kernel's Ascend C in {cache.folder()}: {error}", loc)


def _build(compiler: list[str], source: str, cores: list[str], loc: _core.SourceLoc) -> dict[str, str]:
    status = os.stat(compiler[0])
    entries = {}
    with contextlib.ExitStack() as stack:
        jobs = []
        for core in cores:
            command = [*compiler, *_FLAGS, *_CORE_FLAGS[core]]
            entry = entries[core] = cache.Entry(
                *command, f"{status.st_size} {status.st_mtime_ns}", _headers_digest(), source
            )
            if not entry.is_sound():
                draft = stack.enter_context(entry.draft())
                jobs.append((entry, draft, stack.enter_context(_compiling(command, source, draft, loc))))
        for entry, draft, process in jobs:
            complaints = process.communicate()[0].splitlines()
            if process.returncode != 0:
                _fail(
                    f"`{shlex.join(compiler)}` could not compile the kernel's Ascend C (status {process.returncode})",
                    loc,
                    ["\n".join(complaints[:_SHOWN_LINES])] if complaints else [],
                )
            entry.publish(draft)
    return {core: str(entry.path) for core, entry in entries.items()}


def _find_compiler(loc: _core.SourceLoc) -> list[str]:
    named = os.environ.get("CXX", "").strip()
    try:
        program, *options = shlex.split(named or "c++")
    except ValueError as error:
        _fail(f"cannot read CXX=`{named}`: {str(error).lower()}", loc)
    path = shutil.which(program)
    if path is None:
        _fail(
            f"running Ascend C needs a C++ compiler, and `{program}`{' (from CXX)' if named else ''} was not found", loc
        )
    return [path, *options]


@functools.cache
def _headers_digest() -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(_INCLUDE.rglob("*.h")))).hexdigest()


@contextlib.contextmanager
def _compiling(
    command: list[str], source: str, output: Path, loc: _core.SourceLoc
) -> Iterator["subprocess.Popen[str]"]:
    """The compiler, started. If it is still running afterwards, it is ended with all that it has started."""
    with tempfile.TemporaryFile() as text:
        text.write(source.encode())
        text.seek(0)
        try:
            process = subprocess.Popen(
                [*command, f"-I{_INCLUDE}", "-o", str(output), "-x", "c++", "-", "-lgcc"],
                stdin=text,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            _fail(f"cannot run `{command[0]}`: {error.strerror}", loc)
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)


def _fail(message: str, loc: _core.SourceLoc, notes: list[str] | None = None) -> NoReturn:
    way_out = "set CXX to g++ 12 or later, or use `--via ir`, which needs no compiler"
    raise _core.DiagnosticError(_core.Diagnostic("toolchain", message, [_core.Label(loc)], notes or [], way_out))
