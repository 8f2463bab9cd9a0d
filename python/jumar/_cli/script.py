"""Runs the user's program as Python would, and turns the way it ends into an exit status."""

import builtins
import importlib.util
import os
import runpy
import signal
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path

from jumar import _core
from jumar._ascendc.program import SUFFIXES
from jumar._ascendc.unit import Unit
from jumar._cli import program
from jumar._files import NO_ROOM, read_bytes, read_rest
from jumar._frontend.lines import keep_text
from jumar._runtime.activation import install
from jumar._runtime.diagnostics import as_typed, is_users_frame
from jumar._runtime.session import Session, current_session

FAILED, USAGE, DIAGNOSED = 1, 2, 3
_SIGNALLED = 128
_STANDARD_INPUT = "-"


class UsageError(BaseException):
    """The command cannot be carried out as given. It passes through a script's `except Exception`."""


def read(file: str) -> bytes:
    if any(0xDC80 <= ord(letter) <= 0xDCFF for letter in os.path.abspath(file)):
        raise UsageError(f"the path of {os.fsencode(file)!r} is not UTF-8: rename it")
    try:
        return read_rest(sys.stdin.buffer) if file == _STANDARD_INPUT else read_bytes(file)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None


def run_file(file: str, args: list[str], *, on_npu: bool = True) -> None:
    source = read(file)
    if file.endswith(".jir"):
        raise UsageError(f"{file} is a kernel without a script to call it: give it to `jumar compile`")
    path = "<stdin>" if file == _STANDARD_INPUT else os.path.abspath(file)
    code = compile(source, path, "exec", dont_inherit=True)
    if file == _STANDARD_INPUT:
        keep_text(path, importlib.util.decode_source(source))
    if on_npu:
        install()
    main = types.ModuleType("__main__")
    vars(main).update(__file__=path, __cached__=None, __builtins__=builtins)
    sys.modules["__main__"] = main
    sys.argv = [file, *args]
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    exec(code, vars(main))


def _run_module(name: str, args: list[str]) -> None:
    install()
    sys.argv = ["-m", *args]
    sys.path[0] = os.getcwd()
    try:
        found = importlib.util.find_spec(name)
    except (ImportError, ValueError) as error:
        raise UsageError(f"cannot run the module `{name}`: {error}") from None
    if found is None:
        raise UsageError(f"there is no module named `{name}`")
    current_session().under_pytest = name == "pytest"
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def unit_of(file: Path, build: program.BuildOptions) -> Unit:
    for source in (file, *build.more_sources):
        read(str(source))
    try:
        return build.unit(file)
    except ValueError as error:
        raise UsageError(str(error)) from None


def run(target: str, args: list[str], *, is_module: bool, build: program.BuildOptions | None = None) -> None:
    if target.endswith(SUFFIXES) and not is_module:
        sys.exit(program.run(unit_of(Path(target), build or program.BuildOptions()), args))
    elif build:
        raise UsageError(f"-D, -I and --source are for an Ascend C program, and {target} is not one")
    else:
        (_run_module if is_module else run_file)(target, args)


def _keep_users_frames(shown: traceback.TracebackException | None) -> None:
    if shown is not None:
        shown.stack[:] = filter(is_users_frame, shown.stack)
        for linked in (shown.__cause__, shown.__context__, *(getattr(shown, "exceptions", None) or ())):
            _keep_users_frames(linked)


def _explain(error: BaseException, session: Session) -> None:
    sys.stdout.flush()
    shown = traceback.TracebackException.from_exception(error)
    everything = bool(os.environ.get("JUMAR_TRACEBACK"))
    if not everything:
        _keep_users_frames(shown)
    if isinstance(error, _core.DiagnosticError):
        session.record_fatal(error.args[0])
    if everything or not isinstance(error, _core.DiagnosticError):
        print("".join(shown.format()), end="", file=sys.stderr)
    elif shown.stack:
        place = f"{as_typed(shown.stack[-1].filename)}:{shown.stack[-1].lineno}"
        print(f"jumar: stopped by error[{error.args[0].code}] at {place}", file=sys.stderr)


def _own_status(work: Callable[[], None], session: Session) -> int:
    try:
        work()
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return int(request.code or 0)
        print(request.code, file=sys.stderr)
        return FAILED
    except Exception as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise
        _explain(error, session)
        return DIAGNOSED if isinstance(error, _core.DiagnosticError) else FAILED
    return 0


def status_of(work: Callable[[], None], session: Session) -> int:
    # Ending by an exception lets the report be written when a CI job is cancelled.
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(_SIGNALLED + number))
    try:
        status = _own_status(work, session)
    except KeyboardInterrupt:
        print("jumar: interrupted", file=sys.stderr)
        return _SIGNALLED + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, previous)
    return DIAGNOSED if session.call_failed and not session.under_pytest else status
