"""The Triton front end. Python reads the source; `src/triton` gives it meaning."""

from . import core, maths, memory, reductions

__all__ = ["core", "maths", "memory", "reductions"]  # importing them fills the tables in `names`
