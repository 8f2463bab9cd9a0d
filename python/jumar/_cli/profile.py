"""`jumar profile`: runs a script, then writes where its time went, however it ended."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from jumar._cli import script
from jumar._cli.output import stdout_kept_clear
from jumar._files import write_files
from jumar._profile.report import report_page
from jumar._profile.run import ProfilingSession
from jumar._profile.summary import as_text, summary_of
from jumar._profile.table import pipe_utilization
from jumar._profile.trace import perfetto_trace

_PAGE, _TRACE, _TABLE = _FILES = ("report.html", "trace.json", "PipeUtilization.csv")


def _unwritable(folder: Path, error: OSError) -> script.UsageError:
    return script.UsageError(f"cannot write to {folder}: {error.strerror}")


def _write(session: ProfilingSession, folder: Path, shown: Path, title: str, as_json: bool) -> None:
    summary, launches = summary_of(session), session.costliest()
    files = {_PAGE: report_page(session, summary, title)}
    if launches:
        files |= {_TRACE: perfetto_trace(launches), _TABLE: pipe_utilization(launches)}
    try:
        encoded = {folder / name: text.encode(errors="replace") for name, text in reversed(files.items())}
        write_files(encoded, stale=[folder / name for name in _FILES])
    except OSError as error:
        raise _unwritable(shown, error) from None
    if as_json:
        print(json.dumps(summary | {"files": [str(folder / name) for name in files]}, indent=1))
    elif launches:
        print(as_text(summary), end="")
    sys.stdout.flush()
    print(f"jumar: wrote {', '.join(files)} to {shown}", file=sys.stderr)


def profile(session: ProfilingSession, target: str, run: Callable[[], None], output: Path, as_json: bool) -> None:
    folder = output.absolute()  # the script may change directory
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(output, error) from None
    try:
        with stdout_kept_clear(as_json), session.recording_errors():
            run()
    finally:
        if session.launches or session.diagnostics:
            _write(session, folder, output, Path(target).name, as_json)
    if not session.launches:
        raise script.UsageError(f"{target} launched no kernel, so there is nothing to profile")
