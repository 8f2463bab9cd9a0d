"""Builds the two sides of each bundled entry's diff into programs, and runs them."""

import functools
import linecache
from dataclasses import dataclass

import numpy as np
from jumar._ascendc import toolchain
from jumar._cli import program
from jumar._optimize.knowledge import KnowledgeBase
from jumar._profile.run import ProfilingSession
from jumar._runtime.session import using
from scripts_in_process import ROOT

BASE = KnowledgeBase.load()
FRAME = (ROOT / "tests/programs/knowledge_frame.asc").read_text()
SIDES = {"slow": "-", "fast": "+"}
KERNELS = {
    "tile": "__vector__ void {name}(PARAMETERS) {{\nNAMES;\nFillTiles(x, y, z, xHalf, x_, y_, x_half_);\n"
    "for (int trip = 0; trip < kTrips; ++trip) {{\n{body}}}\nStoreTile(zGm, z);\n}}",
    "vector": "__vector__ void {name}(PARAMETERS) {{\nNAMES;\n{body}}}",
    "cube": "__cube__ void {name}(PARAMETERS) {{\nNAMES;\nCUBE_NAMES;\n{body}}}",
    "typed": "__aicore__ void {name}(PARAMETERS) {{\nNAMES;\nCUBE_NAMES;\n{body}}}",
}


@dataclass
class Measured:
    output: np.ndarray
    us: float
    diagnostics: list
    bottlenecks: dict  # by cause


def needs_cube(entry):
    """A program with a cube kernel is compiled twice, so the other examples have one to themselves."""
    return entry["frame"].startswith(("cube", "typed"))


def kernel_and_launch(name, entry, mark):
    body = "".join(line[1:] for line in entry["code_diff"].splitlines(keepends=True) if line[0] in (" ", mark))
    frame, _, blocks = entry["frame"].partition(" ")
    if frame == "host":
        return "", body
    setup = "huge = static_cast<float*>(allocate(kHugeBytes, 0x40));\n" if "hugeGm" in body else ""
    kernel = "__global__ " + KERNELS[frame].format(name=name, body=body) + "\n"
    return kernel, f"{setup}{name}<<<{blocks or 1}, nullptr, stream>>>(ARGUMENTS);\n"


@functools.cache
def source_in(folder, with_cube):
    kernels, launches = "", ""
    for index, entry in enumerate(BASE.entries):
        for side, mark in SIDES.items() if needs_cube(entry) == with_cube else ():
            kernel, launch = kernel_and_launch(f"{side}{index}", entry, mark)
            kernels += kernel
            launches += f'if (name == "{side}{index}") {{\n{launch}}}\n'
    path = folder / ("cube.asc" if with_cube else "vector.asc")
    path.write_text(f"{FRAME}{kernels}void run_example(const std::string& name) {{\n{launches}}}\n")
    return path


def measure(folder, index, side):
    source, output = source_in(folder, needs_cube(BASE.entries[index])), folder / "output.bin"
    with using(ProfilingSession(quiet=True)) as session:
        assert program.run(toolchain.Unit(source), [f"{side}{index}", str(output)]) == 0
    session.host_copies = [copy for copy in session.host_copies if copy.line > FRAME.count("\n")]
    found = [*session.costliest()[0].bottlenecks, *filter(None, [session.host_bottleneck()])]
    us = session.kernel_us() + sum(copy.estimated_us for copy in session.host_copies)
    return Measured(np.fromfile(output, np.float32), us, session.diagnostics, {it.cause: it for it in found})


def described(found, source=None):
    lines = source or (linecache.getline(loc.file, loc.line) for loc in found.lines)
    return f"{found.cause}: {found.finding}. {found.advice}\n" + "".join(lines)


def causes_of(entry):
    return entry["cause"].split(", ")
