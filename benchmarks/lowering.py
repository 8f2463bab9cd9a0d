"""Kernels of any length and nesting, as tile IR, for timing the compiler alone."""

import functools

from jumar import _core
from measure import HEADING, best_seconds, report

HEAD = """kernel @grown {
switches auto_sync, reuse_memory, auto_split, auto_cross_sync
input %x: f16[64, 64, 64]
output %y: f32[64, 64, 64]
local %a: l1 f16[64, 64]
local %b: l1 f16[64, 64]
local %c: l0c f32[64, 64]
local %u: ub f32[64, 64]
local %narrow: ub f16[64, 64]
local %peak: ub f32[64, 1]
vector_cores 1
"""
VECTOR = """copy %narrow, %x[{index}, :, :]
map (%i < 64, %j < 64) %u[%i, %j] = f32(%narrow[%i, %j])
reduce_max %peak, %u
map (%i < 64, %j < 64) %u[%i, %j] = exp(%u[%i, %j] - %peak[%i, 0])
copy %y[{index}, :, :], %u
"""
MIXED = """copy %a, %x[{index}, :, :]
copy %b, %x[0, :, :]
gemm %c, %a, %b; true
copy %u, %c
map (%i < 64, %j < 64) %u[%i, %j] = exp(%u[%i, %j])
copy %y[{index}, :, :], %u
"""
STEPS = {"vector": VECTOR, "mixed": MIXED}


def long(step, steps):
    """One loop, with the step written out that many times."""
    body = "".join(step.format(index=f"%t + {number % 32}") for number in range(steps))
    return _core.parse_kernel(f"{HEAD}for %t in 0..32 {{\n{body}}}\n}}")


def nested(step, depth):
    """That many loops inside each other, each of which starts with the step."""
    loops = "".join(f"for %t{level} in 0..8 {{\n{step.format(index=f'%t{level}')}" for level in range(depth))
    return _core.parse_kernel(HEAD + loops + "}\n" * (depth + 1))


def main():
    print(HEADING)
    chip = _core.default_chip()
    for what, grow, size in (("length", long, 10), ("nesting", nested, 2)):
        for kind, step in STEPS.items():
            calls = (functools.partial(_core.compile, grow(step, count), chip) for count in (10 * size, size))
            report(f"lowering a {kind} kernel at 10 times the {what}", "once", *best_seconds(*calls, rounds=5))
