"""Where independent tasks run side by side: on this machine's processes, or on a Ray cluster."""

from jumar._workers.pool import Pool, open_pool, processors
from jumar._workers.task import Result, Task

__all__ = ["Pool", "Result", "Task", "open_pool", "processors"]
