"""How one case went, as data and in words."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from jumar import _core
from jumar._input.errors import InputError
from jumar._runtime.diagnostics import headline, to_json
from jumar._runtime.options import Options
from jumar._runtime.session import Session
from jumar._verify.cases import Case
from jumar._verify.compare import Comparison, mismatches
from jumar._verify.verdict import Verdict


@dataclass
class Outcome:
    case: Case
    inputs: str
    comparisons: list[Comparison] = field(default_factory=list)
    fault: _core.Diagnostic | None = None
    remarks: list[str] = field(default_factory=list)
    estimated_us: float | None = None

    @property
    def verdict(self) -> Verdict:
        if self.fault:
            return Verdict.of(self.fault)
        return Verdict.PRECISION_FAIL if mismatches(self.comparisons) else Verdict.PRECISION_PASS

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PRECISION_PASS

    @property
    def max_diff(self) -> float:
        return max((comparison.max_diff for comparison in self.comparisons), default=0.0)

    def as_markdown(self, earlier: Sequence["Outcome"]) -> str:
        """Without the remarks that `earlier` cases have made."""
        line = f"- case {self.case.number} {'PASS' if self.passed else 'FAIL'}: {self.inputs}"
        if self.passed:
            line += f"; max_diff {self.max_diff:.3g}"
            line += "" if self.estimated_us is None else f", estimated {self.estimated_us:.1f} us"
        details = [] if self.passed else [f"from {self.case.place}"]
        details += [headline(self.fault)] if self.fault else []
        details += mismatches(self.comparisons)
        details += [remark for remark in self.remarks if not any(remark in other.remarks for other in earlier)]
        return "\n  - ".join([line, *details])

    def as_json(self) -> dict[str, Any]:
        return {
            "case": self.case.number,
            "place": self.case.place,
            "inputs": self.inputs,
            "verdict": self.verdict.name,
            "outputs": list(map(asdict, self.comparisons)),
            "diagnostic": self.fault and to_json(self.fault),
            "remarks": self.remarks,
            "estimated_us": self.estimated_us,
        }


def tally(outcomes: Sequence[Outcome]) -> str:
    """Raises InputError if they all pass only because there was nothing to compare."""
    passed = sum(outcome.passed for outcome in outcomes)
    if passed == len(outcomes) and not any(it.elements for outcome in outcomes for it in outcome.comparisons):
        raise InputError("nothing was compared: on every case the model's result is empty, or all NaN")
    return f"{passed} of {len(outcomes)} cases pass"


def spoils_result(found: _core.Diagnostic) -> bool:
    """An output that was never written holds zeros, which may merely happen to be right."""
    return found.severity == "error" or found.code == "unwritten-output"


class WatchingSession(Session):
    """A session keeps a fault once, but each case that has it must fail. Clear `heard` before each."""

    def __init__(self, options: Options, *, quiet: bool = False) -> None:
        super().__init__(options, quiet=quiet)
        self.heard: list[_core.Diagnostic] = []

    def record(self, diagnostics: Iterable[_core.Diagnostic]) -> None:
        self.heard = list(diagnostics)
        super().record(self.heard)
