"""Places in the user's source, and the exceptions that carry a diagnostic about them."""

from __future__ import annotations

import functools
import itertools
import linecache
import os
import sys
import sysconfig
from types import CodeType, FrameType
from typing import NoReturn

from jumar._core import Diagnostic, DiagnosticError, Label, SourceLoc
from jumar._runtime.diagnostics import PACKAGE, is_internal

_LIBRARIES = (PACKAGE, "<frozen", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")))


@functools.cache
def _also(kind: type) -> type[Exception]:
    """A DiagnosticError that `except kind` catches too."""
    members = {"__init__": BaseException.__init__, "__str__": BaseException.__str__, "__module__": "jumar"}
    try:
        return type("DiagnosticError", (DiagnosticError, kind), members)
    except TypeError:
        return DiagnosticError


def _carry(diagnostic: Diagnostic, kind: type) -> Exception:
    try:
        return _also(kind)(diagnostic)
    except TypeError:
        return DiagnosticError(diagnostic)


def fail(code: str, message: str, help: str, kind: type[Exception] = ValueError) -> NoReturn:
    """Raises a diagnostic with no place yet: `locate` adds that on the way out."""
    raise _carry(Diagnostic(code, message, help=help), kind)


def bad_argument(message: str, help: str, kind: type[Exception] = ValueError) -> NoReturn:
    fail("bad-argument", message, help, kind)


def unsupported(message: str, help: str) -> NoReturn:
    fail("unsupported-python", message, help, TypeError)


def span(file: str, line: int, column: int, end_line: int | None, end_column: int | None) -> SourceLoc:
    """From Python's positions, whose columns count from 0. What runs over several lines is cut at the first."""
    if end_line != line or end_column is None:
        end_column = len(linecache.getline(file, line).rstrip().encode())
    return SourceLoc(file, line, column + 1, end_column + 1)


def _position(code: CodeType, instruction: int, line: int) -> SourceLoc:
    first, last, column, end_column = next(itertools.islice(code.co_positions(), instruction // 2, None))
    if first and column is not None:
        return span(code.co_filename, first, column, last, end_column)
    return SourceLoc(code.co_filename, line)


def caller() -> SourceLoc:
    """The expression that called into Jumar."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and is_internal(frame.f_code.co_filename):
        frame = frame.f_back
    return _position(frame.f_code, frame.f_lasti, frame.f_lineno)


def fail_at_caller(code: str, message: str, help: str, kind: type[Exception]) -> NoReturn:
    """For what a script does outside any kernel, where nothing else would add the place."""
    raise _carry(Diagnostic(code, message, [Label(caller())], help=help), kind)


def _deepest_place(error: Exception, around: SourceLoc) -> SourceLoc:
    place = around
    trace = error.__traceback__
    while trace:
        code = trace.tb_frame.f_code
        if code.co_filename == around.file or not code.co_filename.startswith(_LIBRARIES):
            place = _position(code, trace.tb_lasti, trace.tb_lineno)
        trace = trace.tb_next
    return place


def locate(error: Exception, around: SourceLoc) -> Exception:
    """`error` as a diagnostic at the user's innermost line that led to it, still catchable as what it was."""
    if isinstance(error, DiagnosticError):
        diagnostic: Diagnostic = error.args[0]
        if not (diagnostic.labels and diagnostic.labels[0].loc.line):
            diagnostic.labels = [Label(_deepest_place(error, around))]
        return error.with_traceback(None)
    what = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    help = "this Python ran on the host while the kernel was being compiled: fix it, or what it was given"
    if isinstance(error, NameError):
        help = "define the name first; a name bound inside a loop, a `with` or a run-time `if` ends with that block"
    if isinstance(error, RecursionError):
        what = "calls and branches nest too deeply here for Python's recursion limit"
        help = (
            "calls are inlined, so a recursion must end on a condition known while compiling; "
            "if this one does, raise the limit with `sys.setrecursionlimit`"
        )
    diagnostic = Diagnostic("invalid-kernel", what, [Label(_deepest_place(error, around))], help=help)
    located = _carry(diagnostic, type(error))
    vars(located).update(vars(error))
    return located
