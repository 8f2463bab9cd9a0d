"""A run's folder: the best operator so far, the total diff, and the report."""

import datetime
import itertools
import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from jumar import _files
from jumar._input.errors import InputError
from jumar._optimize import tree

FORMAT = 1
NO_FASTER = "it is no faster"  # how the reason starts, for a candidate with no other known fault


@dataclass
class Attempt:
    title: str
    diff: str  # unified; or a model's reply, if that could not be applied
    score: float | None = None
    reason: str = ""  # empty if it was kept


@dataclass
class Iteration:
    bottleneck: dict[str, Any]
    entry: dict[str, Any] | None  # of the knowledge base: its index, score and title
    before: dict[str, Any]  # a profile
    after: dict[str, Any]
    attempts: list[Attempt] = field(default_factory=list)


@dataclass
class Report:
    operator: str
    output_dir: str
    soc: str
    baseline_score: float
    best_score: float
    scored_by: str
    cases: list[dict[str, Any]]
    iterations: list[Iteration] = field(default_factory=list)
    ended: str = "interrupted"  # until it is known to have ended otherwise
    error: str = ""

    @property
    def summary(self) -> str:
        unit = " us (estimated)" if self.scored_by == "estimate" else ""
        if self.best_score >= self.baseline_score:
            return f"nothing improved on {self.baseline_score:,.2f}{unit}, so the original is saved"
        gain = f", {self.baseline_score / self.best_score:.2f} times as fast" if self.best_score > 0 else ""
        return f"from {self.baseline_score:,.2f} to {self.best_score:,.2f}{unit}{gain}"

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "summary": self.summary} | asdict(self)


class RunFolder:
    def __init__(self, source: Path, operator: str, output_base: Path, log_base: Path | None) -> None:
        """Claims a folder that no other run has, and copies the operator there."""
        for base in filter(None, (output_base, log_base and log_base / operator)):
            if base.resolve().is_relative_to(source.resolve()):
                raise InputError(f"{base} lies in the operator's own folder: set OUTPUT_BASE and LOG_BASE to others")
        output_base.mkdir(parents=True, exist_ok=True)
        stamp = f"run_{datetime.datetime.now():%Y%m%d_%H%M%S}"
        for suffix in itertools.chain([""], (f"_{number}" for number in itertools.count(1))):
            self.folder = output_base.absolute() / f"{stamp}{suffix}"
            try:
                self.folder.mkdir()
                break
            except FileExistsError:
                continue
        self.operator = self.folder / operator
        self._log = (log_base or self.folder / "logs").absolute() / operator / f"{self.folder.name}.log"
        self._log.parent.mkdir(parents=True, exist_ok=True)
        _copy(source, self.operator)
        self._saved: tree.Files = {}

    def log(self, line: str) -> None:
        with self._log.open("a", encoding="utf-8", errors="replace") as file:
            print(line, file=file)

    def save(self, original: tree.Files, best: tree.Files, report: Report) -> None:
        texts = {self.operator / path: best[path] for path in tree.changed(self._saved or original, best)}
        texts[self.folder / "changes.diff"] = tree.unified_diff(original, best)
        texts[self.folder / "report.md"] = tree.readable(_markdown(report))
        texts[self.folder / "report.json"] = json.dumps(report.as_json(), indent=1)
        _files.write_files(texts)
        self._saved = best


def _copy(source: Path, target: Path) -> None:
    """Links become what they point at, and all is writable, so that no change to the copy can reach the source."""
    target.mkdir(parents=True)
    for path in source.iterdir():
        if path.is_dir() and not any(it.is_relative_to(path.resolve()) for it in (source.resolve(), target.resolve())):
            _copy(path, target / path.name)
        elif path.is_file():
            shutil.copyfile(path, target / path.name)
            (target / path.name).chmod(path.stat().st_mode & 0o777 | 0o200)


def _fenced(text: str, language: str = "text") -> str:
    return f"`````{language}\n{text.rstrip()}\n`````"


def _profiles(iteration: Iteration) -> str:
    rows = ["| Estimated | Before | After |", "|---|--:|--:|"]
    for before, after in zip(iteration.before["cases"], iteration.after["cases"], strict=True):
        rows.append(f"| `{before['inputs']}` | {before['estimated_us']:,.2f} us | {after['estimated_us']:,.2f} us |")
    shares = [
        {it["cause"]: f"{it['share']:.0%}" for it in side["bottlenecks"]}
        for side in (iteration.before, iteration.after)
    ]
    rows += [f"| {cause} | {' | '.join(side.get(cause, '') for side in shares)} |" for cause in shares[0] | shares[1]]
    return "\n".join(rows)


def _markdown(report: Report) -> str:
    parts = [
        f"# {report.operator}",
        f"{report.summary[0].upper()}{report.summary[1:]}. Ended: {report.ended}. {report.error}".strip(),
        f"A change was kept only if it matched the original, with no new hazard, on a virtual {report.soc}:",
        "\n".join(
            f"- {'scored' if case['is_scored'] else 'held out'}: `{case['inputs']}`"
            + "".join(f"; the original has {it}" for it in sorted({" ".join(h.split()[:2]) for h in case["hazards"]}))
            for case in report.cases
        ),
    ]
    for number, iteration in enumerate(report.iterations, 1):
        found = iteration.bottleneck
        places = ", ".join(f"{place['file']}:{place['line']}" for place in found["locations"])
        parts += [
            f"## Iteration {number}: {found['class']}, {found['cause']}",
            f"Found: {found['finding']}. {places}".strip(),
        ]
        parts += [f"From the knowledge base: {iteration.entry['title']}"] if iteration.entry else []
        parts.append(_profiles(iteration))
        for attempt in iteration.attempts:
            parts.append(f"### {'Rejected' if attempt.reason else 'Kept'}: {attempt.title}")
            parts.append(_fenced(attempt.reason) if attempt.reason else _fenced(attempt.diff, "diff"))
    return "\n\n".join(parts) + "\n"
