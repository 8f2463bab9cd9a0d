"""Records calls of a GPU kernel or a reference as golden cases."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy

from jumar._files import keep_copy
from jumar._golden.case_file import GoldenCase, is_plain, write_cases
from jumar._golden.snapshot import snapshot

Arguments = dict[str, Any]


class CaseFile:
    """Rewritten after each case, so that a script that fails later keeps what it has recorded."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.cases: list[GoldenCase] = []

    def add(self, case: GoldenCase) -> None:
        if not self.cases and self.path.exists():
            keep_copy(self.path, self.path.with_name(f"{self.path.name}.bak"))
        write_cases(self.path, [*self.cases, case])
        self.cases.append(case)


def function_of(kernel: Any) -> Any:
    """Under Triton's decorators, each of which keeps what it wraps as `fn`."""
    return function_of(kernel.fn) if hasattr(kernel, "fn") else kernel


def _plain(name: str, value: Any) -> Any:
    if type(value).__name__ == "constexpr":
        return _plain(name, value.value)
    if isinstance(value, numpy.generic):
        return value.item()
    if not is_plain(value):
        raise TypeError(f"`{name}` is a {type(value).__name__}, and a golden case holds only tensors and plain data")
    return value


class Recorder:
    def __init__(self, reference: Any, file: CaseFile, adapt: Callable[[Arguments], Arguments] | None = None) -> None:
        self._reference = reference
        self._file = file
        self._adapt = adapt or dict

    def __call__(self, *args: Any, **keywords: Any) -> None:
        raise TypeError("a golden case needs the kernel's grid: call it as `wrapped[grid](...)`")

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return functools.partial(self._launch, getattr(self._reference, "__getitem__", None), grid)

    def _launch(self, launcher: Callable[[Any], Any] | None, grid: Any, /, *args: Any, **keywords: Any) -> Any:
        """`launcher` takes a grid, as a kernel's subscript does. A plain function has none."""
        signature = inspect.signature(function_of(self._reference))
        # The other keywords are options of the launch, such as `num_warps`.
        own = {name: value for name, value in keywords.items() if name in signature.parameters}
        given = dict(signature.bind_partial(*args, **own).arguments)
        arguments = {name: _plain(name, value) for name, value in self._adapt(dict(given)).items()}
        before = snapshot(arguments)

        grids = []

        def noted(meta: Arguments) -> Any:
            grids.append(grid(meta))
            return grids[-1]

        if launcher is None:
            result = self._reference(*args, **own)
        else:
            result = launcher(noted if callable(grid) else grid)(*args, **keywords)
        sizes = grid if not callable(grid) else grids[-1] if grids else grid(given)
        # An autotuner's grid holds only with the sizes that it chose.
        tuned = getattr(getattr(self._reference, "best_config", None), "kwargs", {})
        # `adapt` may have made tensors of its own from those that the reference has since filled.
        after = snapshot({name: _plain(name, value) for name, value in self._adapt(dict(given)).items()})
        sizes = sizes if isinstance(sizes, list | tuple) else [sizes]
        self._file.add(GoldenCase(before | tuned, tuple(map(int, sizes)), after))
        return result


@contextlib.contextmanager
def recording_launches(interface: Any, file_for: Callable[[str], CaseFile | None]) -> Iterator[None]:
    """`interface` is the class that gives Triton's kernels their `kernel[grid]`; `file_for` takes a kernel's name."""
    original = interface.__getitem__

    def recorded(kernel: Any, grid: Any) -> Any:
        launcher = functools.partial(original, kernel)
        file = file_for(function_of(kernel).__name__)
        return functools.partial(Recorder(kernel, file)._launch, launcher, grid) if file else launcher(grid)

    interface.__getitem__ = recorded
    try:
        yield
    finally:
        interface.__getitem__ = original
