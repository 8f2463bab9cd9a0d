"""Runs a hand-written Ascend C program. Nothing here imports PyTorch."""

import os
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jumar import _core
from jumar._ascendc import toolchain
from jumar._ascendc.program import auto_sync_beside, build_program
from jumar._runtime.session import current_session, milliseconds_since


@dataclass(frozen=True)
class BuildOptions:
    """As a C++ compiler's command line gives them."""

    defines: Sequence[str] = ()
    include_folders: Sequence[Path] = ()
    more_sources: Sequence[Path] = ()

    def __bool__(self) -> bool:
        return bool(self.defines or self.include_folders or self.more_sources)

    def unit(self, source: Path) -> toolchain.Unit:
        """Raises ValueError for an option that cannot be meant."""
        defines = {}
        for define in self.defines:
            match = re.fullmatch(r"([A-Za-z_]\w*(?:\([\w, .]*\))?)(?:=(.*))?", define)
            if match is None:
                raise ValueError(f"-D takes NAME or NAME=VALUE, not `{define}`")
            defines[match[1]] = "1" if match[2] is None else match[2]
        for folder in self.include_folders:
            if not folder.is_dir():
                raise ValueError(f"-I takes a folder, and {folder} is not one")
        return toolchain.Unit(
            source, include_folders=self.include_folders, defines=defines, more_sources=self.more_sources
        )


def run(unit: toolchain.Unit, args: list[str]) -> int:
    """Gives what the program's `main` returns."""
    assert unit.source is not None
    session = current_session()
    started = time.perf_counter()
    libraries = build_program(unit, auto_sync=auto_sync_beside(unit.source))
    compile_ms = milliseconds_since(started)

    sys.stdout.flush()
    running = _core.HostProgram(
        os.fsencode(toolchain.WORKER),
        list(map(os.fsencode, libraries)),
        [os.fsencode(word) for word in (str(unit.source), *args)],
        session.launch_options,
        session.options.strict,
    )
    try:
        while event := running.next_event():
            if event.kernel:
                wall_ms = round(event.wall_ms, 3)
                session.launched(event.kernel, event.blocks, event.result, compile_ms=compile_ms, wall_ms=wall_ms)
                sys.stdout.flush()
            elif event.copied_bytes:
                session.copied(event.to_device, event.copied_bytes, event.copied_at)
            else:
                session.judge(event.result.diagnostics, completed=event.result.completed)
    finally:
        running.stop()
    return running.exit_status
