"""Runs a lowered kernel as Ascend C."""

import atexit
import functools
from collections.abc import Sequence

from jumar import _core
from jumar._ascendc import toolchain
from jumar._ascendc.emit import quote
from jumar._ascendc.sides import build_sides

# Absolute, so that debug information does not depend on the working directory.
_SOURCE_NAME = "/emitted/kernel.cpp"


@functools.cache
def workers() -> _core.Workers:
    atexit.register(workers.cache_clear)
    return _core.Workers(str(toolchain.WORKER))


class NativeExecutable:
    """Launches as `_core.Executable` does, with a binding from one."""

    def __init__(self, kernel: _core.Kernel) -> None:
        self._kernel = kernel
        self._build()

    def _build(self) -> None:
        source = _core.emit_source(self._kernel, quote)
        text = f'#line 1 "{_SOURCE_NAME}"\n{source.text}#include "jumar/entry.h"\nJUMAR_ENTRY({source.entry})\n'
        unit = toolchain.Unit(None, after=text, loc=self._kernel.loc)
        self._libraries = build_sides(unit, cube=source.cube, vector=source.vectors > 0)
        self._built = _core.EmittedKernel(self._kernel, source, _SOURCE_NAME, *self._libraries)

    def launch(
        self, binding: _core.Binding, addresses: Sequence[int], options: _core.LaunchOptions
    ) -> _core.LaunchResult:
        if not self._libraries.exist():
            self._build()
        return self._built.launch(workers(), binding, addresses, options)
