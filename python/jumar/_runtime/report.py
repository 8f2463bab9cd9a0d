"""The JSON record of a run."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

from jumar._files import write_text
from jumar._runtime.diagnostics import from_json, to_json
from jumar._runtime.session import Launch, Session

FORMAT = 1


def report_of(session: Session) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "launches": [dataclasses.asdict(launch) for launch in session.launches],
        "diagnostics": [to_json(diagnostic) for diagnostic in session.diagnostics],
    }


def merge_report(session: Session, report: dict[str, Any]) -> None:
    """Adds what another process of the same run found."""
    session.launches += [Launch(**launch) for launch in report["launches"]]
    session.record(from_json(entry) for entry in report["diagnostics"])


def write_report(session: Session, path: Path, *, finished: bool = True) -> None:
    """A reader sees the old file or the whole new one."""
    text = json.dumps(report_of(session) | {"finished": finished}, indent=1) + "\n"
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_text(text)
    else:
        write_text(path, text)


def begin_report(session: Session, path: str | os.PathLike[str]) -> Path:
    """Writes the report while it is still empty, so that a bad path fails early and no stale report outlives a kill.

    It says that the run is not finished, or it would pass for that of a clean one.
    The path returned stays right if the script changes directory.
    """
    absolute = Path(path).absolute()
    if absolute.is_file() or absolute.is_dir() or not absolute.exists():
        write_report(session, absolute, finished=False)
    return absolute
