"""Runs an `{op}.py` in a process of its own, and gives the verdict from what happened there."""

import ast
import contextlib
import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumar import _core, _processes
from jumar._develop.source import parsed
from jumar._files import needing_room, require_room
from jumar._input.errors import InputError
from jumar._input.text import read_text
from jumar._runtime.diagnostics import from_json, headline
from jumar._runtime.options import Options
from jumar._runtime.session import Launch
from jumar._verify.verdict import Verdict

LEVELS = ("L0", "L1", "L2", "Boundary")
BLOCKING = LEVELS[:2]
_MOST_SECONDS = 3600
# Faults of the kernel itself. They fail at every level, whereas illegal input may rightly be refused.
_HAZARDS = ("race", "deadlock", "flag-leak", "stale-cache", "out-of-bounds", "uninitialized", "misaligned")
_CASE_LINE = re.compile(
    r"\[(L[012]|Boundary)\]\s*:?\s*(PASS|FAIL|WARN)|\[(PRECISION|BOUNDARY)_(PASS|FAIL|WARN)\]", re.IGNORECASE
)
_NAMED_LEVEL = re.compile(r"(?<![a-z0-9])(l[012])(?![a-z0-9])", re.IGNORECASE)
_MAX_DIFF = re.compile(r"max_(?:abs_)?diff\s*[=:]\s*(\d+\.?\d*(?:e[-+]?\d+)?)", re.IGNORECASE)
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL")

Event = dict[str, Any]


@dataclass
class Level:
    cases: int = 0
    faults: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    verdict: Verdict
    reason: str = ""
    levels: dict[str, Level] = field(default_factory=dict)  # those that ran
    max_diff: float | None = None
    fault: _core.Diagnostic | None = None
    launches: list[Launch] = field(default_factory=list)
    diagnostics: list[_core.Diagnostic] = field(default_factory=list)

    @property
    def progress(self) -> tuple[bool, int]:
        """Greater for a file that is nearer to a pass."""
        passed = sum(max(0, it.cases - len(it.faults)) for name, it in self.levels.items() if name in BLOCKING)
        return self.verdict is Verdict.PRECISION_PASS, passed


def _arguments(path: Path, level: str) -> list[str]:
    """In the file's own spelling."""
    tree = parsed(read_text(path))
    words = (
        {it.value for it in ast.walk(tree) if isinstance(it, ast.Constant) and isinstance(it.value, str)}
        if tree
        else set()
    )
    if "--level" not in words:
        return []
    spelling = next((it for it in (level, level.lower(), level.upper(), level.title()) if it in words), None)
    if spelling is None:
        raise InputError(f"{path} has no `--level {level}`: choose one that its `main` takes")
    return ["--level", spelling]


