"""`jumar develop` and `jumar verify FILE`: what they print, and how they end."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from jumar._cli import script
from jumar._cli.common import conduct, refuse, refusing
from jumar._cli.output import stdout_kept_clear
from jumar._develop import Mode
from jumar._develop.outcome import run_tests
from jumar._develop.review import warnings_of_passed
from jumar._develop.stage_result import FORMAT, StageResult
from jumar._input.errors import InputError
from jumar._progress import working
from jumar._runtime.activation import install
from jumar._runtime.options import Options
from jumar._runtime.session import Session

_REFUSAL = {"format": FORMAT, "verdict": None}


def _conclude(session: Session, result: StageResult, as_json: bool, **more: Any) -> NoReturn:
    session.launches += result.outcome.launches
    session.record(result.outcome.diagnostics)
    print(json.dumps(result.as_json() | more, indent=1) if as_json else result.as_markdown())
    sys.exit(result.outcome.verdict.value)


def _conduct(work: Callable[[Session], None], options: Options, report: Path | None, as_json: bool) -> NoReturn:
    session = Session(options)
    conduct(session, report, refusing(lambda: work(session), _REFUSAL if as_json else None))


def verify_file(file: Path, level: str, options: Options, report: Path | None, as_json: bool) -> NoReturn:
    def work(session: Session) -> NoReturn:
        if options.hazards == "off":
            raise InputError("a pass means that there was no hazard, so `--hazards` cannot be `off`")
        if not re.fullmatch("l[012]|boundary|all", level, re.IGNORECASE):
            raise InputError(f"`--level` is L0 or all, or also L1, L2 or boundary if the file takes those; not {level}")
        with working(f"testing {file}"):
            outcome = run_tests(file, level, options)
        _conclude(session, StageResult(file, outcome, "verify"), as_json)

    _conduct(work, options, report, as_json)


@dataclass
class Developing:
    design: Path
    review: Path
    project: str | None
    mode: Mode
    attempt: int
    last_failure: str
    revision: int
    max_attempts: int
    as_json: bool

    def conduct(self, options: Options, report: Path | None) -> NoReturn:
        if self.project is not None and not re.fullmatch(r"[a-z_][a-z0-9_]*", self.project):
            refuse(f"the project's name must be snake_case, such as my_ops, not {self.project!r}")
        _conduct(self._work, options, report, self.as_json)

    def _work(self, session: Session) -> NoReturn:
        warnings = [f"the review warns: {title}" for title in warnings_of_passed(self.review)]
        install()  # before PyTorch is imported
        from jumar._develop.attempt import Attempt, Attempts
        from jumar._develop.design import Design

        first = Attempt(Design(self.design), session.options, self.mode, self.attempt, self.revision, self.last_failure)
        attempts = Attempts(first)
        try:
            with stdout_kept_clear():
                outcome = attempts.run(self.max_attempts)
        except OSError as error:
            raise script.UsageError(f"cannot write beside {self.design}: {error.strerror}") from None
        last, consulted = attempts.current, [self.design, self.review]
        remarks = [*last.remarks, *warnings, *filter(None, [attempts.blockage])]
        result = StageResult(last.path, outcome, last.mode, self.project, last.action, consulted, remarks)
        _conclude(session, result, self.as_json, attempts=attempts.history)
