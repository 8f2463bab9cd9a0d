"""Measure, retrieve, patch, prove, keep."""

import contextlib
import dataclasses
import itertools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jumar._input.errors import InputError
from jumar._input.text import read_text
from jumar._llm import LanguageModel, LanguageModelError
from jumar._optimize import advisor, rewrites, tree
from jumar._optimize.knowledge import KnowledgeBase
from jumar._optimize.record import NO_FASTER, Attempt, Iteration, Report, RunFolder
from jumar._optimize.remote import Service, ServiceError
from jumar._optimize.rewrites import Candidate
from jumar._progress import Work, working
from jumar._runtime.options import Options
from jumar._workers import Pool, Result, Task

# A smaller gain is not worth a change to the source.
_LEAST_GAIN = 0.002
_MOST_ATTEMPTS = 24  # of rewrites, in one iteration


@dataclass(frozen=True)
class Job:
    operator: str  # such as math/abs
    folder: Path
    cases: Path | None = None
    options: Options = dataclasses.field(default_factory=Options)

    @classmethod
    def find(cls, operator: str, base: str | os.PathLike[str] | None) -> "Job":
        base = base or _setting("TILING_RESOURCE_BASE")
        if not base:
            raise InputError("give the folder that holds the categories, with `--base` or TILING_RESOURCE_BASE")
        if Path(operator).is_absolute() or ".." in Path(operator).parts or not Path(operator).parts:
            raise InputError(f"name the operator as CATEGORY/OP within the base, such as math/abs, not {operator!r}")
        return cls(Path(operator).as_posix(), Path(base).expanduser() / operator)


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _most_iterations() -> int:
    given = _setting("MAX_ITERATIONS") or "3"
    if not given.isdecimal():
        raise InputError(f"MAX_ITERATIONS must be a whole number, 0 or more, not {given!r}")
    return int(given)


