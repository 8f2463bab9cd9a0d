"""Diagnostics meet the user's source here: the caller's line, silencing comments, and printing."""

import codecs
import contextlib
import functools
import linecache
import os
import re
import runpy
import sys
import traceback
from types import FrameType
from typing import Any

from jumar import _core
from jumar._files import read_bytes

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_IGNORE = re.compile(r"(?:#|//)\s*jumar:\s*ignore\[([^\]]*)\]")
_COLOURS = (
    (r"\Aerror\[[\w-]+\]", "1;31"),
    (r"\Awarning\[[\w-]+\]", "1;33"),
    (r"^ *(-->|\d* \|)", "34"),
    (r"^(note|help):", "1;36"),
)
_STARTED_IN = ""
with contextlib.suppress(FileNotFoundError):  # the folder may have been deleted
    _STARTED_IN = os.path.join(os.getcwd(), "")


def as_typed(file: str) -> str:
    """Relative to where the user is, if it is below there, wherever a script has gone since."""
    return file.removeprefix(_STARTED_IN)


def is_internal(file: str) -> bool:
    return file.startswith(PACKAGE)


def is_users_frame(frame: traceback.FrameSummary) -> bool:
    machinery = frame.filename.startswith("<frozen ") or frame.filename in (runpy.__file__, contextlib.__file__)
    return not machinery and not is_internal(frame.filename)


def ipython() -> Any:
    """The shell that is running, if one is."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def shown_name(file: str) -> str:
    """A notebook's cell goes by its number, as in `In[3]`: its file does not exist."""
    shell = ipython()
    cell = shell and shell.compile.format_code_name(file)
    return cell[1] if cell else file


def caller_label(text: str = "") -> _core.Label:
    """The innermost line on the stack that is neither Jumar's nor PyTorch's."""
    torch = sys.modules.get("torch")
    libraries = (PACKAGE, *(folder + os.sep for folder in getattr(torch, "__path__", ())))
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(libraries):
        frame = frame.f_back
    return _core.Label(_core.SourceLoc(frame.f_code.co_filename, frame.f_lineno), text)


def at_caller(diagnostic: _core.Diagnostic) -> _core.Diagnostic:
    """A fault in the arguments of a call points at the call first."""
    declared = [_core.Label(label.loc, label.text or "declared here") for label in diagnostic.labels]
    diagnostic.labels = [caller_label("called here"), *declared]
    return diagnostic


def error_at_caller(code: str, message: str, help: str = "", notes: list[str] | None = None) -> _core.DiagnosticError:
    return _core.DiagnosticError(_core.Diagnostic(code, message, [caller_label()], notes or [], help))


def reworded(diagnostic: _core.Diagnostic, **changes: Any) -> _core.Diagnostic:
    """A copy with another `message`, `notes` or `help`."""
    fields = {name: getattr(diagnostic, name) for name in ("code", "message", "labels", "notes", "help")}
    return _core.Diagnostic(**fields | changes, warning=diagnostic.severity == "warning")


@functools.lru_cache(maxsize=64)
def _lines_of_c(file: str, changed_ns: int) -> list[str]:
    """A byte that is not UTF-8, as in a comment in GBK, becomes one `?`, so that the columns hold."""
    lines = read_bytes(file).removeprefix(codecs.BOM_UTF8).splitlines()
    return [line.decode(errors="surrogateescape").encode(errors="replace").decode() + "\n" for line in lines]


def source_line(file: str, number: int) -> str:
    """Empty if it cannot be had."""
    if not file.endswith(".py") and number > 0:
        with contextlib.suppress(OSError, IndexError):  # a notebook's cell is no file
            return _lines_of_c(file, os.stat(file).st_mtime_ns)[number - 1]
    return linecache.getline(file, number)


def _source_lines(diagnostic: _core.Diagnostic) -> list[str]:
    return [source_line(label.loc.file, label.loc.line) for label in diagnostic.labels]


def is_silenced(diagnostic: _core.Diagnostic) -> bool:
    """Whether a line that it points at says `# jumar: ignore[its-code]`."""
    lists = (codes for line in _source_lines(diagnostic) for codes in _IGNORE.findall(line))
    return any(diagnostic.code == code.strip() for codes in lists for code in codes.split(","))


def headline(diagnostic: _core.Diagnostic) -> str:
    return f"{diagnostic.severity}[{diagnostic.code}]: {diagnostic.message}"


def render(diagnostic: _core.Diagnostic) -> str:
    return diagnostic.render(_source_lines(diagnostic))


def show(diagnostic: _core.Diagnostic) -> None:
    text = re.sub(r"(?<=--> ).*", lambda place: as_typed(place[0]), render(diagnostic))
    for label in diagnostic.labels:
        text = text.replace(label.loc.file, shown_name(label.loc.file))
    if sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        for pattern, style in _COLOURS:
            text = re.sub(pattern, f"\x1b[{style}m\\g<0>\x1b[0m", text, flags=re.MULTILINE)
    if not sys.stdout.closed:
        sys.stdout.flush()  # keeps the order of events when both streams go to one file
    print(text, end="", file=sys.stderr, flush=True)


def to_json(diagnostic: _core.Diagnostic) -> dict[str, Any]:
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "locations": [
            {"file": label.loc.file, "line": label.loc.line, "column": label.loc.column, "label": label.text}
            for label in diagnostic.labels
            if label.loc.line > 0
        ],
        "notes": list(diagnostic.notes),
        "help": diagnostic.help,
    }


def from_json(entry: dict[str, Any]) -> _core.Diagnostic:
    labels = [
        _core.Label(_core.SourceLoc(at["file"], at["line"], at["column"]), at["label"]) for at in entry["locations"]
    ]
    return _core.Diagnostic(
        entry["code"], entry["message"], labels, entry["notes"], entry["help"], entry["severity"] == "warning"
    )
