"""`jumar doctor`: what is missing, and how to get it."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import typer

import jumar
from jumar import _core
from jumar._ascendc import cache
from jumar._cli import extras, script
from jumar._progress import working
from jumar._workers import confinement

FORMAT = 1

_TRITON_PROBE = """
import torch, triton, triton.language as tl

@triton.jit
def probe(x):
    tl.store(x + tl.arange(0, 8), tl.load(x + tl.arange(0, 8)) + 1)

x = torch.zeros(8).npu()
probe[(1,)](x)
assert x.device.type == "npu" and x.sum().item() == 8, "the kernel gave a wrong result"
"""
_ASCEND_C_PROBE = """
#include "acl/acl.h"
#include "kernel_operator.h"

__global__ __vector__ void probe() {}

int main() {
  aclInit(nullptr);
  aclrtSetDevice(0);
  probe<<<1, nullptr, nullptr>>>();
  return aclrtSynchronizeDevice();
}
"""


@dataclass
class Finding:
    what: str
    needed_for: str
    found: str  # empty if it is missing
    remedy: str  # empty if it is found
    is_optional: bool = False

    def __post_init__(self) -> None:
        self.remedy = "" if self.found else self.remedy

    def __str__(self) -> str:
        state = "ok" if self.found else "absent" if self.is_optional else "MISSING"
        return f"{state:<8}{self.what}: {self.found or f'needed for {self.needed_for}; {self.remedy}'}"


def _fault_in_running(name: str, text: str) -> str:
    """Empty if it runs. Something old or broken is found as easily as something that works, so it is really tried."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        command = [sys.executable, "-m", "jumar", "run", "--report", "report.json", name]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode == 0:
            return ""
        report = Path(folder, "report.json")
        diagnostics = json.loads(report.read_bytes())["diagnostics"] if report.exists() else []
    said = (it for found in diagnostics[:1] for it in (found["message"], *found["notes"][:1]))
    lines = [it.partition("\n")[0] for it in said] or done.stderr.splitlines()[-1:]
    return ": ".join(lines) or f"a trial ended with status {done.returncode}"


def _pytorch() -> Finding:
    version, fault = extras.version_of("torch"), _fault_in_running("probe.py", _TRITON_PROBE)
    remedy = f"{fault}: pip install torch==2.13.0, the version that Jumar is tested with; a CPU build is enough"
    return Finding("PyTorch", "TileLang and Triton", "" if fault else f"{version} runs a kernel", remedy)


def _compiler() -> Finding:
    fault = _fault_in_running("probe.asc", _ASCEND_C_PROBE)
    remedy = f"{fault}: install g++ 12 or later, or set CXX to one"
    return Finding("a C++ compiler", "Ascend C", "" if fault else "builds a kernel that runs", remedy)


def _cache() -> Finding:
    wanted = cache.wanted_folder()
    remedy = f"{wanted.parent} cannot be written: set JUMAR_CACHE_DIR to a folder that can"
    found = str(wanted.parent) if cache.folder() == wanted else ""
    return Finding("a cache", "not compiling twice", found, remedy, is_optional=True)


def _bubblewrap() -> Finding:
    remedy = "allow user namespaces, as bwrap is there but fails" if shutil.which("bwrap") else "install bubblewrap"
    found = next(iter(confinement.wrapper()), "")
    return Finding("bubblewrap", "confining code from elsewhere", found, remedy, is_optional=True)


def _findings() -> Iterator[Finding]:
    yield _pytorch()
    yield _compiler()
    yield Finding("addr2line", "source lines in Ascend C", shutil.which("addr2line") or "", "install binutils")
    yield _cache()
    yield _bubblewrap()
    for extra, purpose in extras.PURPOSES.items():
        remedy = extras.remedy(extra)
        versions = ", ".join(f"{it.name} {extras.version_of(it.name)}" for it in extras.requirements(extra))
        yield Finding(f"the extra `{extra}`", purpose, "" if remedy else versions, remedy, is_optional=True)


def doctor(as_json: bool) -> None:
    with working("trying a kernel each way"):
        findings = list(_findings())
    is_sound = all(it.found or it.is_optional for it in findings)
    if as_json:
        print(json.dumps({"format": FORMAT, "ok": is_sound, "findings": list(map(asdict, findings))}, indent=1))
    else:
        print(f"jumar {jumar.__version__}, Python {sys.version.split()[0]}, vector code for {_core.simd_level()}")
        print(*findings, sep="\n")
    raise typer.Exit(0 if is_sound else script.FAILED)
