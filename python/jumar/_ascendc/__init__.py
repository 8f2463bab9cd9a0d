"""The Ascend C door: a lowered kernel as source, as a CANN project, or built by the host compiler and run."""

from jumar._ascendc.emit import emit_source, write_project
from jumar._ascendc.native import NativeExecutable

__all__ = ["NativeExecutable", "emit_source", "write_project"]
