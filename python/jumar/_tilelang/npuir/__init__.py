"""The NPUIR dialect, Expert and Developer: strided, broadcasting operations with the destination last."""

from . import launch, reductions, shapes, transfers, vector

__all__ = ["launch", "reductions", "shapes", "transfers", "vector"]
