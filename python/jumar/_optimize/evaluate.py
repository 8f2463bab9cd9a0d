"""Scores a candidate against the original. It runs in a worker, and needs nothing but its request."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from jumar import _core
from jumar._ascendc import cache
from jumar._files import needing_room
from jumar._input.errors import InputError
from jumar._input.json_lines import read_objects
from jumar._optimize import cases, tree
from jumar._optimize.record import NO_FASTER
from jumar._optimize.trial import Trial, Version
from jumar._runtime.diagnostics import render
from jumar._runtime.options import Options
from jumar._verify.cases import case_of, read_cases
from jumar._verify.compare import Tolerance, compare

# Fusing two instructions saves a rounding, so equal means within a few units of the last place.
_RTOL = {torch.bfloat16: 2**-6, torch.float16: 2**-8, torch.complex32: 2**-8}
_RTOL_OF_WIDER = 1e-5
_MOST_SLOWDOWN = 1.02  # of any one case
_MOST_PROBES = 40


class _RejectedError(Exception):
    pass


def evaluate(request: dict[str, Any]) -> dict[str, Any]:
    """Gives `score` in estimated microseconds, or None and a `reason`; and with a score, `profile` and the cases.

    `plan` has the scored cases, each with the original's time and hazards, and `held_out` those of a candidate's proof.

    The request has `name`, `original` and `shared` as `OperatorTree.request` gives them, and may have:

    - `candidate`: all its files. Without it, the original is scored.
    - `cases`: the text of a case file, and `cases_name` for messages. Without it, cases come from the OpDef.
    - `plan`: that of an earlier result for this original, which spares finding the cases again.
    - `beat`: the score to beat. A candidate that does not, or that slows any one case, is rejected.
    - `explain`: whether to compare the values of a candidate that is no faster, for a truer reason.
    - `options`: fields of `Options`.
    """
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        folders = [scratch]
        try:
            with needing_room(Path(scratch).parent):
                return _Evaluation(request, Path(scratch), folders).run()
        except _core.DiagnosticError as error:
            reason = render(error.args[0])
        except (_RejectedError, InputError, OSError) as error:
            reason = str(error)
        return {"score": None, "reason": _without(folders, reason).strip()}


def _without(folders: list[str], text: str) -> str:
    for folder in reversed(folders):
        text = text.replace(folder + os.sep, "")
    return text


def _laid_out(name: str, files: tree.Files, shared: tree.Files) -> Path:
    """The original, at a path that its texts decide, so that the cache knows its builds. Drafts are pruned in time."""
    everything = {f"{tree.checked(name)}/{path}": text for path, text in files.items()} | shared | {".git": ""}
    digest = hashlib.sha256(json.dumps(everything, sort_keys=True).encode()).hexdigest()[:32]
    top = cache.folder() / f"draft-operator-{digest}"
    with needing_room(top.parent, cache.SETTING):
        tree.restore(everything, top)
    os.utime(top)
    return top / name


class _Evaluation:
    def __init__(self, request: dict[str, Any], scratch: Path, folders: list[str]) -> None:
        self._request, self._scratch, self._folders = request, scratch, folders
        self._options = dataclasses.replace(Options(**request.get("options") or {}), hazards="warn")
        folder = _laid_out(request["name"], request["original"], request.get("shared") or {})
        folders.append(str(folder))
        self._original = Version(folder, self._options)
        self._trials: dict[int, Trial] = {}  # the original's, by the case's number
        self._held_out: list[dict[str, Any]] = []

    def run(self) -> dict[str, Any]:
        text = self._request.get("cases")
        plan = self._request.get("plan") or (self._made_up() if text is None else self._given(text))
        if (files := self._request.get("candidate")) is None:
            version, trials = self._original, [self._reference(step) for step in plan]
        else:
            version = self._candidate(files)
            trials = self._prove(version, plan)
        score, profile = round(sum(trial.us for trial in trials), 3), _profile(trials, version.folder)
        return {"score": score, "reason": "", "profile": profile, "plan": plan, "held_out": self._held_out}

    def _given(self, text: str) -> list[dict[str, Any]]:
        path = self._scratch / "cases" / Path(self._request.get("cases_name") or "cases.json").name
        self._folders.append(str(path.parent))
        tree.write({path.name: text}, path.parent)
        plan = []
        for case, (_, entry) in zip(read_cases(path), read_objects(path), strict=True):
            trial = self._trials[case.number] = self._original.run(case)
            if trial.failure:
                raise _RejectedError(f"the original fails on {case.place} ({trial.inputs}):\n{trial.failure}")
            if trial.outgrown:  # what does not fit is lost, so it would never be compared
                raise _RejectedError(
                    f"{case.place}: the operator does not infer the shape of `{trial.outgrown}`, and writes more than "
                    'its first input holds: give the case `"outputs"`, a dtype and shape for each as in `"inputs"`'
                )
            plan.append(_step(entry, case.number, trial, is_scored=True))
        if not any(step["us"] for step in plan):
            raise _RejectedError(f"no case in {path} launches the kernel: give one whose outputs are not empty")
        return plan

    def _made_up(self) -> list[dict[str, Any]]:
        first = None
        for family in itertools.islice(cases.families(self._original.definition), _MOST_PROBES):
            if plan := self._if_it_runs(family[0], 1, is_scored=True):
                for entry in family[1:]:
                    plan += self._if_it_runs(entry, len(plan) + 1, is_scored=True)
                return plan
            first = first or self._trials.get(1)
            if first and first.failure.startswith(("error[compile-error]", "error[toolchain]", "error[unknown-api]")):
                break
        tried = f". On {first.inputs}:\n{first.failure or ''.join(first.hazards.values())}" if first else ""
        raise _RejectedError(f"the original runs cleanly on no case made from its OpDef, so give `--cases`{tried}")

    def _if_it_runs(
        self, entry: cases.Entry, number: int, *, is_scored: bool, despite: set[str] | None = None
    ) -> list[dict[str, Any]]:
        """`despite` has the hazards that the user's own cases have too."""
        try:
            trial = self._trials[number] = self._original.run(case_of(number, "", entry))
        except InputError:
            return []
        is_usable = trial.is_clean or (trial.us > 0 and trial.hazards.keys() <= (despite or set()))
        return [_step(entry, number, trial, is_scored)] if is_usable else []

    def _reference(self, step: dict[str, Any]) -> Trial:
        trial = self._trials.pop(step["number"], None) or self._original.run(case_of(step["number"], "", step["case"]))
        if trial.failure:
            raise _RejectedError(f"the original fails on {trial.inputs}:\n{trial.failure}")
        return trial

    def _candidate(self, files: tree.Files) -> Version:
        folder = self._scratch / "candidate" / self._original.folder.name
        self._folders.append(str(folder))
        tree.write(files, folder)
        changed = tree.changed(self._request["original"], files)
        keeps_host = all(path.startswith("op_kernel/") for path in changed)
        keeps_host = keeps_host and self._original.host_files().isdisjoint(changed)
        return Version(folder, self._options, self._original, keeps_host)

    def _prove(self, candidate: Version, plan: list[dict[str, Any]]) -> list[Trial]:
        """Gives the scored trials. Most candidates are just no faster, and for those the original is not run."""
        scored = [(step, self._attempt(candidate, step)) for step in plan]
        score, beat = round(sum(trial.us for _, trial in scored), 3), self._request.get("beat")
        is_faster = beat is None or score < beat
        for step, trial in itertools.chain(scored, self._further(candidate, plan) if is_faster else ()):
            if is_faster or self._request.get("explain"):
                _check_values(trial, self._reference(step), _named(step, trial))
            if is_faster and beat is not None and trial.us > _MOST_SLOWDOWN * step["us"]:
                times = f"an estimated {trial.us:.2f} us, against the original's {step['us']:.2f}"
                raise _RejectedError(f"it is slower on {_named(step, trial)}: {times}")
        if not is_faster:
            raise _RejectedError(f"{NO_FASTER}: an estimated {score:.2f} us, where {beat:.2f} is to be beaten")
        return [trial for _, trial in scored]

    def _further(self, candidate: Version, plan: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Trial]]:
        scored = [step["case"] for step in plan]
        known = {hazard for step in plan for hazard in step["hazards"]}
        seen = list(scored)
        for entry in (*cases.other_shapes(scored), *cases.other_dtypes(scored, self._original.definition)):
            if entry not in seen:
                seen.append(entry)
                for step in self._if_it_runs(entry, len(seen), is_scored=False, despite=known):
                    self._held_out.append(step)
                    yield step, self._attempt(candidate, step)

    def _attempt(self, candidate: Version, step: dict[str, Any]) -> Trial:
        trial = candidate.run(case_of(step["number"], "the case", step["case"]))
        if trial.failure:
            raise _RejectedError(f"it fails on {_named(step, trial)}:\n{trial.failure}")
        if new := [text for hazard, text in trial.hazards.items() if hazard not in step["hazards"]]:
            raise _RejectedError(f"it has a new hazard on {_named(step, trial)}:\n{min(new)}")  # errors sort first
        return trial


