"""A fully checked run of Triton kernels against stock Triton's interpreter, each on one thread."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import triton_kernels
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using

STOCK = Path(__file__).parents[1] / "build" / "stock-triton"  # `make bench` installs it


def main():
    with using(Session(Options(threads=1))):
        ours = triton_kernels.measure("npu", rounds=5)
    settings = {"PYTHONPATH": str(STOCK), "TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, triton_kernels.__file__]
    theirs = json.loads(subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, check=True).stdout)
    rows = [
        f"| {it} | {ours[it] * 1e3:.1f} ms | {theirs[it] * 1e3:.0f} ms | {theirs[it] / ours[it]:.1f} |" for it in ours
    ]
    mean = statistics.geometric_mean(theirs[it] / ours[it] for it in ours)
    heading = "| Triton kernel | Jumar, checked | Stock interpreter | Times faster |\n|---|--:|--:|--:|"
    print(heading, *rows, f"| Geometric mean (target: at least 5) | | | {mean:.1f} |", sep="\n")
