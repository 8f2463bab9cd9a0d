"""Starts a Ray cluster of two nodes, and prints what the same work gives there and on this machine."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import jumar
import psutil

jumar.activate()

from golden_folder import add_kernel, golden, record  # noqa: E402
from jumar._optimize.tree import OperatorTree  # noqa: E402
from jumar._workers import Task, open_pool  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

from benchmarks.service_load import EXAMPLES, request_of  # noqa: E402

CASES = json.dumps(json.loads((EXAMPLES / "scale_add/model.json").read_text().splitlines()[0]))


def kill_a_busy_worker():
    """A process of Ray's own, while it has a task."""
    while True:
        for process in psutil.Process().children(recursive=True):
            try:
                if process.cmdline()[0].startswith("ray::_on_a_node") and process.children():
                    return process.kill()
            except (psutil.Error, IndexError):
                continue
        time.sleep(0.05)


def scores(address):
    original = OperatorTree.read(EXAMPLES / "scale_add").request() | {"cases": CASES}
    candidates = [request_of(kind)["op_file_list"] for kind in ("original", "slower", "wrong")]
    with open_pool(address, 1) as pool:
        futures = [
            pool.submit(Task("jumar._optimize.evaluate:evaluate", original | {"candidate": it})) for it in candidates
        ]
        if address:
            kill_a_busy_worker()
        return [it.result().failure or it.result().value["score"] for it in futures]


def tuned(address):
    import runpy

    jumar.activate(ray=address)
    result = runpy.run_path(str(EXAMPLES / "autotune.py"))["kernel"].get_tuner_result()
    return [result["config"], result["latency"]]


def replayed(address, kernels):
    return golden("test", kernels, *(["--ray", address] if address else []))[1]["kernels"]


with tempfile.TemporaryDirectory() as folder:
    add_kernel(Path(folder))
    record(Path(folder, "scale.pt"))
    small = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args=small | {"include_dashboard": False})
    try:
        cluster.add_node(**small)
        results = [[scores(it), replayed(it, folder), tuned(it)] for it in (None, cluster.address)]
    finally:
        cluster.shutdown()
Path(sys.argv[1]).write_text(json.dumps(results))
os._exit(0)
