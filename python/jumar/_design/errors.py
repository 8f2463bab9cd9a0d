class UnsupportedError(Exception):
    """The planner has no way to express something that the model does."""

    def __init__(self, operation: str, reason: str = "") -> None:
        super().__init__(f"the planner cannot express `{operation}`" + (f": {reason}" if reason else ""))
        self.operation = operation
