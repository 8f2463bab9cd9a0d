"""`jumar golden`: record, test and push the cases of Triton kernels."""

import dataclasses
import functools
import importlib
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from jumar._cli import script
from jumar._cli.common import conduct, refusing
from jumar._cli.output import stdout_kept_clear
from jumar._golden.kernels import KernelFile, find_kernels
from jumar._input.errors import InputError
from jumar._progress import counting
from jumar._runtime.activation import install
from jumar._runtime.diagnostics import to_json
from jumar._runtime.options import Options
from jumar._runtime.session import Session

if TYPE_CHECKING:
    from jumar._golden.record import CaseFile
    from jumar._golden.replay import KernelResult

FORMAT = 1
_REFUSAL = {"format": FORMAT, "passed": False}


def _json_of(result: "KernelResult") -> dict[str, Any]:
    cases = [dataclasses.asdict(case) | {"passed": not case.faults} for case in result.cases]
    names = {"kernel": result.kernel.name, "file": result.kernel.relative.as_posix(), "source": result.source}
    return names | {"passed": result.passed, "error": result.error, "cases": cases}


def _replay(session: Session, folder: Path, names: list[str], address: str | None, pushes: bool, as_json: bool) -> None:
    kernels = find_kernels(folder, names)
    install()  # before PyTorch is imported
    from jumar._golden.remote import VARIABLE, remote_at
    from jumar._golden.spread import replay_all

    remote = remote_at(address)
    if pushes and remote is None:
        raise InputError(f"there is nowhere to push to: give `--remote`, or set {VARIABLE}")
    if pushes and not names and not (kernels := list(filter(_has_local_file, kernels))):
        raise InputError(f"{folder} has no `.pt` file to push: record one first")
    entries: list[dict[str, Any]] = []
    results = replay_all(kernels, None if pushes else remote, session)
    for kernel in counting("replaying kernels", kernels):
        with stdout_kept_clear(as_json):
            result = next(results)
        pushed = None
        if pushes and remote and result.passed:
            try:
                remote.push(kernel.local_path, kernel.key)
                pushed = remote.shown(kernel.key)
            except InputError as error:
                result.error = str(error)
        entries.append(_json_of(result) | ({"pushed": pushed} if pushes else {}))
        if not as_json:
            print(
                result.describe() + (f"\n  - pushed to {pushed}" if pushed else "\n  - not pushed" * pushes), flush=True
            )

    results.close()

    passed = sum(entry["passed"] for entry in entries)
    summary = f"{passed} of {len(entries)} kernels {'pushed' if pushes else 'pass'}"
    if as_json:
        verdict = {"format": FORMAT, "passed": passed == len(entries), "summary": summary, "kernels": entries}
        print(json.dumps(verdict | {"diagnostics": list(map(to_json, session.diagnostics))}, indent=1))
    else:
        print(f"\n{summary}")
    if passed < len(entries):
        stopped = any(case["error"].startswith("error[") for entry in entries for case in entry["cases"])
        sys.exit(script.DIAGNOSED if stopped else script.FAILED)


def _has_local_file(kernel: KernelFile) -> bool:
    return (kernel.root / f"{kernel.name}.pt").exists() or (kernel.root / kernel.key).exists()


def replay(
    folder: Path,
    names: list[str],
    remote: str | None,
    options: Options,
    report: Path | None,
    as_json: bool,
    *,
    pushes: bool,
) -> NoReturn:
    session = Session(options)
    work = functools.partial(_replay, session, folder, names, remote, pushes, as_json)
    conduct(session, report, refusing(work, _REFUSAL if as_json else None))


def _record(folder: Path, names: list[str], file: str, args: list[str], as_json: bool) -> None:
    kernels = find_kernels(folder.absolute(), names)
    script.read(file)
    try:
        interface = importlib.import_module("triton.runtime.jit").KernelInterface
    except (ImportError, AttributeError):
        raise InputError(
            "recording runs the script with the real Triton, and there is none: `pip install triton` (without a GPU, "
            "set TRITON_INTERPRET=1), or wrap a PyTorch reference in `jumar.record_golden`"
        ) from None
    from jumar._golden.record import CaseFile, recording_launches

    files: dict[KernelFile, CaseFile] = {}

    def file_for(name: str) -> "CaseFile | None":
        fitting = [it for it in kernels if it.name == name] or [it for it in kernels if it.defines(name)]
        if len(fitting) > 1:
            choices = " or ".join(f"`--kernel {it.title}`" for it in fitting)
            raise script.UsageError(f"the script launches `{name}`, which several files have: give {choices}")
        return files.setdefault(fitting[0], CaseFile(fitting[0].local_path)) if fitting else None

    with stdout_kept_clear(as_json), recording_launches(interface, file_for):
        try:
            script.run_file(file, args, on_npu=False)
        except SystemExit as request:
            if request.code:
                raise
    if missing := [it.name for it in kernels if it not in files] if names or not files else []:
        raise InputError(f"{file} never launched {', '.join(f'`{name}`' for name in missing[:8])}, so it has no case")
    if as_json:
        written = [{"kernel": it.name, "file": str(f.path), "cases": len(f.cases)} for it, f in files.items()]
        print(json.dumps({"format": FORMAT, "kernels": written}, indent=1))
    for written_file in () if as_json else files.values():
        print(f"- {written_file.path}: {len(written_file.cases)} case{'s' * (len(written_file.cases) != 1)}")


def record(folder: Path, names: list[str], file: str, args: list[str], as_json: bool) -> NoReturn:
    work = functools.partial(_record, folder, names, file, args, as_json)
    conduct(Session(), None, refusing(work, _REFUSAL if as_json else None))
