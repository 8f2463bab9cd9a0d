"""The process that an `{op}.py` runs in. It notes what happens, in order, for `outcome.py` to judge.

python -m jumar._develop.observed LOG OPTIONS FILE [ARGS]
"""

import functools
import importlib
import io
import json
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from jumar import _core
from jumar._cli import script
from jumar._runtime.activation import install
from jumar._runtime.diagnostics import is_internal, to_json
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using

_LEVEL_FUNCTION = re.compile(r"(?:^|_)(l[012]|boundary)(?:_|$)", re.IGNORECASE)


class _Log:
    """A line for each event, so that a crash loses none."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def __call__(self, kind: str, **details: Any) -> None:
        functions = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
        level = next((found[1] for name in functions if (found := _LEVEL_FUNCTION.search(name))), None)
        print(json.dumps({"kind": kind, "level": level} | details), file=self._file, flush=True)


class _Lines(io.TextIOBase):
    def __init__(self, log: _Log) -> None:
        self._log, self._begun = log, ""

    def write(self, text: str) -> int:
        *lines, self._begun = (self._begun + text).split("\n")
        for line in lines:
            self._log("line", text=line)
        return len(text)

    def reconfigure(self, **_: Any) -> None:
        pass

    def fileno(self) -> int:
        return 1


class _ObservedSession(Session):
    def __init__(self, options: Options, log: _Log) -> None:
        super().__init__(options, quiet=True)
        self._log = log

    def launched(self, kernel: str, blocks: int, result: _core.LaunchResult, **times: float) -> None:
        try:
            super().launched(kernel, blocks, result, **times)
        finally:
            self._log("launch", launch={name: getattr(self.launches[-1], name) for name in self.launches[-1].__slots__})

    def record(self, diagnostics: Iterable[_core.Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self._log("diagnostic", diagnostic=to_json(diagnostic))

    def record_fatal(self, diagnostic: _core.Diagnostic) -> None:
        self.record([diagnostic])


def _max_diff(got: Any, want: Any) -> float | None:
    import torch

    try:
        difference = torch.as_tensor(got).detach().cpu().double() - torch.as_tensor(want).detach().cpu().double()
        return float(difference.abs().nan_to_num(0, 0).max())
    except (TypeError, ValueError, RuntimeError):  # nested, of two shapes, or empty
        return None


def _watch_comparisons(log: _Log) -> None:
    import numpy
    import torch

    depth = 0

    def watched(compare: Callable[..., Any], raises: bool) -> Callable[..., Any]:
        @functools.wraps(compare)
        def call(*args: Any, **keywords: Any) -> Any:
            nonlocal depth
            caller = sys._getframe(1).f_code.co_filename
            if depth or is_internal(caller) or caller.startswith(tuple(torch.__path__)):
                return compare(*args, **keywords)
            max_diff = _max_diff(*[*args, *keywords.values(), None, None][:2])
            depth += 1
            try:
                result = compare(*args, **keywords)
            except AssertionError:
                log("comparison", agrees=False, raises=True, max_diff=max_diff)
                raise
            finally:
                depth -= 1
            log("comparison", agrees=raises or bool(result), raises=raises, max_diff=max_diff)
            return result

        return call

    asserting = [(torch.testing, "assert_close"), (importlib.import_module("tilelang.testing"), "torch_assert_close")]
    asserting += [(numpy.testing, "assert_allclose"), (numpy.testing, "assert_array_equal")]
    for owner, name in asserting:
        setattr(owner, name, watched(getattr(owner, name), True))
    for owner, name in [(torch, "allclose"), (torch, "equal"), (numpy, "allclose"), (numpy, "array_equal")]:
        setattr(owner, name, watched(getattr(owner, name), False))


def _log_exception(error: BaseException, log: _Log) -> None:
    frames = [it for it in traceback.extract_tb(error.__traceback__) if not is_internal(it.filename)]
    own = [it for it in frames if it.filename == frames[0].filename]
    level = next((found[1] for it in reversed(frames) if (found := _LEVEL_FUNCTION.search(it.name))), None)
    if isinstance(error, _core.DiagnosticError):
        log("diagnostic", diagnostic=to_json(error.args[0]), level=level)
    owner = getattr(getattr(error, "obj", None), "__name__", "") if isinstance(error, AttributeError) else ""
    log(
        "exception",
        level=level,
        types=[it.__name__ for it in type(error).__mro__],
        module=str(error.name if isinstance(error, ImportError) else owner).partition(".")[0],
        message=str(error).strip()[:600],
        place=f"{own[-1].filename}:{own[-1].lineno}" if own else "",
    )


def main(log_path: str, options: str, file: str, *args: str) -> None:
    with open(log_path, "w", encoding="utf-8") as lines:
        log = _Log(lines)
        install()
        _watch_comparisons(log)
        sys.stdout = _Lines(log)
        sys.path.insert(0, "")  # the place that the file's own folder takes
        status: object = 0
        with using(_ObservedSession(Options(**json.loads(options)), log)):
            try:
                script.run_file(file, list(args))
            except SystemExit as request:
                status = request.code
            except Exception as error:
                _log_exception(error, log)
                status = 1
        print()
        log("end", failed=bool(status), said=status if isinstance(status, str) else "")


if __name__ == "__main__":
    main(*sys.argv[1:])
