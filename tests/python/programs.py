"""Runs `jumar run` on an Ascend C program, in this process."""

import json
from dataclasses import dataclass

from jumar._cli.app import app


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    launches: list
    diagnostics: list

    def faults(self):
        return [(it["code"], it["severity"], it["locations"] and it["locations"][0]["line"]) for it in self.diagnostics]


def run_program(report, capfd, *words):
    capfd.readouterr()
    status = app(["run", "--report", str(report), *map(str, words)], standalone_mode=False)
    written = json.loads(report.read_text())
    return Outcome(status, *capfd.readouterr(), written["launches"], written["diagnostics"])


def line_marked(path, mode):
    lines = path.read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if mode in line.partition("  // ")[2].split()]
    return number
