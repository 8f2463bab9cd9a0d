"""A NumPy model of every instruction, and seeded cases for each.

A model draws its own operands and fields, then reads and writes through a `Case`, which records the bytes touched.
"""

from . import across_lanes, cube, lanewise, transfers  # noqa: F401  (they fill MODELS)
from .case import MEMORY_BYTES, MODELS, TABLE, Case
from .elements import storage
from .lanewise import CASTS, cast

__all__ = ["CASTS", "MEMORY_BYTES", "MODELS", "TABLE", "Case", "cast", "storage"]
