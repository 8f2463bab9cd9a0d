"""Runs a user's script under the test's session, without the seconds that a new process costs."""

import os
import runpy
from pathlib import Path
from unittest import mock

from jumar import DiagnosticError
from jumar._runtime.session import current_session

ROOT = Path(__file__).parents[2]


def run_script(path):
    """Gives the diagnostic that ended the script, if one did. The session has them all."""
    with mock.patch.dict(os.environ):  # scripts choose the NPUIR mode there
        os.environ.pop("TILELANG_ASCEND_MODE", None)
        try:
            runpy.run_path(str(path), run_name="__main__")
        except DiagnosticError as error:
            current_session().record_fatal(error.args[0])
            return error.args[0]
    return None


def lines_named(diagnostics, path):
    return {label.loc.line for found in diagnostics for label in found.labels if label.loc.file == str(path)}


def numbered(source, text):
    """The numbers of the lines of `source` that `text`, which is among them, takes up."""
    first = source[: source.rindex(text)].count("\n") + 1
    return set(range(first, first + len(text.splitlines())))
