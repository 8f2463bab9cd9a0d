"""Replays kernels side by side, each as a pool's task."""

import dataclasses
from collections.abc import Generator
from typing import Any

from jumar._golden.kernels import KernelFile
from jumar._golden.remote import Remote
from jumar._golden.replay import CaseResult, KernelResult, replay
from jumar._runtime.options import Options
from jumar._runtime.report import merge_report, report_of
from jumar._runtime.session import Session, using
from jumar._verify.compare import Comparison
from jumar._workers import Task, open_pool, processors

_MOST_SECONDS = 3600
_MOST_MEMORY = 64 << 30  # a file, the kernel's copy and the comparison's


def replay_here(sent: tuple[KernelFile, Remote | None, Options]) -> dict[str, Any]:
    kernel, remote, options = sent
    with using(Session(options, quiet=True)) as session:
        result = replay(kernel, remote, session)
    cases = list(map(dataclasses.asdict, result.cases))
    return {"source": result.source, "error": result.error, "cases": cases, "report": report_of(session)}


def replay_all(
    kernels: list[KernelFile], remote: Remote | None, session: Session
) -> Generator[KernelResult, None, None]:
    """In their order. What one process would do alone is done in this one."""
    options = session.options
    threads = options.threads or processors()
    workers = min(threads, len(kernels))
    if workers == 1 and not options.ray:
        yield from (replay(kernel, remote, session) for kernel in kernels)
        return
    each = dataclasses.replace(options, threads=1 if options.ray else threads // workers, ray=None)
    sent = ((dataclasses.replace(it, root=it.root.absolute()), remote, each) for it in kernels)
    tasks = (Task(f"{__name__}:replay_here", it, _MOST_SECONDS, _MOST_MEMORY, confined=False) for it in sent)
    with open_pool(options.ray, workers) as pool:
        for kernel, result in zip(kernels, pool.run(tasks), strict=True):
            if result.unless_out_of_room().failure:
                yield KernelResult(kernel, error=f"its replay did not finish: {result.failure}")
                continue
            merge_report(session, result.value["report"])
            cases = [
                CaseResult(**it | {"comparisons": [Comparison(**compared) for compared in it["comparisons"]]})
                for it in result.value["cases"]
            ]
            yield KernelResult(kernel, result.value["source"], result.value["error"], cases)
