"""The Ascend C door: a lowered kernel as source, as a CANN project, or built by the host compiler and run."""

from jumar._ascendc.emit import emit_source, write_project

__all__ = ["emit_source", "write_project"]
