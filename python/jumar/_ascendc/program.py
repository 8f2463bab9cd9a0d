"""Builds a program that has host code as well as kernels."""

import contextlib
import os
import re
from dataclasses import replace
from pathlib import Path

from jumar import _core
from jumar._ascendc import toolchain
from jumar._ascendc.sides import Libraries, build_sides
from jumar._ascendc.unit import Unit

SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce")

# The vendor's headers bring in much of the standard library, and programs count on that.
_STANDARD = "algorithm cassert cmath cstdint cstdio cstdlib cstring fstream iomanip iostream map memory string vector"
PRECOMPILED = (*_STANDARD.split(), "acl/acl.h", "kernel_operator.h", "jumar/host.h")


def auto_sync_beside(source: Path) -> bool:
    """On, as with the vendor's compiler, unless a CMakeLists.txt in the same folder turns it off."""
    with contextlib.suppress(OSError):
        text = re.sub(rb"#.*", b"", source.with_name("CMakeLists.txt").read_bytes())
        if settings := re.findall(rb"--cce-auto-sync(?:=(\w+))?", text):
            return settings[-1].lower() not in (b"off", b"false")
    return True


def _row(name: str | None, loc: _core.SourceLoc, cores: _core.Cores, parameters: list[str]) -> str:
    def literal(text: str) -> str:
        return _core.string_literal(os.fsencode(text))

    fields = (
        "nullptr" if name is None else literal(name),
        literal(loc.file),
        f"{loc.line}, {int(cores.cube)}, {cores.vectors}",
        literal("".join(f"{parameter}," for parameter in parameters)),
    )
    return "{" + ", ".join(fields) + "}"


def build_program(unit: Unit, *, auto_sync: bool) -> Libraries:
    """Of `unit`, only the sources and the user's own settings count."""
    outlines = toolchain.read(unit).outlines()
    kernels, inferred = _core.kernels_of(outlines), _core.infer_cores(outlines)
    rows = [_row(kernel.name, kernel.loc, kernel.cores, kernel.parameters) for kernel in kernels]
    # A macro may define a kernel under a name that no outline shows.
    otherwise = kernels[0].cores if kernels else inferred
    rows.append(_row(None, unit.loc, otherwise, []))

    module = f"JUMAR_MODULE({int(auto_sync)}, {', '.join(rows)})\n"
    unit = replace(unit, after=module, precompiled=PRECOMPILED, with_host=True)
    used = [kernel.cores for kernel in kernels] or [inferred]
    return build_sides(unit, cube=any(it.cube for it in used), vector=any(it.vectors for it in used))
