"""The TileLang front end: Python source in either dialect to tile IR.

`function` and `evaluator` walk a kernel's statements. The `T.*` names that they meet are functions in the tables of
`names`: those of `control`, `declarations` and `scalars` serve both dialects, and `ascendc` and `npuir` add their own.
"""

from . import ascendc, control, declarations, npuir, scalars
from .config import PassConfigKey
from .function import PrimFunc

__all__ = ["PassConfigKey", "PrimFunc", "ascendc", "control", "declarations", "npuir", "scalars"]
