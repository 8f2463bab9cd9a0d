"""Scripts call these to get rid of stale binaries on disk. Jumar keeps none that could be stale."""


def clear_cache() -> None:
    pass


disable_cache = enable_cache = clear_cache
