"""`report.html`: the files of page/ and the run's data, in one file that needs nothing else."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from jumar._profile.run import PIPES, ProfiledLaunch, ProfilingSession, core_name
from jumar._profile.summary import shown_path
from jumar._runtime.diagnostics import render, source_line, to_json

_PAGE = Path(__file__).parent / "page"
_SCRIPTS = ("elements.js", "timeline.js", "roofline.js", "source.js", "report.js")
_LINES_AROUND = 8
_LONGEST_LINE = 240
# The page keeps its size however many launches it shows.
_MOST_SLICES = 120_000


def _ns(us: float) -> float:
    return round(us * 1e3, 1)


def _details(launch: ProfiledLaunch, most_slices: int) -> dict[str, Any]:
    profile = launch.profile
    critical = {part.site: part.us for part in profile.critical_path}
    slices = sorted(profile.slices, key=lambda it: it.begin_us - launch.cores[it.core].begin_us)[:most_slices]
    residences = sorted(profile.residences, key=lambda it: it.begin_us - launch.cores[it.core].begin_us)[:most_slices]
    cores = {index: launch.cores[index] for index in {it.core for it in slices}}
    sites = profile.sites
    return {
        "launch_us": profile.launch_us,
        "sites": [
            {
                "file": site.loc.file,
                "line": site.loc.line,
                "op": site.op,
                "pipe": site.pipe,
                "buffer": site.operand_names[0],
                "count": site.count,
                "busy_us": site.busy_us + site.scalar_us + site.branch_us,
                "stalled_us": site.stalled_us,
                "critical_us": critical.get(index, 0),
            }
            for index, site in enumerate(sites)
        ],
        "cores": [
            {
                "index": index,
                "name": f"block {core.block} {core_name(core)}",
                "pipes": PIPES[core.kind],
                "end_ns": _ns(core.end_us),
            }
            for index, core in sorted(cores.items(), key=lambda item: (item[1].block, core_name(item[1])))
        ],
        "slices": [
            (it.core, it.pipe, it.site, _ns(it.begin_us), _ns(it.end_us), int(it.is_stall), int(it.is_critical))
            for it in slices
        ],
        "residences": [
            (it.core, it.mem, it.site, _ns(it.begin_us), _ns(it.end_us), it.begin_byte, it.end_byte)
            for it in residences
        ],
        "capacity": {mem: launch.chip.capacity(mem) for mem in {it.mem for it in residences}},
        "stalls": profile.stalled_us,
        "gm_bytes": sum(site.bytes for site in sites if site.bursts and site.pipe != "V"),
        "hbm_bytes": profile.hbm_bytes,
        "memory_floor_us": profile.memory_floor_us,
        "units": [
            {"name": "cube", "flops": profile.cube_flops, "floor_us": profile.cube_floor_us},
            {"name": "vector", "flops": profile.vector_flops, "floor_us": profile.vector_floor_us},
        ],
    }


def _sources(places: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Only the lines near what the page points at, so that sharing it does not share the rest of a file."""
    wanted: defaultdict[str, set[int]] = defaultdict(set)
    for at in places:
        if at["line"] > 0:
            wanted[at["file"]].update(range(max(1, at["line"] - _LINES_AROUND), at["line"] + _LINES_AROUND // 2 + 1))
    return [
        {
            "file": file,
            "name": shown_path(file),
            "lines": [(n, text.rstrip()[:_LONGEST_LINE]) for n in sorted(numbers) if (text := source_line(file, n))],
        }
        for file, numbers in wanted.items()
    ]


def report_page(session: ProfilingSession, summary: dict[str, Any], title: str) -> str:
    profiled = session.costliest()
    launches = [
        entry | _details(launch, _MOST_SLICES // len(profiled))
        for entry, launch in zip(summary["launches"], profiled, strict=True)
    ]
    hazards = [to_json(found) | {"text": render(found)} for found in session.diagnostics]
    findings = [*hazards, *summary["slow_accesses"], summary["host_bottleneck"] or {"locations": []}]
    places = [site for launch in launches for site in launch["sites"]] + [
        at for it in findings for at in it["locations"]
    ]
    data = summary | {"title": title, "launches": launches, "hazards": hazards, "sources": _sources(places)}
    parts = {
        "/*style*/": (_PAGE / "report.css").read_text(encoding="utf-8"),
        "/*script*/": "\n".join((_PAGE / name).read_text(encoding="utf-8") for name in _SCRIPTS),
        # Last, so that users' text is never searched for a marker. Without `<`, none of it can end the element.
        "/*data*/": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    page = (_PAGE / "report.html").read_text(encoding="utf-8")
    for marker, text in parts.items():
        page = page.replace(marker, text, 1)
    return page
