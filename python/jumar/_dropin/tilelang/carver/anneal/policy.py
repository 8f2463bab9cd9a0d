"""The annealing templates. Their spaces are small, so Jumar lists them instead of searching."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from jumar import _core
from jumar._runtime.diagnostics import error_at_caller

from ..arch import Ascend

_BESIDE_PRODUCT = {"Matmul": _core.VectorWork.NONE, "FlashAttention": _core.VectorWork.SOFTMAX}


class Annealparam:
    def __init__(self, topk: int = 10, **schedule: object) -> None:
        self.topk = topk


@dataclass
class AnnealHint:
    kwargs: list[int]  # the tile along each axis of `shape`
    value: int  # elements in the tile


class AnnealTemplate:
    """It is told no dtype: a product is taken to be of float16, and other work of float32."""

    def __init__(
        self, shape: Sequence[int], use_template: str = "Matmul", annealparam: Annealparam | None = None
    ) -> None:
        topk, chip = (annealparam or Annealparam()).topk, Ascend().chip
        if use_template in _BESIDE_PRODUCT:
            rows, columns, depth = shape
            tiles = _core.propose_product_tiles(chip, [rows, columns, depth], 2, _BESIDE_PRODUCT[use_template])
        elif use_template == "Elementwise":
            tiles = _core.propose_vector_tiles(chip, shape, 4, [])
        else:
            raise error_at_caller(
                "not-implemented", f"there is no template {use_template!r}", "use Matmul, FlashAttention or Elementwise"
            )
        self._tiles = tiles[:topk]

    def get_configs(self) -> list[AnnealHint]:
        return [AnnealHint(list(tile), math.prod(tile)) for tile in self._tiles]