def _observe(path: Path, level: str, options: Options) -> tuple[list[Event], str]:
    """The events, and how the process died if it did not get to its end."""
    arguments = _arguments(path, level)
    environment = {name: value for name, value in os.environ.items() if not _SECRET.search(name)}
    with _processes.scratch_folder("jumar-verify-") as folder, needing_room(folder.parent):
        log, errors = folder / "events", folder / "errors"
        log.touch()
        command = [sys.executable, "-m", f"{__package__}.observed", str(log), json.dumps(dataclasses.asdict(options))]
        with errors.open("wb") as output:
            status = _processes.run(
                [*command, path.absolute(), *arguments],
                _MOST_SECONDS,
                cwd=path.absolute().parent,
                env=environment | {"PYTHONSAFEPATH": "1", "PYTHONDONTWRITEBYTECODE": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        require_room(folder)  # or events may be missing
        if status is None:
            death = f"did not end in {_MOST_SECONDS // 60} minutes"
        else:
            death = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"stopped with status {status}"
        events = []
        for line in log.read_text(encoding="utf-8").splitlines():
            with contextlib.suppress(ValueError):  # the last line of a killed process
                events.append(json.loads(line))
        last_words = errors.read_text(encoding="utf-8", errors="replace").strip()[-300:]
    return events, f"the process {death}" + f": {last_words}" * bool(last_words)


def _settle_levels(events: list[Event]) -> None:
    """An event outside a level's function belongs to the case whose line comes next."""
    following = None
    for event in reversed(events):
        level = event["level"]
        if event["kind"] == "line" and (found := _CASE_LINE.search(event["text"])):
            named = _NAMED_LEVEL.search(event["text"])
            usual = "Boundary" if (found[3] or "").upper() == "BOUNDARY" else "L0"
            level = following = found[1] or level or (named[1] if named else usual)
            event.update(kind="case", word=(found[2] or found[4]).upper())
        event["level"] = (level or following or "").title()
    preceding = "L0"
    for event in events:
        preceding = event["level"] = event["level"] or (preceding if preceding in BLOCKING else "L1")


def _count(events: list[Event], outcome: Outcome) -> None:
    """From the file's own lines, else from its comparisons."""
    lines = [it for it in events if it["kind"] == "case"]
    comparisons = [it for it in events if it["kind"] == "comparison"]
    for event in lines or comparisons:
        level = outcome.levels.setdefault(event["level"], Level())
        level.cases += 1
        if event.get("word", "PASS") != "PASS" or not event.get("agrees", True):
            level.faults.append(event.get("text", "").strip() or f"[{event['level']}] comparison {level.cases} differs")
    stated = [float(found[1]) for it in lines if it["level"] in BLOCKING and (found := _MAX_DIFF.search(it["text"]))]
    seen = [it["max_diff"] for it in comparisons if it["level"] in BLOCKING and it["max_diff"] is not None]
    outcome.max_diff = max(seen or stated, default=None)


def _of_exception(event: Event, before: list[Event]) -> tuple[Verdict, str]:
    said = f"{event['types'][0]}: {event['message']}".replace("\n", " ") + f" ({event['place']})" * bool(event["place"])
    if event["module"] in ("tilelang", "torch_npu") and "ImportError" in event["types"]:
        return Verdict.RUNTIME_FAIL, f"{said}; check the environment: with a card, source set_env.sh"
    if event["module"] == "tilelang":
        return Verdict.DESIGN_ERROR, said
    work = [it for it in before if it["kind"] in ("launch", "comparison")]
    is_comparison = "AssertionError" in event["types"] and work and not work[-1].get("agrees", False)
    return Verdict.PRECISION_FAIL if is_comparison else Verdict.RUNTIME_FAIL, said


def _first_failure(events: list[Event], outcome: Outcome) -> tuple[Verdict, str, str] | None:
    """The verdict, its reason and the level. A typed error outranks whatever the file prints about it."""
    failed = events[-1].get("failed", True) if events else True
    blocking = [it for it in events if it["level"] in BLOCKING]
    failed |= any(it.get("word") == "FAIL" for it in blocking)
    for event in (it for it in events if it["kind"] == "diagnostic" and it["diagnostic"]["severity"] == "error"):
        fault = from_json(event["diagnostic"])
        is_fatal = event["level"] in BLOCKING and (failed or not any(it["kind"] == "launch" for it in blocking))
        if fault.code in _HAZARDS or is_fatal:
            outcome.fault = fault
            at = "".join(f" ({label.loc.file}:{label.loc.line})" for label in fault.labels[:1])
            return Verdict.of(fault), headline(fault) + at, event["level"]
    for place, event in enumerate(events):
        if event["kind"] == "exception" and event["level"] in BLOCKING:
            return *_of_exception(event, events[:place]), event["level"]
    differing = [it for it in blocking if not it.get("agrees", True) and (it["raises"] or failed)]
    refused = [it for it in blocking if it.get("word") == "FAIL"]
    if differing or refused:
        level = (refused or differing)[0]["level"]
        if any(it["kind"] == "launch" for it in blocking):
            return Verdict.PRECISION_FAIL, f"{level} does not agree with the golden function", level
        return Verdict.RUNTIME_FAIL, f"{level} failed before any kernel was launched", level
    return None


def run_tests(path: Path, level: str, options: Options) -> Outcome:
    events, death = _observe(path, level, options)
    _settle_levels(events)
    outcome = Outcome(Verdict.PRECISION_PASS)
    outcome.launches = [Launch(**it["launch"]) for it in events if it["kind"] == "launch"]
    # Illegal input is meant to be refused.
    heard = (
        it
        for it in events
        if it["kind"] == "diagnostic" and (it["level"] in BLOCKING or it["diagnostic"]["code"] in _HAZARDS)
    )
    outcome.diagnostics = [from_json(it["diagnostic"]) for it in heard]
    _count(events, outcome)

    raised = next((it for it in events if it["kind"] == "exception"), None)
    tested = [it for it in events if it["level"] in BLOCKING or level.title() in LEVELS[2:]]
    if failure := _first_failure(events, outcome):
        outcome.verdict, outcome.reason, at = failure
        failed = outcome.levels.setdefault(at, Level())
        failed.cases += not failed.faults
        failed.faults = failed.faults or [outcome.reason]
    elif not events or events[-1]["kind"] != "end":
        outcome.verdict, outcome.reason = Verdict.RUNTIME_FAIL, death
    elif raised:  # at a level that does not block
        outcome.levels.setdefault(raised["level"], Level()).faults.append(_of_exception(raised, [])[1])
    elif events[-1]["failed"]:
        outcome.verdict, outcome.reason = Verdict.RUNTIME_FAIL, events[-1]["said"] or death
    if outcome.verdict is Verdict.PRECISION_PASS:
        if not any(it["kind"] == "launch" for it in tested):
            outcome.verdict, outcome.reason = Verdict.RUNTIME_FAIL, "no kernel was launched, so nothing was tested"
        elif not any(it["kind"] in ("case", "comparison") for it in tested):
            outcome.verdict, outcome.reason = Verdict.RUNTIME_FAIL, "no case was compared with the golden function"
    return outcome
