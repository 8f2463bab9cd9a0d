"""`torch_npu.profiler`, so that scripts written for a card run. It records nothing, and says so."""

import enum
import sys
from types import SimpleNamespace
from typing import Any

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU NPU")
ProfilerLevel = enum.Enum("ProfilerLevel", "Level_none Level0 Level1 Level2")
ExportType = enum.Enum("ExportType", "Text Db")
AiCMetrics = enum.Enum(
    "AiCMetrics",
    "AiCoreNone PipeUtilization ArithmeticUtilization Memory MemoryL0 MemoryUB ResourceConflictRatio L2Cache",
)


def _settings(*args: Any, **kwargs: Any) -> SimpleNamespace:
    return SimpleNamespace(**kwargs)


_ExperimentalConfig = schedule = tensorboard_trace_handler = _settings


class profile:
    _has_warned = False

    def __init__(self, **settings: Any) -> None:
        if not profile._has_warned:
            print("jumar: `torch_npu.profiler` writes no files; run the script with `jumar profile`", file=sys.stderr)
        profile._has_warned = True

    def __enter__(self) -> "profile":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def step(self) -> None:
        pass

    start = stop = step
