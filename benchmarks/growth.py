"""What a launch costs as it grows: memory beyond PyTorch's and the tensors' own, and time."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import kernels
import torch
import workloads
from measure import HEADING, Launcher, best_seconds, report

FIXED_BYTES = 200e6
SHARE_OF_TENSORS = 0.25

_STATUS = Path("/proc/self/status")
_WITHOUT_JUMAR = f"import torch; print(open('{_STATUS}').read())"
_WITH_JUMAR = f"""
import torch, jumar
jumar.activate()
import workloads
work = workloads.{{name}}({{scale}})
work.launcher()()
print(work.name)
print(sum(tensor.nbytes for tensor in set(work.tensors)))
print(open('{_STATUS}').read())
"""


def _bytes_in(status, field):
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024


def _output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parent, text=True)


def memory():
    """Each in a process of its own, so that importing Jumar, compiling and whatever it keeps all count."""
    print(HEADING)
    pytorch = _bytes_in(_output_of(_WITHOUT_JUMAR), "VmHWM")
    for make in (workloads.gemm, workloads.attention, workloads.softmax, workloads.softmax_in_place, workloads.add):
        for scale in (1, 10):
            name, tensors, status = _output_of(_WITH_JUMAR.format(name=make.__name__, scale=scale)).split("\n", 2)
            extra = _bytes_in(status, "VmHWM") - pytorch - int(tensors)
            allowed = FIXED_BYTES + SHARE_OF_TENSORS * int(tensors)
            report(f"peak memory: {name}", "200 MB and a quarter of the tensors", extra, allowed, 1, "MB")


def _extra_bytes(call):
    """How far the process's resident memory rises during a call."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _bytes_in(_STATUS.read_text(), "VmRSS")
    call()
    return _bytes_in(_STATUS.read_text(), "VmHWM") - before


def tiny_instructions():
    print(HEADING)
    for what, small, large in (("blocks", (6000, 4), (60000, 4)), ("trips", (8, 3000), (8, 30000))):
        calls = [
            Launcher(kernels.add, (*size, 1, 64), torch.ones(3, size[0] * 2 * size[1], 64)) for size in (large, small)
        ]
        report(f"time at 10 times the {what}", "once", *best_seconds(*calls, rounds=5))
        # A floor of a megabyte keeps the allocator's noise out of the ratio.
        report(f"memory at 10 times the {what}", "once", *(max(_extra_bytes(call), 1e6) for call in calls), unit="MB")
