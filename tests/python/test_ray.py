"""A Ray cluster gives what this machine gives, even when a worker is killed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from jumar._workers import confinement
from scripts_in_process import ROOT


def test_two_nodes_give_the_same_scores_golden_results_and_tuning(tmp_path):
    if not confinement.wrapper():
        pytest.skip("needs bubblewrap, to give Ray a network with nothing but loopback")
    alone = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "PYTHONPATH": str(ROOT)}
    command = [*alone, sys.executable, Path(__file__).with_name("on_ray.py"), tmp_path / "results.json"]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    local, on_ray = json.loads((tmp_path / "results.json").read_text())
    assert on_ray == local
    scores, kernels, _ = local
    assert ([type(it) for it in scores], kernels[0]["passed"]) == ([float, float, type(None)], True)
