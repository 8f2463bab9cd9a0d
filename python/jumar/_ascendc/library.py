"""What `jumar_add_library` runs: kernels and their launches as a library that the user's own program links to."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from jumar._ascendc import toolchain
from jumar._ascendc.program import build_program
from jumar._files import replacing, write_text


def _for_make(path: str | Path) -> str:
    return re.sub(r"([ #])", r"\\\1", str(path)).replace("$", "$$")


def _install(built: str, target: Path) -> None:
    """A program that has the old one loaded keeps it."""
    with replacing(target) as draft:
        shutil.copy(built, draft)


def write_library(unit: toolchain.Unit, path: Path, *, auto_sync: bool) -> None:
    """Beside it go PATH.cube, if its kernels use both kinds of core, and PATH.d, which lists what it depends on."""
    program = build_program(replace(unit, debug=True), auto_sync=auto_sync)
    rule = f"{_for_make(path)}: {' '.join(map(_for_make, toolchain.read(unit).paths()))}\n"
    write_text(Path(f"{path}.d"), rule)
    if program.cube and program.vector:
        _install(program.cube, Path(f"{path}.cube"))
    _install(program.host, path)
