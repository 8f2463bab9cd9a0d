"""The Stage Result, which a conductor routes on."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumar._develop.outcome import BLOCKING, LEVELS, Outcome
from jumar._runtime.diagnostics import to_json
from jumar._verify.verdict import Verdict

FORMAT = 1
_MOST_FAULTS = 6


@dataclass
class StageResult:
    path: Path
    outcome: Outcome
    mode: str
    project: str | None = None
    action: str = ""
    consulted: list[Path] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def _levels(self) -> dict[str, dict[str, Any]]:
        results = {}
        for name in LEVELS:
            level = self.outcome.levels.get(name)
            is_blamed = name in BLOCKING and self.outcome.verdict is not Verdict.PRECISION_PASS
            word = "not run" if not level else "pass" if not level.faults else "fail" if is_blamed else "warn"
            results[name] = {
                "result": word,
                "cases": level.cases if level else 0,
                "faults": level.faults if level else [],
            }
        return results

    def _summary(self) -> str:
        outcome = self.outcome
        cases = sum(it.cases for name, it in outcome.levels.items() if name in BLOCKING)
        end = (
            f"{cases} blocking cases pass with no hazard"
            if outcome.verdict is Verdict.PRECISION_PASS
            else outcome.reason
        )
        sentence = f"{self.action}; {end}" if self.action else end
        return sentence + ", on the virtual NPU." * (outcome.verdict is Verdict.PRECISION_PASS)

    def as_json(self) -> dict[str, Any]:
        outcome, whole = self.outcome, self.path.absolute()
        is_laid_out = whole.parts[-4:-3] == ("examples",)
        faults = [line for level in outcome.levels.values() for line in level.faults if line != outcome.reason]
        more = [f"{len(faults) - _MOST_FAULTS} more cases"] * (len(faults) > _MOST_FAULTS)
        return {
            "format": FORMAT,
            "stage": 3,
            "mode": self.mode,
            "project": self.project or (whole.parts[-3] if is_laid_out else whole.stem),
            "operator": whole.stem,
            "output": "/".join(whole.parts[-4:]) if is_laid_out else min(str(whole), os.path.relpath(whole), key=len),
            "verdict": outcome.verdict.name,
            "test_results": self._levels(),
            "max_diff": outcome.max_diff,
            "design_error_summary": outcome.reason if outcome.verdict is Verdict.DESIGN_ERROR else "",
            "skills_consulted": list(map(str, self.consulted)),
            "summary": self._summary(),
            "issues": [*faults[:_MOST_FAULTS], *more, *self.remarks],
            "diagnostics": list(map(to_json, outcome.diagnostics)),
        }

    def as_markdown(self) -> str:
        values = self.as_json()
        del values["format"], values["diagnostics"]
        values["verdict"] = str(self.outcome.verdict)
        values["max_diff"] = "none" if self.outcome.max_diff is None else f"{self.outcome.max_diff:.3g}"
        values["skills_consulted"] = ", ".join(values["skills_consulted"]) or "none"
        values["issues"] = "; ".join(values["issues"]) or "none"
        lines = ["## Stage Result"]
        for key, value in values.items():
            if key != "test_results":
                lines.append(f"- {key}: {' '.join(str(value).split())}".rstrip())
                continue
            lines.append(f"- {key}:")
            for name, it in value.items():
                count = f" ({it['cases']} cases{'' if name in BLOCKING else ', 不阻塞'})"
                lines.append(f"  - {name}: {it['result']}{count * (it['result'] != 'not run')}")
        return "\n".join(lines)
