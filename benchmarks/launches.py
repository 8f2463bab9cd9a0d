"""How long a launch takes on the host: against PyTorch, and against itself without checks, timing or threads."""

import kernels
import numpy as np
import torch
import workloads
from measure import HEADING, THREADS, Launcher, best_seconds, report

TIMING_LIMIT = 1.15
TWO_THREAD_GAIN = 1.7


def _against_torch(work, limit, checks_limit):
    reference = work.reference()
    variants = work.launcher(hazards="off"), work.launcher(timed=False), work.launcher()
    unchecked, untimed, ours, theirs = best_seconds(*variants, reference)
    work.check(reference())
    report(work.name, work.baseline, ours, theirs, limit)
    report(work.name, "checks off", ours, unchecked, checks_limit)
    report(work.name, "timing off", ours, untimed, TIMING_LIMIT)


def _one_instruction(count=100_000):
    x, total = np.ones(64, np.float32), np.zeros(64, np.float32)

    def numpy_adds(add=np.add):
        for _ in range(count):
            add(total, x, total)

    tensors = torch.ones(64), torch.zeros(64)
    launchers = (Launcher(kernels.repeated_add, (count,), tensors, timed=timed) for timed in (True, False))
    ours, untimed, theirs = (seconds / count for seconds in best_seconds(*launchers, numpy_adds))
    report("a 64-element add, checked", "one NumPy call", ours, theirs, 1, "ns")
    report("a 64-element add, checked", "timing off", ours, untimed, TIMING_LIMIT, "ns")


def whole_kernels():
    print(HEADING)
    _against_torch(workloads.gemm(), 1.5, 1.15)
    _against_torch(workloads.attention(), 3, 1.5)
    _against_torch(workloads.softmax(), 2.5, 1.5)
    _against_torch(workloads.add(), 2, 1.5)
    _one_instruction()


def _with_torch_threads(count, call):
    def run():
        torch.set_num_threads(count)
        call()
        torch.set_num_threads(THREADS)

    return run


def threads():
    if THREADS < 2:
        print("Two threads against one: not measured, for want of a second processor.")
        return
    print("| Work | One thread | Two | Gain | Target |\n|---|--:|--:|--:|---|")
    works = workloads.gemm(), workloads.attention(), workloads.softmax(), workloads.add()
    matmul = works[0].reference()
    calls = [_with_torch_threads(count, matmul) for count in (1, 2)]
    calls += [work.launcher(threads=count) for work in works for count in (1, 2)]
    seconds = best_seconds(*calls, rounds=10)
    target = f"at least {min(TWO_THREAD_GAIN, seconds[0] / seconds[1]):.2f}"
    rows = [(works[0].baseline, ""), *((work.name, target) for work in works)]
    for (name, goal), one, two in zip(rows, seconds[::2], seconds[1::2], strict=True):
        print(f"| {name} | {one * 1e3:.1f} ms | {two * 1e3:.1f} ms | {one / two:.2f} | {goal} |")


def timing_only(size=8192):
    tensors = torch.ones(3, size, size, dtype=torch.float16)
    skipping, full = (Launcher(kernels.gemm, (size, size), tensors, timing_only=only) for only in (True, False))
    seconds = best_seconds(skipping, full, rounds=2)
    assert skipping.session.launches[-1].estimated_us == full.session.launches[-1].estimated_us
    print(HEADING)
    report(f"GEMM, {size} cubed, timing only", "the full run", *seconds, 0.1)
