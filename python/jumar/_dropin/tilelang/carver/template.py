"""Each template lists the tilings that fit the chip's memories, as src/plan/proposals.h ranks them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from jumar import _core
from jumar._runtime.dtypes import DataType

from .arch import Ascend

_Self = TypeVar("_Self", bound="Template")


@dataclass
class Hint:
    block: list[int]  # the tile along each axis of the output
    rstep: list[int]  # the step along each reduced axis


class Template(ABC):
    _arch: Ascend | None = None

    def with_arch(self: _Self, arch: Ascend) -> _Self:
        self._arch = arch
        return self

    def recommend_hints(self, topk: int = 10) -> list[Hint]:
        return self._hints((self._arch or Ascend()).chip)[:topk]

    @abstractmethod
    def _hints(self, chip: _core.Chip) -> list[Hint]: ...


@dataclass(kw_only=True)
class _ProductTemplate(Template):
    trans_B: bool = True
    in_dtype: str = "float16"
    out_dtype: str = "float16"
    accum_dtype: str = "float16"
    with_bias: bool = False

    def _product_hints(self, chip: _core.Chip, shape: list[int], work: _core.VectorWork) -> list[Hint]:
        tiles = _core.propose_product_tiles(chip, shape, DataType(self.in_dtype).itemsize(), work)
        return [Hint([m, n], [k]) for m, n, k in tiles]


@dataclass
class MatmulTemplate(_ProductTemplate):
    M: int
    N: int
    K: int
    trans_A: bool = False

    def _hints(self, chip: _core.Chip) -> list[Hint]:
        return self._product_hints(chip, [self.M, self.N, self.K], _core.VectorWork.NONE)


@dataclass
class GEMVTemplate(_ProductTemplate):
    N: int
    K: int

    def _hints(self, chip: _core.Chip) -> list[Hint]:
        return self._product_hints(chip, [1, self.N, self.K], _core.VectorWork.PRODUCT)


@dataclass
class ElementwiseTemplate(Template):
    shape: Sequence[int]
    dtype: str = "float16"

    def _hints(self, chip: _core.Chip) -> list[Hint]:
        return GeneralReductionTemplate("S" * len(self.shape), self.shape, self.dtype)._hints(chip)


@dataclass
class GeneralReductionTemplate(Template):
    structure: str  # a letter for each axis: S if it is kept, R if it is reduced
    shape: Sequence[int]
    dtype: str = "float16"

    def __post_init__(self) -> None:
        if len(self.structure) != len(self.shape) or set(self.structure.upper()) - {"S", "R"}:
            raise ValueError(f"structure needs an S or an R for each of {len(self.shape)} axes, not {self.structure!r}")

    def _hints(self, chip: _core.Chip) -> list[Hint]:
        kept, reduced = ([axis for axis, it in enumerate(self.structure.upper()) if it == kind] for kind in "SR")
        tiles = _core.propose_vector_tiles(chip, self.shape, DataType(self.dtype).itemsize(), reduced)
        return [Hint([tile[axis] for axis in kept], [tile[axis] for axis in reduced]) for tile in tiles]
