"""The annealing templates. Their spaces are small, so Jumar lists them instead of searching."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from jumar._runtime.diagnostics import error_at_caller

from ..arch import Ascend
from ..template import ElementwiseTemplate, MatmulTemplate, Template, best_hints


class Annealparam:
    def __init__(self, topk: int = 10, **schedule: object) -> None:
        self.topk = topk


@dataclass
class AnnealHint:
    kwargs: list[int]  # the tile along each axis of `shape`
    value: int  # elements in the tile


class AnnealTemplate:
    def __init__(
        self, shape: Sequence[int], use_template: str = "Matmul", annealparam: Annealparam | None = None
    ) -> None:
        self._topk = (annealparam or Annealparam()).topk
        self._has_softmax = use_template == "FlashAttention"
        self._template: Template
        if use_template in ("Matmul", "FlashAttention"):
            rows, columns, depth = shape
            self._template = MatmulTemplate(rows, columns, depth)
        elif use_template == "Elementwise":
            self._template = ElementwiseTemplate(shape, "float32")
        else:
            raise error_at_caller(
                "not-implemented", f"there is no template {use_template!r}", "use Matmul, FlashAttention or Elementwise"
            )

    def get_configs(self) -> list[AnnealHint]:
        legal = (
            hint for hint in self._template._legal_hints() if not self._has_softmax or self._softmax_fits(hint.sides)
        )
        return [AnnealHint(hint.sides, math.prod(hint.sides)) for hint in best_hints(legal, self._topk)]

    @staticmethod
    def _softmax_fits(sides: list[int]) -> bool:
        """Each vector core takes half the rows, and holds several float32 tiles of scores and of output."""
        rows, columns, depth = sides
        return rows // 2 * max(columns, depth) * 4 * 6 <= Ascend().chip.capacity("ub")