def _step(entry: cases.Entry, number: int, trial: Trial, is_scored: bool) -> dict[str, Any]:
    facts = {"inputs": trial.inputs, "us": round(trial.us, 3), "hazards": sorted(trial.hazards)}
    return {"number": number, "is_scored": is_scored, "case": entry} | facts


def _named(step: dict[str, Any], trial: Trial) -> str:
    return f"{'case' if step['is_scored'] else 'held-out case'} {step['number']} ({trial.inputs})"


def _check_values(trial: Trial, reference: Trial, case: str) -> None:
    if [name for name, _ in trial.tensors] != [name for name, _ in reference.tensors]:
        raise _RejectedError(f"it has other inputs or outputs than the original on {case}")
    for (name, got), (_, want) in zip(trial.tensors, reference.tensors, strict=True):
        if got.dtype == want.dtype and torch.equal(got, want):
            continue
        tolerance = Tolerance(0, 0)
        if want.is_floating_point() or want.is_complex():
            sizes = want[want.isfinite()].abs().double()
            rtol = _RTOL.get(want.dtype, _RTOL_OF_WIDER)
            tolerance = Tolerance(rtol * float(sizes.median()) if sizes.numel() else 0, rtol)
        if mismatch := compare(name, got, want, tolerance).mismatch:
            raise _RejectedError(f"its values are wrong on {case}: `{name}` {mismatch}")


def _profile(trials: list[Trial], folder: Path) -> dict[str, Any]:
    """Paths are relative to the operator. The bottlenecks are those of the costliest case, then any others."""

    def own(file: str) -> str:
        return os.path.relpath(file, folder) if Path(file).is_relative_to(folder) else os.path.basename(file)

    bottlenecks: dict[str, dict[str, Any]] = {}
    for trial in sorted(trials, key=lambda trial: -trial.us):
        for found in trial.launch["bottlenecks"] if trial.launch else ():
            places = [place | {"file": own(place["file"])} for place in found["locations"]]
            bottlenecks.setdefault(found["cause"], found | {"locations": places, "case": trial.inputs})
    lines_run: dict[str, list[int]] = {}
    for file, line in sorted({place for trial in trials for place in trial.lines_run}):
        lines_run.setdefault(own(file), []).append(line)
    return {
        "cases": [
            {"inputs": trial.inputs, "estimated_us": round(trial.us, 3)}
            | {key: trial.launch[key] for key in ("blocks", "utilisation") if trial.launch}
            for trial in trials
        ],
        "bottlenecks": list(bottlenecks.values()),
        "lines_run": lines_run,
    }
