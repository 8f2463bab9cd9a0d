"""`trace.json`, in the trace event format that Perfetto reads: a process for each core, and a thread for each pipe."""

import json
from typing import Any

from jumar._profile.run import PIPES, ProfiledLaunch, core_name
from jumar._profile.summary import FORMAT


def _events(launch: ProfiledLaunch, start_us: float, processes: dict[Any, int]) -> list[dict[str, Any]]:
    events: list[dict[str, Any]] = []
    sites = launch.profile.sites
    for piece in launch.profile.slices:
        core, site = launch.cores[piece.core], sites[piece.site]
        if (key := (start_us, piece.core)) not in processes:
            pid = processes[key] = len(processes) + 1
            name = f"{launch.kernel} block{core.block}.{core_name(core)}"
            events.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}})
            for tid, pipe in enumerate(PIPES[core.kind], 1):
                events.append({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": pipe}})
        # Whole nanoseconds, or rounding would make neighbours overlap, and Perfetto drops those.
        begin_ns, end_ns = (round(1e3 * (start_us + at)) for at in (piece.begin_us, piece.end_us))
        events.append(
            {
                "ph": "X",
                "name": "scalar work" if piece.pipe != site.pipe and not piece.is_stall else site.op,
                "cat": "stall" if piece.is_stall else "work",
                "pid": processes[key],
                "tid": PIPES[core.kind].index(piece.pipe) + 1,
                "ts": begin_ns / 1e3,
                "dur": (end_ns - begin_ns) / 1e3,
                "args": {"source": f"{site.loc.file}:{site.loc.line}", "critical": piece.is_critical},
            }
        )
    return events


def perfetto_trace(launches: list[ProfiledLaunch]) -> str:
    events, start_us = [], 0.0
    processes: dict[Any, int] = {}
    for launch in launches:
        events += _events(launch, start_us, processes)
        start_us += launch.profile.total_us
    return json.dumps(
        {"displayTimeUnit": "ns", "otherData": {"format": FORMAT}, "traceEvents": events}, separators=(",", ":")
    )
