"""`PipeUtilization.csv`, with msprof's columns and then the kernel's name."""

import csv
import io
from collections.abc import Iterator

from jumar import _core
from jumar._profile.run import ProfiledLaunch, core_name

_PREFIXES = {"cube": "aic", "vector": "aiv"}
_PIPE_COLUMNS = {
    "cube": {"M": "cube", "S": "scalar", "MTE1": "mte1", "MTE2": "mte2", "MTE3": "mte3", "FIX": "fixpipe"},
    "vector": {"V": "vec", "S": "scalar", "MTE2": "mte2", "MTE3": "mte3"},
}
_TRANSFER_PIPES = ("MTE1", "MTE2", "MTE3", "FIX")
_ABSENT = "NA"


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell


def _cells(kind: str, core: _core.CoreTime, clock_mhz: int) -> Iterator[tuple[str, str]]:
    prefix, running, busy, moved = _PREFIXES[kind], core.end_us - core.begin_us, core.busy_us, core.bytes
    yield f"{prefix}_time(us)", f"{running:.6f}"
    yield f"{prefix}_total_cycles", str(round(running * clock_mhz))
    for pipe, name in _PIPE_COLUMNS[kind].items():
        yield f"{prefix}_{name}_time(us)", f"{busy[pipe]:.6f}"
        yield f"{prefix}_{name}_ratio", f"{busy[pipe] / running if running else 0:.6f}"
        if pipe in _TRANSFER_PIPES:
            yield f"{prefix}_{name}_active_bw(GB/s)", f"{moved[pipe] / busy[pipe] / 1e3 if busy[pipe] else 0:.6f}"
    yield f"{prefix}_icache_miss_rate", _ABSENT  # not modelled


def pipe_utilization(launches: list[ProfiledLaunch]) -> str:
    first = launches[0]
    columns = [column for kind in _PREFIXES for column, _ in _cells(kind, first.cores[0], first.chip.clock_mhz)]
    text = io.StringIO()
    writer = csv.DictWriter(text, ["block_id", "sub_block_id", *columns, "Op Name", "launch"], restval=_ABSENT)
    writer.writeheader()
    for number, launch in enumerate(launches):
        for core in sorted(launch.cores, key=lambda core: (core.block, core_name(core))):
            place = {"block_id": core.block, "sub_block_id": core_name(core)}
            cells = dict(_cells(core.kind, core, launch.chip.clock_mhz))
            writer.writerow({**place, **cells, "Op Name": _as_text(launch.kernel), "launch": number})
    return text.getvalue()
