from jumar._runtime.autotune import autotune

__all__ = ["autotune"]
