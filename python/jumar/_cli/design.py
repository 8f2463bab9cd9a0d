"""`jumar design`: what it prints, and how it ends."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from jumar import _core
from jumar._cli.output import stdout_kept_clear
from jumar._cli.script import DIAGNOSED, FAILED, UsageError
from jumar._design import assisted
from jumar._design.check import outcomes, wrapper_report
from jumar._design.errors import UnsupportedError
from jumar._design.task import WRAPPER, Task
from jumar._input.errors import InputError
from jumar._llm import LanguageModel, LanguageModelError
from jumar._progress import working
from jumar._runtime.diagnostics import to_json
from jumar._verify.outcome import Outcome, WatchingSession, tally

FORMAT = 1


@dataclass
class Designing:
    session: WatchingSession
    folder: Path
    checks: bool
    keeps: bool
    as_json: bool
    record: dict[str, Any] = field(default_factory=dict)

    def run(self) -> NoReturn:
        self.record = {"format": FORMAT, "result": None, "summary": "", "files": [], "backups": []}
        self.record |= dict.fromkeys(("written_by", "unsupported", "wrapper_check", "cases"))
        try:
            with stdout_kept_clear(self.as_json):
                status = self._design()
        except UnsupportedError as error:
            advice = "rewrite that part of the model, or set LLM_BASE_URL to have a language model try"
            self.session.record_fatal(
                _core.Diagnostic("not-implemented", str(error), [], ["nothing was written"], advice)
            )
            self.record |= {"summary": str(error), "unsupported": error.operation}
            status = DIAGNOSED
        except (InputError, LanguageModelError) as error:
            self.record["summary"] = str(error)
            raise UsageError(str(error)) from None
        finally:
            if self.as_json:
                print(json.dumps(self.record | {"diagnostics": list(map(to_json, self.session.diagnostics))}, indent=1))
        self.session.call_failed = False
        sys.exit(status)

    def _say(self, line: str) -> None:
        if not self.as_json:
            print(line, flush=True)

    def _design(self) -> int:
        task = Task(self.folder)
        if not self.keeps:
            self._write(task)
        report = wrapper_report(self.folder)
        self.record["wrapper_check"] = report.to_json(str(self.folder / WRAPPER))
        self._say(f"- wrapper check: {'fail: ' + report.fault if report.failed else 'pass'}")
        status = FAILED if report.failed else 0
        if self.checks and not report.failed:
            status = self._compare(task)
        else:
            self.record["summary"] = report.fault or "not compared with the model: `--check` does that"
        if self.checks or report.failed:
            self.record["result"] = "fail" if status else "pass"
        self._say(
            f"\n{self.record['summary']}" * (not report.failed)
            + (f"\nResult: {self.record['result']}" if self.record["result"] else "")
        )
        return status

    def _write(self, task: Task) -> None:
        try:
            with working("planning the kernel"):
                planned = task.plan()
            files, author = planned.files, "planner"
            self._say(f"- kernels: {planned.kernels}; stages in one launch: at most {planned.most_stages}")
        except UnsupportedError as refusal:
            if not (model := LanguageModel.from_environment()):
                raise
            self._say(f"- {refusal}; asking {model.name}")
            files, author = assisted.ask(model, task, refusal, self.session.options), model.name
        backups = task.write(files)
        self.record |= {
            "written_by": author,
            "files": [str(self.folder / path) for path in files],
            "backups": list(map(str, backups)),
        }
        for path in self.record["files"]:
            self._say(f"- wrote {path}")
        for path in backups:
            self._say(f"- kept the edited file as {path}")

    def _compare(self, task: Task) -> int:
        seen: list[Outcome] = []
        for outcome in outcomes(task, self.folder, self.session):
            self._say(outcome.as_markdown(seen))
            seen.append(outcome)
        max_diff = max(outcome.max_diff for outcome in seen)
        self.record["summary"] = f"{tally(seen)}, max_diff {max_diff:.3g}"
        self.record |= {"cases": [outcome.as_json() for outcome in seen], "max_diff": max_diff}
        if any(outcome.fault for outcome in seen):
            return DIAGNOSED
        return 0 if all(outcome.passed for outcome in seen) else FAILED
