"""`T.reduce_*`."""

from __future__ import annotations

from typing import Any

from jumar._frontend.errors import bad_argument, caller

from .. import tiles
from ..buffers import Region
from ..context import Operation
from ..names import ASCENDC, Section, as_region, as_sizes
from ..values import exceeds, kind_of, known

_reductions = Section(ASCENDC, "Reductions")
_KINDS = {"reduce_sum": "sum", "reduce_max": "max", "reduce_min": "min"}


@_reductions.operation("reduce")
def reduce(buffer: Region, out: Region, reduce_type: str, dim: int, real_shape: Any = None, clear: bool = True) -> None:
    """One of the three below, by its name."""
    kind = tiles.choose("reduction", reduce_type, _KINDS)
    axis = buffer.rank - 1 if _tile_axis(buffer.shape, dim) else buffer.rank - 2
    if real_shape is not None:
        sizes = as_sizes(real_shape, "`real_shape`")
        whole = ((1, *buffer.shape))[-2:]
        if len(sizes) != 2 or any(exceeds(0, size) for size in sizes) or any(map(exceeds, sizes, whole)):
            bad_argument(
                f"`real_shape` is {sizes}, which is no corner of {buffer}", "give [rows, columns]; 0 means all"
            )
        for real_axis, size in zip((buffer.rank - 2, buffer.rank - 1), sizes, strict=True):
            if real_axis >= 0 and known(size) != 0:
                buffer = buffer.along(real_axis, 0, size)
    tiles.reduce(kind, out, buffer, [axis], accumulate=not clear)


def _tile_axis(shape: Any, dim: int) -> int:
    """-1 for the last axis, 0 for the one before. Only the last two axes count."""
    rank = min(len(shape), 2)
    if not -rank <= dim < rank:
        bad_argument(
            f"a tile of shape {list(shape)} cannot be reduced along axis {dim}",
            "use -1 for the last axis" + (", or 0 for the one before it" if rank == 2 else ""),
        )
    return -1 if dim % rank == rank - 1 else 0


def _reduce_with_clear(buffer: Any, out: Any, reduce_type: str, dim: int, clear: bool, real_shape: Any) -> Operation:
    def emit() -> None:
        src, dst = (
            as_region(value, f"`{name}` of `T.{reduce_type}`") for name, value in (("buffer", buffer), ("out", out))
        )
        reduce(src, dst, reduce_type, dim, real_shape, clear)

    return Operation(reduce_type, caller(), emit)


def _reduction(name: str, summary: str) -> None:
    def reduction(
        buffer: Any, out: Any, dim: int = -1, *args: Any, clear: bool = True, real_shape: Any = None
    ) -> Operation:
        for arg in args:
            if isinstance(arg, bool):
                clear = arg
            elif isinstance(arg, list | tuple):
                real_shape = list(arg)
            else:
                bad_argument(
                    f"{kind_of(arg)} follows `dim`", "pass a bool for `clear`, or a list for `real_shape`", TypeError
                )
        shape = buffer.shape if hasattr(buffer, "shape") else as_region(buffer, f"`buffer` of `T.{name}`").shape
        return _reduce_with_clear(buffer, out, name, _tile_axis(shape, dim), clear, real_shape)

    rest = (
        " of each row, or with `dim=0` each column. `clear=False` folds in `out`; `real_shape` reads only that corner."
    )
    _reductions.function(name, summary=summary + rest)(reduction)


_reduction("reduce_sum", "The sum")
_reduction("reduce_max", "The greatest")
_reduction("reduce_min", "The least")
