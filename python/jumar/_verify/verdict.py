"""The four ways that a verification ends. Nothing here imports PyTorch."""

import enum
from collections.abc import Iterable

from jumar import _core

# Faults that another attempt at the same design would meet again.
_OF_THE_DESIGN = ("capacity", "illegal-path", "unknown-api", "unsupported-dtype")


class Verdict(enum.Enum):
    """Each value is the exit status."""

    PRECISION_PASS = 0
    PRECISION_FAIL = 1
    DESIGN_ERROR = 3
    RUNTIME_FAIL = 4

    def __str__(self) -> str:
        return self.name if self is Verdict.RUNTIME_FAIL else f"[{self.name}]"

    @classmethod
    def of(cls, diagnostic: _core.Diagnostic) -> "Verdict":
        return cls.DESIGN_ERROR if diagnostic.code in _OF_THE_DESIGN else cls.RUNTIME_FAIL

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        order = [cls.PRECISION_PASS, cls.PRECISION_FAIL, cls.RUNTIME_FAIL, cls.DESIGN_ERROR]
        return max(verdicts, key=order.index)
