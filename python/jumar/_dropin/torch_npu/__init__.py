"""Jumar's `torch_npu`: the `npu` device, and the vendor operators that serve as references."""

import sys
from typing import Any

from jumar._torch import npu
from jumar._torch.operators import OPERATORS

from . import profiler

__all__ = ["npu", "profiler", *OPERATORS]
globals().update(OPERATORS)
sys.modules[f"{__name__}.npu"] = npu


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Jumar's `torch_npu` does not implement `{name}`; it has {', '.join(sorted(OPERATORS))}")
