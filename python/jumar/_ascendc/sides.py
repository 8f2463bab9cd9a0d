"""Ascend C is built once for each kind of core that it runs on."""

import os
from dataclasses import replace
from typing import NamedTuple

from jumar._ascendc import toolchain
from jumar._ascendc.unit import Side, Unit


class Libraries(NamedTuple):
    """Their paths. That of a kind of core which is not used is empty."""

    cube: str
    vector: str

    @property
    def host(self) -> str:
        """The one that a program's host code runs from."""
        return self.vector or self.cube

    def exist(self) -> bool:
        """Someone may have emptied the cache."""
        return all(os.path.exists(path) for path in self if path)


def build_sides(unit: Unit, *, cube: bool, vector: bool) -> Libraries:
    needed: dict[Side, bool] = {"cube": cube, "vector": vector}
    paths = iter(toolchain.build(*(replace(unit, side=side) for side in needed if needed[side])))
    return Libraries(*(str(next(paths)) if needed[side] else "" for side in needed))
