"""From a design document to a tested `{op}.py`: `jumar develop`, and `jumar verify FILE`."""
