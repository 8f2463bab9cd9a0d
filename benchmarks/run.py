"""Prints Jumar's speed as ratios to baselines measured in the same run: `make bench`."""

import ctypes
import functools
import os
import re
import tempfile
import time
from pathlib import Path

import edit_cycle
import kernels
import lowering
import numpy as np
import profile_page
import schedules
import torch
from jumar import _core
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using

THREADS = len(os.sched_getaffinity(0))
ROUNDS = 15
SETTINGS = {"checked": {}, "unchecked": {"hazards": "off"}, "untimed": {}, "timing only": {"timing_only": True}}
SESSIONS = {name: Session(Options(threads=THREADS, **options)) for name, options in SETTINGS.items()}
SESSIONS["untimed"].launch_options.timed = False


def best_seconds(*calls, rounds=ROUNDS):
    """The least time of each call. They take turns, so that a noisy moment hits all alike."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            time.sleep(0.02)  # PyTorch's threads spin for a while after their work
            started = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - started)
    return best


def launcher(factory, sizes, tensors, setting="checked"):
    """A call of a kernel compiled for this setting alone."""
    session = SESSIONS[setting]
    with using(session):
        kernel = kernels.tilelang.compile(factory.__wrapped__(*sizes), pass_configs=kernels.AUTOMATIC)

    def launch():
        with using(session):
            kernel(*tensors)

    return launch


def report(what, baseline, ours, theirs, limit=None, unit="ms"):
    scale = {"ms": 1e3, "ns": 1e9, "MB": 1e-6}[unit]
    target = f"at most {limit}" if limit else ""
    figures = f"{ours * scale:.1f} {unit} | {theirs * scale:.1f} {unit} | {ours / theirs:.2f}"
    print(f"| {what} | {baseline} | {figures} | {target} |")


def against_torch(what, factory, sizes, tensors, baseline, reference, expected, limit, checks_limit):
    launchers = (launcher(factory, sizes, tensors, setting) for setting in ("checked", "unchecked", "untimed"))
    with_checks, without, untimed, theirs = best_seconds(*launchers, reference)
    torch.testing.assert_close(tensors[-1].float(), expected, rtol=1e-2, atol=1e-2 * float(expected.abs().mean()))
    report(what, baseline, with_checks, theirs, limit)
    report(what, "checks off", with_checks, without, checks_limit)
    report(what, "timing off", with_checks, untimed, 1.15)


def whole_kernels():
    a, b = torch.randn(2, 2048, 2048).half()
    wide_a, wide_b, wide_c = a.float(), b.float(), torch.zeros(2048, 2048)
    against_torch(
        "GEMM, 2048 cubed, float16",
        kernels.gemm,
        (2048,),
        (a, b, torch.zeros_like(a)),
        "`torch.matmul`, float32",
        lambda: torch.matmul(wide_a, wide_b, out=wide_c),
        wide_c,
        1.5,
        1.15,
    )

    x, y, ours, theirs = torch.randn(4, 4096, 4096)
    against_torch(
        "add, 4096 x 4096",
        kernels.add,
        (64, 8, 4, 4096),
        (x, y, ours),
        "`torch.add`",
        lambda: torch.add(x, y, out=theirs),
        theirs,
        2,
        1.5,
    )
    against_torch(
        "softmax, 4096 x 4096",
        kernels.softmax,
        (4096,),
        (x, ours),
        "`torch.softmax`",
        lambda: torch.softmax(x, -1, out=theirs),
        theirs,
        None,
        1.5,
    )


def one_instruction(count=100_000):
    x, total = np.ones(64, np.float32), np.zeros(64, np.float32)

    def numpy_adds(add=np.add):
        for _ in range(count):
            add(total, x, total)

    tensors = torch.ones(64), torch.zeros(64)
    launchers = (launcher(kernels.repeated_add, (count,), tensors, setting) for setting in ("checked", "untimed"))
    ours, untimed, theirs = best_seconds(*launchers, numpy_adds)
    report("a 64-element add, checked", "one NumPy call", ours / count, theirs / count, 1, "ns")
    report("a 64-element add, checked", "timing off", ours / count, untimed / count, 1.15, "ns")


def timing_only(size=8192):
    tensors = torch.ones(3, size, size, dtype=torch.float16)
    skipping, full = (launcher(kernels.gemm, (size,), tensors, setting) for setting in ("timing only", "checked"))
    seconds = best_seconds(skipping, full, rounds=2)
    assert len({SESSIONS[setting].launches[-1].estimated_us for setting in ("timing only", "checked")}) == 1
    report(f"GEMM, {size} cubed, timing only", "the full run", *seconds, 0.1)


def extra_bytes(call):
    """How far the process's resident memory rises during a call."""

    def kilobytes(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = kilobytes("VmRSS")
    call()
    return (kilobytes("VmHWM") - before) * 1024


def growth():
    for what, small, large in (("blocks", (6000, 4), (60000, 4)), ("trips", (8, 3000), (8, 30000))):
        calls = [
            launcher(kernels.add, (*size, 1, 64), torch.ones(3, size[0] * 2 * size[1], 64)) for size in (large, small)
        ]
        report(f"time at 10 times the {what}", "once", *best_seconds(*calls))
        # A floor of a megabyte keeps the allocator's noise out of the ratio.
        report(f"memory at 10 times the {what}", "once", *(max(extra_bytes(call), 1e6) for call in calls), unit="MB")


def lowering_growth():
    chip = _core.default_chip()
    for what, grow, size in (("length", lowering.long, 10), ("nesting", lowering.nested, 2)):
        for kind, step in lowering.STEPS.items():
            calls = (functools.partial(_core.compile, grow(step, count), chip) for count in (10 * size, size))
            report(f"lowering a {kind} kernel at 10 times the {what}", "once", *best_seconds(*calls))


def editing_ascend_c():
    with tempfile.TemporaryDirectory() as folder:
        edited, unchanged, two_headers = best_seconds(*edit_cycle.calls(folder))
    report("`jumar run add.asc` after an edit", "g++ on `<string>` and `<vector>`", edited, two_headers, 6)
    report("`jumar run add.asc` unchanged", "the same", unchanged, two_headers)


def estimate(factory, sizes, shapes):
    with using(Session(Options(timing_only=True))) as session:
        factory(*sizes)(*(torch.empty(shape, dtype=torch.float16) for shape in shapes))
    return session.launches[-1].estimated_us


def scheduling():
    print("\n| Kernel | Sizes | Automatic, estimated | With flags | Speed ratio | Target |\n|---|---|--:|--:|--:|---|")
    for pair in schedules.PAIRS:
        ours, theirs = (estimate(side, pair.sizes, pair.shapes(*pair.sizes)) for side in (pair.automatic, pair.manual))
        print(f"| {pair.name} | {pair.sizes} | {ours:.1f} us | {theirs:.1f} us | {theirs / ours:.2f} | at least 0.9 |")


def main():
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    print(f"{THREADS} threads, PyTorch {torch.__version__}, best of {ROUNDS}\n")
    print("| Work | Baseline | Jumar | Baseline's | Ratio | Target |\n|---|---|--:|--:|--:|---|")
    with torch._C.DisableTorchFunction():
        whole_kernels()
        one_instruction()
        timing_only()
        growth()
    lowering_growth()
    editing_ascend_c()
    print(f"\n{profile_page.describe()}")
    scheduling()


if __name__ == "__main__":
    main()