class Optimisation:
    """Raises InputError for what it cannot start with. After that it always saves."""

    def __init__(self, job: Job, tell: Callable[[str], None] = lambda _: None) -> None:
        self._job, self._tell = job, tell
        self._most_iterations = _most_iterations()
        self._model = LanguageModel.from_environment()
        self._service = Service.from_environment()
        self._knowledge = KnowledgeBase.load(Path(path) if (path := _setting("KNOWLEDGE_BASE_PATH")) else None)
        self._tree = tree.OperatorTree.read(job.folder)
        self._request = self._tree.request() | {"options": dataclasses.asdict(job.options)}
        if job.cases:
            self._request |= {"cases": read_text(job.cases), "cases_name": str(job.cases)}
        self.best = self._tree.files
        self._faulty: set[str] = set()  # changes, as `_change` gives them
        self._no_faster: set[str] = set()  # than the best so far; they may be once something else has changed

    def run(self, pool: Pool) -> Report:
        self._pool = pool
        try:
            with working(f"scoring {self._job.operator}"):
                self._begin()
            try:
                with working(f"optimising {self._job.operator}", self._most_iterations) as work:
                    self._report.ended = self._iterate(work)
            except LanguageModelError as error:
                self._report.ended, self._report.error = "failed", str(error)
            finally:
                self._save()
        except OSError as error:
            raise InputError(f"cannot save the run: {error}") from None
        return self._report

    def _begin(self) -> None:
        result = _outcome(self._pool.submit(self._task({})).result())
        if result["score"] is None:
            raise InputError(f"cannot score {self._job.operator}: {result['reason']}")
        self._request["plan"], self._profile, self._estimate = result["plan"], result["profile"], result["score"]
        try:
            score = self._service.score(self._job.operator, self.best) if self._service else self._estimate
        except ServiceError as error:
            raise InputError(f"cannot score {self._job.operator} at EVALUATE_SERVICE_URL: {error}") from None
        output_base, log_base = (
            Path(it).expanduser() if it else None for it in map(_setting, ("OUTPUT_BASE", "LOG_BASE"))
        )
        self._run = RunFolder(self._job.folder, self._job.operator, output_base or Path("output_ops"), log_base)
        cases = result["plan"]
        scored_by = "service" if self._service else "estimate"
        self._report = Report(
            self._job.operator, str(self._run.operator), self._job.options.soc, score, score, scored_by, cases
        )
        self._save()
        self._say(f"saving to {self._run.operator}")
        unit = "" if self._service else " us (estimated)"
        self._say(f"the original scores {score:,.2f}{unit} on {len(cases)} case{'s' * (len(cases) > 1)}")
        if faults := sorted({it.split()[1] for case in cases for it in case["hazards"] if it.startswith("error")}):
            self._say(f"the original has errors of its own, which `jumar verify` shows: {', '.join(faults)}")

    def _iterate(self, work: Work) -> str:
        """Says how it ended."""
        settled: set[str] = set()
        failures: dict[str, int] = {}
        while True:
            # A model whose answer failed comes back to that bottleneck, after it has had the others.
            left = [found for found in self._profile["bottlenecks"] if found["cause"] not in settled]
            left = [found for found in left if self._model or next(self._rewrites(found["cause"]), None)]
            if not left:
                return "converged"
            if len(self._report.iterations) == self._most_iterations:
                return "limit"
            found = min(left, key=lambda it: failures.get(it["cause"], 0))
            if self._attack(found):
                settled.add(found["cause"])
            failures[found["cause"]] = failures.get(found["cause"], 0) + 1
            self._save()
            work.done += 1

    def _attack(self, found: dict[str, Any]) -> bool:
        """One iteration. Gives whether the bottleneck is done with."""
        words = f"{found['cause']}: {found['finding']}. {found['advice']}"
        for place in found["locations"]:
            line = self.best.get(place["file"], "").split("\n")[place["line"] - 1 :][:1]
            words += f"\n{place['file']}:{place['line']}: {tree.readable(''.join(line)).strip()}"
        hit = self._knowledge.search(words)
        entry = {"index": hit.index, "score": hit.score, "title": hit.content["title"]} if hit else None
        iteration = Iteration(found, entry, self._profile, self._profile)
        self._report.iterations.append(iteration)
        self._say(f"iteration {len(self._report.iterations)}: {found['class']}, {found['cause']}: {found['finding']}")
        if self._model:
            return self._consult(self._model, iteration, f"{found['class']}, {words}", hit.content if hit else None)
        while self._keep_first(iteration, self._rewrites(found["cause"])):
            pass
        return True

    def _consult(self, model: LanguageModel, iteration: Iteration, words: str, entry: dict[str, Any] | None) -> bool:
        earlier = (attempt for it in self._report.iterations for attempt in it.attempts)
        failures = [(attempt.diff, attempt.reason) for attempt in earlier if attempt.reason]
        reply = advisor.ask(model, self.best, words, self._profile, entry, failures)
        title = f"the diff of {model.name}"
        if advisor.declines(reply):
            self._say(f"  {model.name} sees nothing to change")
            return True
        try:
            files = advisor.applied(self.best, reply)
        except ValueError as error:
            self._note(iteration, Attempt(title, reply, reason=str(error)))
            return False
        return self._keep_first(iteration, iter([Candidate(title, files)]))

    def _rewrites(self, cause: str) -> Iterator[Candidate]:
        for candidate in rewrites.candidates(cause, self.best, self._profile["lines_run"]):
            if not self._is_doomed(candidate) and self._change(candidate) not in self._faulty | self._no_faster:
                yield candidate

    def _is_doomed(self, candidate: Candidate) -> bool:
        return candidate.first_step is not None and self._change(candidate.first_step) in self._faulty

    def _change(self, candidate: Candidate) -> str:
        """What stays the same when lines elsewhere move."""
        return re.sub(r"(?m)^@@.*", "", tree.unified_diff(self.best, candidate.files))

    def _keep_first(self, iteration: Iteration, found: Iterator[Candidate]) -> bool:
        """The first that is proven better, so that the outcome does not depend on the number of workers."""
        # Where a service scores, the estimate has no say.
        terms = {"beat": None if self._service else self._estimate * (1 - _LEAST_GAIN), "explain": bool(self._model)}
        while batch := list(itertools.islice(found, min(self._pool.workers, _MOST_ATTEMPTS - len(iteration.attempts)))):
            tasks = (self._task(terms | {"candidate": candidate.files}) for candidate in batch)
            with contextlib.closing(self._pool.run(tasks)) as results:
                for candidate, result in zip(batch, results, strict=True):
                    if not self._is_doomed(candidate) and self._judge(iteration, candidate, _outcome(result)):
                        return True
        return False

    def _judge(self, iteration: Iteration, candidate: Candidate, result: dict[str, Any]) -> bool:
        attempt = Attempt(
            candidate.title, tree.unified_diff(self.best, candidate.files), result["score"], result["reason"]
        )
        if self._service and not attempt.reason:
            try:
                attempt.score = self._service.score(self._job.operator, candidate.files)
                if attempt.score >= self._report.best_score:
                    attempt.reason = f"the service scores it {attempt.score:g}, against {self._report.best_score:g}"
            except ServiceError as error:
                attempt.score, attempt.reason = None, str(error)
        if attempt.score is None or attempt.reason:
            is_sound = result["score"] is not None or attempt.reason.startswith(NO_FASTER)
            (self._no_faster if is_sound else self._faulty).add(self._change(candidate))
            self._note(iteration, attempt)
            return False
        self.best, self._report.best_score, self._estimate = candidate.files, attempt.score, result["score"]
        iteration.after = self._profile = result["profile"]
        self._report.cases = result["plan"] + result["held_out"]
        self._no_faster.clear()
        self._note(iteration, attempt)
        return True

    def _note(self, iteration: Iteration, attempt: Attempt) -> None:
        iteration.attempts.append(attempt)
        self._save()
        if attempt.reason:
            self._say(f"  rejected: {attempt.title}: {' '.join(attempt.reason.splitlines()[:2])}")
        else:
            self._say(f"  kept: {attempt.title}: it scores {attempt.score:,.2f}")

    def _task(self, more: dict[str, Any]) -> Task:
        return Task("jumar._optimize.evaluate:evaluate", self._request | more)

    def _save(self) -> None:
        self._run.save(self._tree.files, self.best, self._report)

    def _say(self, line: str) -> None:
        self._run.log(line)
        self._tell(tree.readable(line))


def _outcome(result: Result) -> dict[str, Any]:
    failure = result.unless_out_of_room().failure
    return {"score": None, "reason": f"its evaluation failed: {failure}"} if failure else result.value
