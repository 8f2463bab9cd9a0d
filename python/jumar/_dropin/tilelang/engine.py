from typing import Any

from jumar._runtime.jit import compile


class CompiledArtifact(str):
    """Ascend C. One dialect's scripts take the result as text, the other's read `kernel_source`."""

    @property
    def kernel_source(self) -> str:
        return str(self)


def lower(func: Any, target: str | None = None, *_: object, **__: object) -> CompiledArtifact:
    return CompiledArtifact(compile(func, target=target).get_kernel_source())
