"""The findings of a profiled run, as data and as text for a terminal."""

import os
import textwrap
from typing import Any

from jumar import _core
from jumar._profile.run import ProfiledLaunch, ProfilingSession
from jumar._runtime.diagnostics import source_line

FORMAT = 1
_WIDTH = 110
_MOST_DETAILED = 3


def _bottleneck(found: _core.Bottleneck) -> dict[str, Any]:
    return {
        "class": found.kind,
        "cause": found.cause,
        "estimated_us": round(found.us, 3),
        "share": round(found.share, 3),
        "finding": found.finding,
        "advice": found.advice,
        "locations": [{"file": loc.file, "line": loc.line} for loc in found.lines],
    }


def _launch(launch: ProfiledLaunch) -> dict[str, Any]:
    return {
        "kernel": launch.kernel,
        "blocks": launch.profile.blocks,
        "count": launch.count,
        "estimated_us": round(launch.profile.total_us, 3),
        "utilisation": {
            kind: {pipe: round(share, 3) for pipe, share in pipes.items()} for kind, pipes in launch.utilisation.items()
        },
        "bottlenecks": [_bottleneck(found) for found in launch.bottlenecks],
    }


def summary_of(session: ProfilingSession) -> dict[str, Any]:
    launches, host = session.costliest(), session.host_bottleneck()
    return {
        "format": FORMAT,
        "soc": session.chip.name,
        "estimated_us": round(session.kernel_us(), 3),
        "launches": [_launch(launch) for launch in launches],
        "launches_left_out": len(session.launches) - sum(launch.count for launch in launches),
        "host_bottleneck": _bottleneck(host) if host else None,
        "slow_accesses": [
            {"finding": text, "locations": [{"file": file, "line": line}]}
            for (file, line), text in sorted(session.slow_paths.items())
        ],
    }


def shown_path(file: str) -> str:
    return min(file, os.path.relpath(file), key=len)


def _field(name: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"  {name:<12}", subsequent_indent=" " * 14)


def _headline(found: dict[str, Any]) -> str:
    return f"{found['class']}: {found['cause'].replace('-', ' ')} ({found['share']:.0%} of the time)"


def _places(found: dict[str, Any]) -> list[str]:
    return [
        f"{'':14}{shown_path(at['file'])}:{at['line']}  {source_line(at['file'], at['line']).strip()[:80]}"
        for at in found["locations"]
    ]


def _details(found: dict[str, Any]) -> list[str]:
    return [
        _field("bottleneck", _headline(found)),
        _field("", found["finding"]),
        *_places(found),
        _field("try", found["advice"]),
    ]


def as_text(summary: dict[str, Any]) -> str:
    lines = []
    if host := summary["host_bottleneck"]:
        lines += [f"between launches: estimated {host['estimated_us']:,.1f} us", *_details(host), ""]
    for number, launch in enumerate(summary["launches"]):
        times = f", {launch['count']} times" if launch["count"] > 1 else ""
        blocks = f"{launch['blocks']:,} block{'s' * (launch['blocks'] != 1)}"
        lines.append(
            f"{launch['kernel']}: estimated {launch['estimated_us']:,.1f} us on {summary['soc']}, {blocks}{times}"
        )
        main, *others = launch["bottlenecks"]
        if number >= _MOST_DETAILED:
            lines.append(_field("bottleneck", _headline(main)))
            continue
        for kind, pipes in launch["utilisation"].items():
            lines.append(_field(f"{kind} busy", ", ".join(f"{pipe} {share:.0%}" for pipe, share in pipes.items())))
        lines += [*_details(main), *(_field("also" * (i == 0), _headline(it)) for i, it in enumerate(others)), ""]
    for access in summary["slow_accesses"]:
        lines += [_field("slow access", access["finding"]), *_places(access)]
    if left_out := summary["launches_left_out"]:
        lines.append(f"{left_out:,} cheaper or unfinished launches are left out")
    return "\n".join(lines).rstrip() + "\n"
