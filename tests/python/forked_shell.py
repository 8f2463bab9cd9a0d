"""Runs command lines as a user's shell would, each Python program in a fork of a process that has PyTorch loaded."""

import multiprocessing
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

PYTHON_PROGRAMS = ("jumar", "pytest", "python")
FILE_PROGRAMS = ("cat", "cp", "ls")

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "torch"])


def split(line):
    """The variables that a line sets, and its words. A program loses its folder."""
    words, variables = shlex.split(line, comments=True), {}
    while words and "=" in words[0]:
        variables.update([words.pop(0).split("=", 1)])
    return variables, [Path(word).name for word in words[:1]] + words[1:]


def _become(words, folder, environment, log):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with open(log, "ab") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True, encoding="utf-8")
    if words[-2:-1] == ["<"]:
        sys.stdin, words = open(words[-1]), words[:-2]  # noqa: SIM115
    sys.argv = words[1:] if words[0] == "python" else [str(Path(sys.executable).with_name(words[0])), *words[1:]]
    runpy.run_path(sys.argv[0], run_name="__main__")


class Shell:
    def __init__(self, folder):
        self.folder = folder

    def run(self, line):
        """The exit status, and all that a terminal would show."""
        variables, words = split(line)
        if words[0] == "cd":
            self.folder = (self.folder / words[1]).resolve(strict=True)
            return 0, ""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | variables
        with tempfile.NamedTemporaryFile("w+", encoding="utf-8") as log:
            if words[0] in FILE_PROGRAMS:
                status = subprocess.call(words, cwd=self.folder, stdout=log, stderr=log)
            else:
                assert words[0] in PYTHON_PROGRAMS, f"`{line}` cannot be run: mark its block as manual.py says"
                process = _FORKS.Process(target=_become, args=(words, self.folder, environment, log.name))
                process.start()
                process.join()
                status = process.exitcode
            log.seek(0)
            return status, log.read()
