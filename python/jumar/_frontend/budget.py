"""How much of a kernel's Python a front end will work through, so that endless unrolling is refused."""

import operator
from collections.abc import Iterable
from typing import Any

from .errors import fail

MOST_STEPS = 200_000  # statements, each counted as often as it is unrolled or inlined


class Budget:
    def __init__(self) -> None:
        self._left = MOST_STEPS

    def spend(self) -> None:
        self._left -= 1
        self._require(0)

    def require_trips(self, items: Iterable[Any]) -> None:
        """Refuses at once what could only be refused later."""
        self._require(operator.length_hint(items))

    def _require(self, steps: int) -> None:
        if steps > self._left:
            fail(
                "not-implemented",
                f"with its loops unrolled and its calls inlined, this kernel has more than {MOST_STEPS:,} lines",
                "loop on the device, with `range`, instead of writing each trip out; or split the kernel",
            )
