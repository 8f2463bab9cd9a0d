"""Each template lists the tilings that fit the chip's memories, largest first."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from jumar._runtime.dtypes import DataType

from .arch import Ascend

_Self = TypeVar("_Self", bound="Template")
_FRACTAL = 16  # elements on a side of the cube unit's smallest tile
_BLOCK_BYTES = 32


@dataclass
class Hint:
    block: list[int]  # the tile along each axis of the output
    rstep: list[int]  # the step along each reduced axis

    @property
    def sides(self) -> list[int]:
        return self.block + self.rstep


def best_hints(hints: Iterable[Hint], topk: int) -> list[Hint]:
    """Large and square tiles first. Those far smaller than the largest would only make tuning slow."""
    ranked = sorted(hints, key=lambda hint: (-math.prod(hint.sides), max(hint.sides)))
    return [hint for hint in ranked[:topk] if math.prod(hint.sides) * 4 >= math.prod(ranked[0].sides)]


def _sizes(extent: int, smallest: int) -> list[int]:
    """Powers of two from `smallest` that cover `extent`; only those that leave no tail, if there are any."""
    covering = [smallest << shift for shift in range(((extent - 1) // smallest).bit_length() + 1)]
    return [size for size in covering if extent % size == 0] or covering


def _bytes(dtype: str) -> int:
    return DataType(dtype).itemsize()


class Template(ABC):
    _arch: Ascend | None = None

    def with_arch(self: _Self, arch: Ascend) -> _Self:
        self._arch = arch
        return self

    def recommend_hints(self, topk: int = 10) -> list[Hint]:
        return best_hints(self._legal_hints(), topk)

    def _fits(self, memory: str, size_bytes: int) -> bool:
        return size_bytes <= (self._arch or Ascend()).chip.capacity(memory)

    @abstractmethod
    def _legal_hints(self) -> list[Hint]: ...


@dataclass(kw_only=True)
class _ProductTemplate(Template):
    trans_B: bool = True
    in_dtype: str = "float16"
    out_dtype: str = "float16"
    accum_dtype: str = "float16"
    with_bias: bool = False


@dataclass
class MatmulTemplate(_ProductTemplate):
    M: int
    N: int
    K: int
    trans_A: bool = False

    def _legal_hints(self) -> list[Hint]:
        size = _bytes(self.in_dtype)
        depths = _sizes(self.K, max(_FRACTAL, _BLOCK_BYTES // size))
        return [
            Hint([m, n], [k])
            for m, n, k in itertools.product(_sizes(self.M, _FRACTAL), _sizes(self.N, _FRACTAL), depths)
            # The cube unit accumulates in 32 bits whatever `accum_dtype` says.
            if self._fits("l0a", m * k * size) and self._fits("l0b", n * k * size) and self._fits("l0c", m * n * 4)
        ]


@dataclass
class GEMVTemplate(_ProductTemplate):
    N: int
    K: int

    def _legal_hints(self) -> list[Hint]:
        product = MatmulTemplate(1, self.N, self.K, in_dtype=self.in_dtype).with_arch(self._arch or Ascend())
        # The vector unit may do the work instead, holding the matrix tile, its float32 copy and their products.
        return [hint for hint in product._legal_hints() if self._fits("ub", hint.block[1] * hint.rstep[0] * 4 * 4)]


@dataclass
class ElementwiseTemplate(Template):
    shape: Sequence[int]
    dtype: str = "float16"

    def _legal_hints(self) -> list[Hint]:
        size = _bytes(self.dtype)
        axes = [_sizes(extent, 1) for extent in self.shape[:-1]] + [_sizes(self.shape[-1], _BLOCK_BYTES // size)]
        live_tiles = 4  # two operands, a result and one temporary
        tiles = itertools.product(*axes)
        return [Hint(list(tile), []) for tile in tiles if self._fits("ub", math.prod(tile) * size * live_tiles)]


@dataclass
class GeneralReductionTemplate(Template):
    structure: str  # a letter for each axis: S if it is kept, R if it is reduced
    shape: Sequence[int]
    dtype: str = "float16"

    def __post_init__(self) -> None:
        if len(self.structure) != len(self.shape) or set(self.structure.upper()) - {"S", "R"}:
            raise ValueError(f"structure needs an S or an R for each of {len(self.shape)} axes, not {self.structure!r}")

    def _legal_hints(self) -> list[Hint]:
        def along(kind: str, sides: Sequence[int]) -> list[int]:
            return [side for side, letter in zip(sides, self.structure.upper(), strict=True) if letter == kind]

        tiles = ElementwiseTemplate(self.shape, self.dtype).with_arch(self._arch or Ascend())._legal_hints()
        hints = [Hint(along("S", tile.block), along("R", tile.block)) for tile in tiles]
        # Many kernels reduce a whole axis at once, so those tilings are preferred wherever they fit.
        return [hint for hint in hints if hint.rstep == along("R", self.shape)] or hints
