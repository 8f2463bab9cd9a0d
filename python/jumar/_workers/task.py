from dataclasses import dataclass
from typing import Any

from jumar._files import NoRoomError


@dataclass(frozen=True)
class Task:
    """One call, in a process and a scratch folder of its own. The `npu` device is there."""

    function: str  # "package.module:name"; it returns something that JSON can hold
    argument: Any
    seconds: float = 600
    memory_bytes: int = 8 << 30  # of the process and all that it starts
    confined: bool = True  # False only for the user's own code, which may need their files and environment


@dataclass(frozen=True)
class Result:
    value: Any = None
    failure: str = ""  # a sentence, if the function did not return
    is_out_of_room: bool = False  # the failure is a full disk's, and says nothing about the task

    def unless_out_of_room(self) -> "Result":
        if self.is_out_of_room:
            raise NoRoomError(self.failure)
        return self
