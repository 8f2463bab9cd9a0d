"""`jumar doctor`: what is missing, and how to get it."""

import importlib.metadata
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import typer

from jumar import _core
from jumar._ascendc import cache, toolchain
from jumar._ascendc.unit import Unit
from jumar._cli import script
from jumar._cli.common import Json
from jumar._cli.output import working
from jumar._workers import confinement

FORMAT = 1
_EXTRAS = {
    "llm": "asking a language model",
    "mcp": "jumar mcp",
    "ray": "--ray",
    "remote": "golden files over HTTP or S3",
    "serve": "jumar serve",
}
_PROBE = '#include "kernel_operator.h"\nextern "C" __global__ __aicore__ void probe(GM_ADDR) {}\n'


@dataclass(frozen=True)
class Finding:
    what: str
    needed_for: str
    found: str = ""  # empty if it is missing
    remedy: str = ""
    is_optional: bool = False


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""


def _compiler() -> Finding:
    """It really builds a kernel, since an old compiler is found as easily as a new one."""
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "probe.cpp")).write_text(_PROBE)
        try:
            toolchain.build(Unit(source))
        except _core.DiagnosticError as error:
            remedy = f"{error.args[0].message}: install g++ 12 or later, or set CXX to one"
            return Finding("a C++ compiler", "Ascend C", remedy=remedy)
    return Finding("a C++ compiler", "Ascend C", "builds a kernel")


def _extras() -> Iterator[Finding]:
    requirements = importlib.metadata.requires("jumar") or []
    for extra, needed_for in _EXTRAS.items():
        wanted = [it.partition(";")[0].strip() for it in requirements if it.endswith(f'extra == "{extra}"')]
        names = [it.partition("[")[0].partition(">")[0] for it in wanted]
        found = ", ".join(f"{it} {_version(it)}" for it in names) if all(map(_version, names)) else ""
        remedy = "pip install " + " ".join(f"'{it}'" for it in wanted)
        yield Finding(f"the extra `{extra}`", needed_for, found, "" if found else remedy, is_optional=True)


def _findings() -> Iterator[Finding]:
    def finding(what: str, needed_for: str, found: str | None, remedy: str, is_optional: bool = False) -> Finding:
        return Finding(what, needed_for, found or "", "" if found else remedy, is_optional)

    yield finding("PyTorch", "everything", _version("torch"), "pip install torch")
    yield _compiler()
    yield finding("addr2line", "source lines in Ascend C", shutil.which("addr2line"), "install binutils")
    is_kept = not cache.folder().name.startswith("jumar-")
    remedy = "set JUMAR_CACHE_DIR to a folder that can be written"
    yield finding("a cache", "not compiling twice", str(cache.folder()) * is_kept, remedy, True)
    remedy = "install bubblewrap; a container must also allow user namespaces"
    yield finding("bubblewrap", "confining code from elsewhere", next(iter(confinement.wrapper()), ""), remedy, True)
    yield from _extras()


def doctor(as_json: Json = False) -> None:
    """Say what is missing on this machine, and how to get it."""
    with working("checking"):
        findings = list(_findings())
    is_sound = all(it.found or it.is_optional for it in findings)
    if as_json:
        print(json.dumps({"format": FORMAT, "ok": is_sound, "findings": list(map(asdict, findings))}, indent=1))
    else:
        print(f"jumar {_version('jumar')}, Python {sys.version.split()[0]}, vector code for {_core.simd_level()}")
        for it in findings:
            state = "ok" if it.found else "absent" if it.is_optional else "MISSING"
            print(f"{state:<8}{it.what}: {it.found or f'needed for {it.needed_for}; {it.remedy}'}")
    raise typer.Exit(0 if is_sound else script.FAILED)
