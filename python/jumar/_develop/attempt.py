"""An attempt at `{op}.py`: write or repair it, test it, and keep what was there before."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumar import _core
from jumar._develop import Mode
from jumar._develop import source as code
from jumar._develop.design import Design
from jumar._develop.errors import DesignError
from jumar._develop.operator_file import Kernel, kernel_span, operator_file, revision_of, with_kernel
from jumar._develop.outcome import Outcome, run_tests
from jumar._develop.repairs import repairs_of
from jumar._develop.writers import NoKernelError, RefusedError, Writer
from jumar._files import keep_copy, write_text
from jumar._input.errors import InputError
from jumar._input.text import read_text
from jumar._llm import LanguageModel, LanguageModelError
from jumar._progress import working
from jumar._runtime.diagnostics import render
from jumar._runtime.options import Options
from jumar._verify.verdict import Verdict

_NEXT_MODE: dict[Verdict, Mode] = {Verdict.PRECISION_FAIL: "precision_fix", Verdict.RUNTIME_FAIL: "retry_impl"}
_BLOCKED = {Verdict.PRECISION_FAIL: "BLOCKED_ACCURACY", Verdict.RUNTIME_FAIL: "BLOCKED_IMPL"}

_MOST_REPAIRS = 4  # one after another
_MOST_REPLIES = 3


@dataclass
class Candidate:
    text: str
    outcome: Outcome
    changes: tuple[str, ...] = ()

    @property
    def passes(self) -> bool:
        return self.outcome.verdict is Verdict.PRECISION_PASS


@dataclass
class Attempt:
    design: Design
    options: Options
    mode: Mode
    number: int
    revision: int
    last_failure: str = ""
    action: str = ""  # what it did, as a sentence's start
    changed: bool = False
    remarks: list[str] = field(default_factory=list)

    @property
    def path(self) -> Path:
        return self.design.path.with_name(f"{self.design.name}.py")

    def run(self) -> Outcome:
        before = read_text(self.path) if self.path.exists() else None
        if before is None and self.mode == "precision_fix":
            raise InputError(f"there is no {self.path} to fix: run `--mode first_impl` first")
        if before and (written_for := revision_of(before)) is not None and written_for < self.revision:
            self.remarks.append(
                f"the design has been revised since {self.path.name} was written, so it is written anew"
            )
            self.mode, self.number = "first_impl", 1
        try:
            return self._implement() if before is None or self.mode == "first_impl" else self._repair(before)
        except DesignError as error:
            self.action = "Wrote nothing"
            return Outcome(Verdict.DESIGN_ERROR, str(error))

    def _writer(self) -> Writer:
        return Writer(self.design, _core.find_chip(self.options.soc))

    def _back_up(self) -> None:
        if self.path.exists():
            name = f"{self.design.name}_impl_s3_attempt{self.number}.py"
            keep_copy(self.path, self.path.parent / "history_version" / name)

    def _save(self, text: str) -> None:
        if not self.path.exists() or read_text(self.path) != text:
            self._back_up()
            write_text(self.path, text)
            self.changed = True

    def _tested(self, text: str, changes: tuple[str, ...]) -> Candidate:
        """Beside the real file, whose neighbours it may import, but never in its place."""
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", dir=self.path.parent, prefix=".candidate_", suffix=".py"
        ) as file:
            file.write(text)
            file.flush()
            return Candidate(text, run_tests(Path(file.name), "all", self.options), changes)

    def _implement(self) -> Outcome:
        writer = self._writer()
        try:
            kernel = writer.first()
        except NoKernelError as lack:
            if not (model := LanguageModel.from_environment()):
                raise NoKernelError(f"{lack}; complete the pseudocode, or set LLM_BASE_URL") from None
            frame = operator_file(writer.reference, writer.plan, Kernel("", "nowhere"), self.revision)
            replies = list(self._from_model(writer, model, frame, "Write the kernel."))
            if not replies:
                raise
            best = max(replies, key=lambda it: it.outcome.progress)
            text, origin = best.text, f"the language model {model.name}"
        else:
            text, origin = operator_file(writer.reference, writer.plan, kernel, self.revision), kernel.origin
        self.remarks += writer.plan.remarks
        self.action = f"Wrote the kernel from {origin.partition(',')[0]}"
        self._save(text)
        return run_tests(self.path, "all", self.options)

    def _from_model(self, writer: Writer, model: LanguageModel, text: str, request: str) -> Iterator[Candidate]:
        span = kernel_span(text)
        assert span
        tests = text[: span[0]] + text[span[1] :]
        taken = {it for it in code.bound_names(tests) if it not in ("T", "os", "tilelang", "torch", "math", "main")}
        conversation = writer.conversation(model)
        question = f"The design:\n\n{read_text(self.design.path)}\n\n{request}"
        for _ in range(_MOST_REPLIES):
            try:
                kernel = writer.from_reply(conversation.ask(question), model, taken)
            except LanguageModelError as error:
                self.remarks.append(str(error))
                return
            except RefusedError as error:
                self.remarks.append(f"a reply of {model.name} was refused: {error}")
                question = f"That cannot be used: {error}. Give the whole block again."
                continue
            yield (candidate := self._tested(with_kernel(text, kernel), (f"has a kernel from {model.name}",)))
            if candidate.passes:
                return
            question = f"It fails:\n\n{_details(candidate.outcome)}\n\nGive the whole block again, corrected."

    def _candidates(self, current: Candidate) -> Iterator[Candidate]:
        """The smallest changes first. A file that `develop` did not write is only ever edited in place."""
        waiting, seen = [current], {current.text}
        while waiting:
            base = waiting.pop()
            for what, text in repairs_of(base.text, base.outcome) if len(base.changes) < _MOST_REPAIRS else ():
                if text not in seen:
                    seen.add(text)
                    waiting.append(self._tested(text, (*base.changes, what)))
                    yield waiting[-1]
        if not (span := kernel_span(current.text)):
            return
        writer = self._writer()
        with contextlib.suppress(NoKernelError):
            if (text := with_kernel(current.text, writer.planned())) not in seen:
                yield self._tested(
                    text, ("has a kernel planned from the golden function, with tails and float32 arithmetic",)
                )
        if model := LanguageModel.from_environment():
            failure = f"{_details(current.outcome)}\n{self.last_failure}"
            request = (
                f"This kernel:\n\n```python\n{current.text[span[0] : span[1]]}```\n\nfails:\n\n{failure}\nCorrect it."
            )
            yield from self._from_model(writer, model, current.text, request)

    def _repair(self, text: str) -> Outcome:
        if self.mode == "precision_fix":
            self._back_up()
        best = current = Candidate(text, run_tests(self.path, "all", self.options))
        if current.passes:
            self.action = "Found nothing to repair"
            return current.outcome
        tried = []
        for candidate in self._candidates(current):
            tried.append(candidate.changes[-1])
            best = max(best, candidate, key=lambda it: it.outcome.progress)
            if best.passes:
                break
        if best is current:
            self.action = "Found no repair, and left the file as it was"
            self.remarks += [f"no better is a version that {what}" for what in dict.fromkeys(tried)]
            return current.outcome
        self.action = f"Repaired the file, which now {' and '.join(dict.fromkeys(best.changes))}"
        self._save(best.text)
        return best.outcome if best.passes else run_tests(self.path, "all", self.options)  # for the real file's name


@dataclass
class Attempts:
    """One after another, each in the mode that the last one's verdict calls for."""

    current: Attempt
    history: list[dict[str, Any]] = field(default_factory=list)
    blockage: str = ""  # if several were allowed, and more would be needed

    def run(self, most: int) -> Outcome:
        while True:
            current = self.current
            with working(f"attempt {current.number}: {current.mode}"):
                outcome = current.run()
            self.history.append({"attempt": current.number, "mode": current.mode, "verdict": outcome.verdict.name})
            if outcome.verdict not in _NEXT_MODE:
                return outcome
            is_stuck = current.mode != "first_impl" and not current.changed
            if is_stuck or len(self.history) == most:
                if most > 1:
                    self.blockage = f"{_BLOCKED[outcome.verdict]} after {len(self.history)} attempts"
                return outcome
            mode, number = _NEXT_MODE[outcome.verdict], current.number + 1
            self.current = Attempt(current.design, current.options, mode, number, current.revision, outcome.reason)


def _details(outcome: Outcome) -> str:
    faults = [line for level in outcome.levels.values() for line in level.faults]
    return "\n".join([render(outcome.fault) if outcome.fault else outcome.reason, *faults[:8]])
