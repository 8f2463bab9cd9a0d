"""What the dialect's operations share: two spellings, and the `size` argument."""

from __future__ import annotations

from collections.abc import Callable

from ..buffers import Form, Region
from ..copies import borrow
from ..names import NPUIR, Function, Section, Sizes


def spelled(title: str) -> Callable[..., Callable[[Function], Function]]:
    """A decorator for operations that are also called `npuir_` and their name without its leading `v`."""
    section = Section(NPUIR, title)

    def operation(
        name: str, second: str = "", *, summary: str = "", at_once: bool = False
    ) -> Callable[[Function], Function]:
        return section.operation(name, f"npuir_{second or name.removeprefix('v')}", summary=summary, at_once=at_once)

    return operation


def sized(region: Region, size: Sizes | None) -> Region:
    """A slice keeps its own extents."""
    return borrow(region, size) if size and region.form is not Form.SLICE else region
