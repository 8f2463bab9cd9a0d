"""Random vector programs. Every operation is exact, or rounded once, so PyTorch must give the very same values.

A line is one text for both the kernel and `eager_language`, or a pair of texts where the two differ.
"""

from .parallel import parallel_loop
from .program import Program
from .tiles import tile_operations

__all__ = ["Program", "parallel_loop", "tile_operations"]
