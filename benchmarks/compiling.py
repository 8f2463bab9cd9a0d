"""From Python source to Ascend C, for the kernels of examples/.

The baseline is `import torch`, since upstream's own compiler is on PyPI only for Arm hosts.
"""

import contextlib
import io
import runpy
import statistics
import subprocess
import sys
from pathlib import Path
from unittest import mock

from jumar._frontend.source import _source_of
from jumar._runtime.jit import KernelFactory
from measure import HEADING, best_seconds, report

EXAMPLES = Path(__file__).parents[1] / "examples"
LEFT_OUT = {"autotune.py", "missing_flag.py"}  # one compiles many kernels, and the other is meant to fail


def _compilation(example):
    """Runs the example, and gives a call that compiles its kernel again with nothing remembered."""
    spy = mock.patch.object(KernelFactory, "__call__", autospec=True, side_effect=KernelFactory.__call__)
    with spy as calls, contextlib.redirect_stdout(io.StringIO()):
        runpy.run_path(str(example))
    factory, *sizes = calls.call_args.args

    def compile_again():
        _source_of.cache_clear()
        factory._make(*sizes, **calls.call_args.kwargs).get_kernel_source()

    return compile_again


def _seconds_to_import_torch():
    program = "import time; started = time.perf_counter(); import torch; print(time.perf_counter() - started)"
    return min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(3))


def main():
    in_tilelang = (example for example in sorted(EXAMPLES.glob("*.py")) if "@tilelang.jit" in example.read_text())
    examples = [example for example in in_tilelang if example.name not in LEFT_OUT]
    seconds = best_seconds(*map(_compilation, examples), rounds=5)
    baseline = _seconds_to_import_torch()
    print(HEADING)
    what = f"Python source to Ascend C, {{}} of {len(examples)} examples"
    report(what.format("median"), "`import torch`", statistics.median(seconds), baseline, 0.02)
    report(what.format("slowest"), "the same", max(seconds), baseline)
