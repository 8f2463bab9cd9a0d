"""From an edit of a small Ascend C program to its checked result, as the commands that a user runs."""

import itertools
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import HEADING, best_seconds, report

EXAMPLE = Path(__file__).parents[1] / "examples" / "add.asc"


def _calls(folder):
    """A run after an edit, a run without one, and a compile of two standard headers."""
    program, baseline = Path(folder, "add.asc"), Path(folder, "baseline.cpp")
    baseline.write_text("#include <string>\n#include <vector>\n")
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    environment = {**os.environ, "JUMAR_CACHE_DIR": str(Path(folder, "cache"))}
    edits = itertools.count(1)

    def unchanged():
        command = [Path(sys.executable).with_name("jumar"), "run", program]
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)

    def edited():
        program.write_text(EXAMPLE.read_text().replace("kTile = 2048", f"kTile = {2048 + 8 * next(edits)}"))
        unchanged()

    def two_headers():
        subprocess.run([*compiler, "-c", baseline, "-o", baseline.with_suffix(".o")], check=True)

    return edited, unchanged, two_headers


def main():
    with tempfile.TemporaryDirectory() as folder:
        edited, unchanged, two_headers = best_seconds(*_calls(folder), rounds=5)
    print(HEADING)
    report("`jumar run add.asc` after an edit", "g++ on `<string>` and `<vector>`", edited, two_headers, 6)
    report("`jumar run add.asc` unchanged", "the same", unchanged, two_headers)
