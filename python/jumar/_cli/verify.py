"""`jumar verify DIR`: what it prints, and how it ends."""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from jumar import _core
from jumar._cli.script import UsageError
from jumar._input.errors import InputError
from jumar._operator.operator import Operator
from jumar._runtime.diagnostics import headline, to_json
from jumar._verify.cases import read_cases
from jumar._verify.compare import Tolerance
from jumar._verify.model import ModelFile
from jumar._verify.operator import Outcome, WatchingSession, check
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
                    print(lines_of(outcome, outcomes), flush=True)
                outcomes.append(outcome)
            verdict = Verdict.worst(outcome.verdict for outcome in outcomes)
            if verdict is Verdict.PRECISION_PASS and not any(c.elements for o in outcomes for c in o.comparisons):
                raise InputError("nothing was compared: on every case the model's result is empty, or all NaN")
            passed = sum(outcome.verdict is Verdict.PRECISION_PASS for outcome in outcomes)
            summary = f"{passed} of {len(outcomes)} cases pass"
        except _core.DiagnosticError as error:
            self.session.record_fatal(error.args[0])
            verdict, summary = Verdict.of(error.args[0]), f"the operator cannot be loaded: {headline(error.args[0])}"
        except (InputError, FileNotFoundError) as error:
            if self.as_json:
                print(json.dumps({"format": FORMAT, "verdict": None, "summary": str(error)}))
            raise UsageError(str(error)) from None
        self._conclude(verdict, summary, outcomes)

    def _outcomes(self) -> Iterator[Outcome]:
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file: give an operator's folder, with op_host and op_kernel in it")
        if self.model is None:
            raise InputError("give `--model`, a Python file whose class `Model` computes the expected result")
        if self.session.options.hazards == "off":
            raise InputError("a pass means that there was no hazard, so `--hazards` cannot be `off`")
        cases = read_cases(self.cases) if self.cases else None
        with self._printing_aside():
            model = ModelFile(self.model)
            cases = cases or model.cases()
            operator = Operator(self.folder)
        for case in cases:
            with self._printing_aside():
                outcome = check(operator, model, case, self.tolerance, self.session)
            yield outcome

    def _printing_aside(self) -> contextlib.AbstractContextManager[Any]:
        """What the model and the operator print must not mix with the JSON."""
        return contextlib.redirect_stdout(sys.stderr if self.as_json else sys.stdout)

    def _conclude(self, verdict: Verdict, summary: str, outcomes: list[Outcome]) -> NoReturn:
        max_diff = max((outcome.max_diff for outcome in outcomes if outcome.comparisons), default=None)
        if self.as_json:
            result = {
                "format": FORMAT,
                "verdict": verdict.name,
                "summary": summary,
                "max_diff": max_diff,
                "cases": list(map(json_of, outcomes)),
                "diagnostics": list(map(to_json, self.session.diagnostics)),
            }
            print(json.dumps(result, indent=1))
        else:
            print(
                "\n" * bool(outcomes)
                + f"{verdict} {summary}"
                + ("" if max_diff is None else f", max_diff {max_diff:.3g}")
            )
        self.session.call_failed = False  # the verdict has its own statuses
        sys.exit(verdict.value)


def lines_of(outcome: Outcome, earlier: list[Outcome]) -> str:
    passed = outcome.verdict is Verdict.PRECISION_PASS
    line = f"- case {outcome.case.number} {'PASS' if passed else 'FAIL'}: {outcome.inputs}"
    if passed:
        line += f"; max_diff {outcome.max_diff:.3g}"
        line += "" if outcome.estimated_us is None else f", estimated {outcome.estimated_us:.1f} us"
    details = [] if passed else [f"from {outcome.case.place}"]
    details += [headline(outcome.fault)] if outcome.fault else []
    details += [f"`{c.output}` {c.mismatch}" for c in outcome.comparisons if c.mismatch]
    details += [remark for remark in outcome.remarks if not any(remark in other.remarks for other in earlier)]
    return "\n  - ".join([line, *details])


def json_of(outcome: Outcome) -> dict[str, Any]:
    return {
        "case": outcome.case.number,
        "place": outcome.case.place,
        "inputs": outcome.inputs,
        "verdict": outcome.verdict.name,
        "outputs": list(map(dataclasses.asdict, outcome.comparisons)),
        "diagnostic": outcome.fault and to_json(outcome.fault),
        "remarks": outcome.remarks,
        "estimated_us": outcome.estimated_us,
    }
