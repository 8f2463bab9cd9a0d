"""`jumar verify DIR`: what it prints, and how it ends."""

import dataclasses
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from jumar import _core
from jumar._cli.output import stdout_kept_clear
from jumar._cli.script import UsageError
from jumar._files import NoRoomError
from jumar._input.errors import InputError
from jumar._operator.operator import Operator
from jumar._progress import counting
from jumar._runtime.diagnostics import headline, to_json
from jumar._verify.cases import read_cases
from jumar._verify.compare import Tolerance
from jumar._verify.model import ModelFile
from jumar._verify.operator import check
from jumar._verify.outcome import Outcome, WatchingSession, tally
from jumar._verify.verdict import Verdict

FORMAT = 1


@dataclasses.dataclass
class Verification:
    session: WatchingSession
    folder: Path
    model: Path | None
    cases: Path | None
    tolerance: Tolerance
    as_json: bool

    def run(self) -> NoReturn:
        outcomes: list[Outcome] = []
        try:
            for outcome in self._outcomes():
                if not self.as_json:
                    print(outcome.as_markdown(outcomes), flush=True)
                outcomes.append(outcome)
            verdict = Verdict.worst(outcome.verdict for outcome in outcomes)
            summary = tally(outcomes)
        except _core.DiagnosticError as error:
            self.session.record_fatal(error.args[0])
            verdict, summary = Verdict.of(error.args[0]), f"the operator cannot be loaded: {headline(error.args[0])}"
        except (InputError, FileNotFoundError, NoRoomError) as error:
            if self.as_json:
                print(json.dumps({"format": FORMAT, "verdict": None, "summary": str(error)}))
            raise UsageError(str(error)) from None
        self._conclude(verdict, summary, outcomes)

    def _outcomes(self) -> Iterator[Outcome]:
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file: give an operator's folder, with op_host and op_kernel in it")
        reference = self.model or self.folder / "model.py"
        if self.model is None and not reference.is_file():
            raise InputError("give `--model`, a Python file whose class `Model` computes the expected result")
        if self.session.options.hazards == "off":
            raise InputError("a pass means that there was no hazard, so `--hazards` cannot be `off`")
        cases = read_cases(self.cases) if self.cases else None
        with stdout_kept_clear(self.as_json):
            model = ModelFile(reference)
            cases = cases or model.cases()
            operator = Operator(self.folder)
        for case in counting("checking cases", cases):
            with stdout_kept_clear(self.as_json):
                outcome = check(operator, model, case, self.tolerance, self.session)
            yield outcome

    def _conclude(self, verdict: Verdict, summary: str, outcomes: list[Outcome]) -> NoReturn:
        max_diff = max((outcome.max_diff for outcome in outcomes if outcome.comparisons), default=None)
        if self.as_json:
            result = {
                "format": FORMAT,
                "verdict": verdict.name,
                "summary": summary,
                "max_diff": max_diff,
                "cases": [outcome.as_json() for outcome in outcomes],
                "diagnostics": list(map(to_json, self.session.diagnostics)),
            }
            print(json.dumps(result, indent=1))
        else:
            largest = "" if max_diff is None else f", max_diff {max_diff:.3g}"
            print("\n" * bool(outcomes) + f"{verdict} {summary}{largest}")
        self.session.call_failed = False  # the verdict has its own statuses
        sys.exit(verdict.value)
