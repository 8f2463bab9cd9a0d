"""From a design document to a tested `{op}.py`: `jumar develop`, and `jumar verify FILE`."""

from typing import Literal

Mode = Literal["first_impl", "retry_impl", "precision_fix"]
