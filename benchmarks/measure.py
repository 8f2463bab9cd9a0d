"""What the sections of `make bench` share: a stopwatch, a kernel to call, and the rows of the table."""

import os
import time

import torch
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using

THREADS = len(os.sched_getaffinity(0))
ROUNDS = 15
HEADING = "| Work | Baseline | Jumar | Baseline's | Ratio | Target |\n|---|---|--:|--:|--:|---|"


def best_seconds(*calls, rounds=ROUNDS):
    """The least time of each call. They take turns, so that a noisy moment hits all alike."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            time.sleep(0.02)  # PyTorch's threads spin for a while after their work
            with torch._C.DisableTorchFunction():  # or the `npu` device's hook would slow the baselines
                started = time.perf_counter()
                call()
                best[index] = min(best[index], time.perf_counter() - started)
    return best


class Launcher:
    """A call of a kernel in a session of its own. Checks and timing are on by default."""

    def __init__(self, factory, sizes, tensors, *, threads=THREADS, timed=True, **options):
        self.session = Session(Options(threads=threads, **options))
        self.session.launch_options.timed = timed
        self._tensors = tensors
        with using(self.session):
            self._kernel = factory(*sizes)

    def __call__(self):
        with using(self.session):
            self._kernel(*self._tensors)


def report(what, baseline, ours, theirs, limit=None, unit="ms"):
    scale = {"ms": 1e3, "ns": 1e9, "MB": 1e-6}[unit]
    target = f"at most {limit:.3g}" if limit else ""
    figures = f"{ours * scale:.1f} {unit} | {theirs * scale:.1f} {unit} | {ours / theirs:.3g}"
    print(f"| {what} | {baseline} | {figures} | {target} |", flush=True)
