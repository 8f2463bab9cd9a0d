"""`jumar develop` and `jumar verify FILE`: what they print, and how they end."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from jumar._cli import script
from jumar._cli.common import Json, MaxSteps, Report, Soc, Strict, Threads, conduct, options_of, refuse, refusing
from jumar._cli.output import stdout_kept_clear, working
from jumar._develop.outcome import run_tests
from jumar._develop.stage_result import FORMAT, Mode, StageResult
from jumar._input.errors import InputError
from jumar._runtime.activation import install
from jumar._runtime.options import Options
from jumar._runtime.session import Session

REFUSAL = {"format": FORMAT, "verdict": None}


def _conclude(session: Session, result: StageResult, as_json: bool, **more: Any) -> NoReturn:
    session.launches += result.outcome.launches
    session.record(result.outcome.diagnostics)
    print(json.dumps(result.as_json() | more, indent=1) if as_json else result.as_markdown())
    sys.exit(result.outcome.verdict.value)


def verify_file(session: Session, file: Path, level: str, as_json: bool) -> NoReturn:
    if session.options.hazards == "off":
        raise InputError("a pass means that there was no hazard, so `--hazards` cannot be `off`")
    if not re.fullmatch("l[012]|boundary|all", level, re.IGNORECASE):
        raise InputError(f"`--level` is L0 or all, or also L1, L2 or boundary if the file takes those; not {level}")
    with working(f"testing {file}"):
        outcome = run_tests(file, level, session.options)
    _conclude(session, StageResult(file, outcome, "verify"), as_json)


def develop(
    design: Annotated[Path, typer.Option(metavar="FILE", help="DESIGN.md; `{op}.py` is written beside it.")],
    review: Annotated[Path, typer.Option(metavar="FILE", help="REVIEW.md, which must be a pass.")],
    project: Annotated[str | None, typer.Option(metavar="NAME", help="By default, from the folders.")] = None,
    mode: Annotated[Mode, typer.Option()] = "first_impl",
    attempt: Annotated[int, typer.Option(metavar="N", min=1, help="This attempt's number; it names the backup.")] = 1,
    last_failure: Annotated[str, typer.Option(metavar="TEXT", help="For a language model, if there is one.")] = "",
    design_revision: Annotated[int, typer.Option(metavar="N", min=0, help="When it rises, work starts anew.")] = 0,
    max_attempts: Annotated[
        int, typer.Option(metavar="N", min=1, help="Go on repairing until a pass, or so many.")
    ] = 1,
    as_json: Json = False,
    soc: Soc = Options.soc,
    strict: Strict = False,
    threads: Threads = Options.threads,
    max_steps: MaxSteps = None,
    report: Report = None,
) -> None:
    """Write an operator from its design, test it, and give the verdict."""
    session = Session(options_of(soc, "error", strict, "ir", threads, max_steps))
    if project is not None and not re.fullmatch(r"[a-z_][a-z0-9_]*", project):
        refuse(f"the project's name must be snake_case, such as my_ops, not {project!r}")

    def work() -> NoReturn:
        from jumar._develop.review import warnings_of_passed

        warnings = [f"the review warns: {title}" for title in warnings_of_passed(review)]
        install()  # before PyTorch is imported
        from jumar._develop.attempt import Attempt, Attempts
        from jumar._develop.design import Design

        attempts = Attempts(Attempt(Design(design), session.options, mode, attempt, design_revision, last_failure))
        try:
            with stdout_kept_clear():
                outcome = attempts.run(max_attempts, working)
        except OSError as error:
            raise script.UsageError(f"cannot write beside {design}: {error.strerror}") from None
        last = attempts.current
        remarks = [*last.remarks, *warnings, *filter(None, [attempts.blockage])]
        result = StageResult(last.path, outcome, last.mode, project, last.action, [design, review], remarks)
        _conclude(session, result, as_json, attempts=attempts.history)

    conduct(session, report, refusing(work, REFUSAL if as_json else None))
