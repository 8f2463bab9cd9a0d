"""What the driver builds into one library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jumar import _core

Side = Literal["vector", "cube", "host"]


@dataclass(frozen=True)
class Unit:
    """The compiler sees, in order: `precompiled`, `defines`, `before`, `source`, `after`."""

    source: Path | None
    side: Side = "vector"
    before: str = ""
    after: str = ""
    include_folders: Sequence[Path] = ()
    defines: Mapping[str, object] = field(default_factory=dict)
    # Generated headers by the name under which they are included. They hide files of that name.
    headers: Mapping[str, str] = field(default_factory=dict)
    # Further translation units of the same library. They get `defines` and `before` too.
    more_sources: Sequence[Path] = ()
    # Our own headers and the system's. Each distinct tuple costs a precompiled header.
    precompiled: tuple[str, ...] = ("kernel_operator.h",)
    # A core's side that holds host code too, as a program with `<<<>>>` does.
    with_host: bool = False
    # Variables as well as lines, for a debugger.
    debug: bool = False
    # Where a failure that has no line of its own is reported.
    loc: _core.SourceLoc = field(default_factory=lambda: _core.SourceLoc("", 0))
