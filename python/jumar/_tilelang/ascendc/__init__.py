"""The Ascend C dialect: explicit memories and flags, and `T.tile.*` with the destination first."""

from . import elementwise, instructions, launch, reductions, transfers

__all__ = ["elementwise", "instructions", "launch", "reductions", "transfers"]
