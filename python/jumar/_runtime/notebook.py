"""Under IPython, each run of a cell shows its own diagnostics, and a traceback has only the user's frames."""

import os
import traceback

from jumar import _core
from jumar._runtime.diagnostics import headline, ipython, is_users_frame, shown_name
from jumar._runtime.session import current_session


def _before_cell(_: object) -> None:
    current_session().forget_shown()


def _traceback(error: _core.DiagnosticError) -> list[str]:
    current_session().record_fatal(error.args[0])
    frames = filter(is_users_frame, traceback.extract_tb(error.__traceback__)[1:])  # the first is IPython's
    calls = [f"{shown_name(it.filename)}:{it.lineno}\n    {it.line}" for it in frames]
    return [*calls, f"DiagnosticError: {headline(error.args[0])}"]


def join_ipython() -> None:
    if shell := ipython():
        shell.events.register("pre_run_cell", _before_cell)
        if not os.environ.get("JUMAR_TRACEBACK"):
            _core.DiagnosticError._render_traceback_ = _traceback  # type: ignore[attr-defined]
