"""Many clients at once against `jumar serve`, with faulty kernels among the sound ones.

python benchmarks/service_load.py [REQUESTS]
"""

import collections
import contextlib
import json
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
KERNEL = "op_kernel/scale_add.cpp"
FILES = {it.relative_to(EXAMPLES / "scale_add").as_posix(): it.read_text() for it in EXAMPLES.glob("scale_add/op_*/*")}
START = "GET_TILING_DATA(data, tiling);"
# What to replace in the kernel, by what, and the word that the reply must then hold.
KINDS = {
    "original": (START, START, "success"),
    "crashing": (START, f"{START} *(volatile int*)8 = 1;", "error[crash]"),
    "slower": ("Muls(z", "Muls(z, x, alpha, count); Muls(z", "success"),
    "endless": (START, f"{START} for (volatile int i = 0;;) i = 1;", "error[step-limit]"),
    "wrong": ("Muls(z", "Adds(z", "values are wrong"),
    "broken": (START, "oops", "compile-error"),
}


def request_of(kind, name="scale_add"):
    old, new, _ = KINDS[kind]
    return {"op_name": name, "op_file_list": FILES | {KERNEL: FILES[KERNEL].replace(old, new)}, "mode": "cann_nightly"}


def post(address, body, **headers):
    """The status and the reply."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(address, data, {"Content-Type": "application/json"} | headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, json.load(refusal)


@contextlib.contextmanager
def serving(*options, **environment):
    """Gives the address of a service on loopback."""
    command = [Path(sys.executable).with_name("jumar"), "serve", "--port", "0", "--max-steps", "20000000", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def load(address, requests, clients=8):
    """The distinct replies to each kind, with their counts. Every request must be answered as its kind deserves."""
    kinds = [list(KINDS)[number % len(KINDS)] for number in range(requests)]
    with ThreadPoolExecutor(clients) as threads:
        replies = list(threads.map(lambda kind: post(address, request_of(kind)), kinds))
    for kind, (status, reply) in zip(kinds, replies, strict=True):
        assert status == 200 and KINDS[kind][2] in str(reply), (kind, status, reply)
    return collections.Counter((kind, reply.get("score")) for kind, (_, reply) in zip(kinds, replies, strict=True))


if __name__ == "__main__":
    with serving("--base", str(EXAMPLES)) as service:
        started = time.perf_counter()
        answered = load(service, int(sys.argv[1]) if sys.argv[1:] else 200)
        print(f"{answered.total()} requests from 8 clients answered in {time.perf_counter() - started:.0f} s")
        for (kind, score), count in answered.items():
            print(f"- {count} {kind}: {'refused' if score is None else f'estimated {score} us'}")
