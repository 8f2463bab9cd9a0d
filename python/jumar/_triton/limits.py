"""Ascend's limits, in the words that Triton's users meet on a card, with Triton's ways out."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jumar import _core
from jumar._frontend.errors import fail_at_caller
from jumar._runtime.diagnostics import reworded

from .core import is_set
from .values import is_number

MAX_PROGRAMS = 65535
_MOST_TRIES = 4  # each compiles the kernel
_HELP = {
    "out-of-bounds": "give this access a `mask`, or a block pointer a `boundary_check`, to keep it inside the tensor",
    "race": "programs run in any order, many at once: give each its own addresses, use atomics, or launch twice",
}


class CompilationError(_core.DiagnosticError):
    """A kernel that cannot be compiled."""


class MLIRCompilationError(CompilationError):
    """One that does not fit the chip."""


def grid_of(given: Any) -> tuple[int, int, int]:
    sizes = list(given) if isinstance(given, tuple | list) else []
    if not 1 <= len(sizes) <= 3 or not all(hasattr(size, "__index__") and size >= 0 for size in sizes):
        help = "give a tuple of one to three whole numbers, such as `(triton.cdiv(n, BLOCK),)`"
        fail_at_caller("bad-argument", f"{given!r:.60} is not a grid", help, TypeError)
    x, y, z = (*map(int, sizes), 1, 1)[:3]
    if x * y * z > (2**31 - 1 if is_set("TRITON_ALL_BLOCKS_PARALLEL") else MAX_PROGRAMS):
        fail_at_caller(
            "capacity",
            f"coreDim={x * y * z} can't be greater than UINT16_MAX: the grid {given} has too many programs",
            "use larger blocks, or launch one program for each core and loop inside; if the programs' order does not "
            "matter, TRITON_ALL_BLOCKS_PARALLEL=1 does that for you",
            RuntimeError,
        )
    return x, y, z


def with_triton_advice(diagnostic: _core.Diagnostic) -> _core.Diagnostic:
    """The checker's advice is about flags and copies, which a Triton kernel does not have."""
    return reworded(diagnostic, help=_HELP.get(diagnostic.code, diagnostic.help))


def _block_sizes(constants: Mapping[str, Any], extents: set[int]) -> dict[str, int]:
    sizes = {name: int(it) for name, it in constants.items() if is_number(it) and it > 1 and it in extents}
    # A head's width is an extent too, but the model fixes it.
    return {name: it for name, it in sizes.items() if re.search(r"BLOCK|BLK|TILE|SUB|^B\w$", name, re.I)} or sizes


def _halvings(sizes: dict[str, int], at_once: float) -> Iterator[dict[str, int]]:
    """Ever smaller sizes, each with the largest halved. It skips those that shrink by much less than `at_once`."""
    smaller = dict(sizes)
    while smaller and smaller[name := max(smaller, key=smaller.__getitem__)] > 1:
        smaller[name] = 1 << ((smaller[name] - 1).bit_length() - 1)
        if math.prod(sizes.values()) >= math.prod(smaller.values()) * at_once * 0.75:
            yield {name: size for name, size in smaller.items() if size != sizes[name]}


def overflow(
    diagnostic: _core.Diagnostic,
    constants: Mapping[str, Any],
    extents: set[int],
    fits: Callable[[dict[str, int]], bool],
) -> MLIRCompilationError:
    message, excess = diagnostic.message, 1.0
    if found := re.search(r"needs ([\d,]+) bytes of (\w+), .* has ([\d,]+)", message):
        needed, memory, capacity = (it.replace(",", "") for it in found.groups())
        vendor = f"{memory.lower()} overflow, requires {int(needed) * 8} bits while {int(capacity) * 8} bits available!"
        message, excess = f"{vendor} ({message})", int(needed) / int(capacity)

    def first_that_fits(sizes: dict[str, int]) -> str:
        found = next(filter(fits, itertools.islice(_halvings(sizes, excess), _MOST_TRIES)), {})
        return ", ".join(f"{name}={size}" for name, size in found.items())

    sizes = _block_sizes(constants, extents)
    largest = sorted(sizes, key=sizes.__getitem__)[-3:]
    ways = ", or with ".join(filter(None, (first_that_fits({name: sizes[name]}) for name in largest)))
    ways = ways or first_that_fits(sizes)
    help = f"it fits with {ways}" if ways else "use smaller blocks"
    return MLIRCompilationError(
        reworded(diagnostic, message=message, help=f"{help}; a loop inside the kernel can cover the rest")
    )
