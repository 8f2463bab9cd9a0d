"""Finds the text that a function was compiled from."""

import linecache
import sys
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType

from jumar._runtime.diagnostics import ipython

# By identity: two versions of a kernel that differ only in their annotations have equal code.
_lines_by_code: dict[int, list[str]] = {}


def nested_in(code: CodeType) -> Iterator[CodeType]:
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield part
            yield from nested_in(part)


def keep_text(name: str, text: str) -> list[str]:
    """For a script that is in no file. Gives its lines."""
    lines = [f"{line}\n" for line in text.split("\n")]
    linecache.cache[name] = len(text), None, lines, name
    return lines


def _gives(text: str, code: CodeType) -> bool:
    try:
        return code in nested_in(compile(text, code.co_filename, "exec", dont_inherit=True))
    except (SyntaxError, ValueError):
        return False


def _timed_cells() -> Iterator[str]:
    if shell := ipython():
        for cell in reversed(shell.history_manager.input_hist_raw):
            yield shell.transform_cell(cell.lstrip().partition("\n")[2])


def _read(function: FunctionType) -> list[str]:
    code, file = function.__code__, function.__code__.co_filename
    # `python -c` shares its name with every `exec`, and IPython's `%%time` has one name for all cells.
    if (texts := {"<string>": sys.orig_argv, "<timed exec>": _timed_cells()}.get(file)) is not None:
        found = next((text for text in texts if code.co_name in text and _gives(text, code)), None)
        return keep_text(file, found) if found else []
    earlier = linecache.getlines(file, function.__globals__)
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__)
    is_from_earlier = lines != earlier and not _gives("".join(lines), code) and _gives("".join(earlier), code)
    return earlier if is_from_earlier else lines


def lines_of(function: FunctionType) -> list[str]:
    """All of its file or cell; none if they are lost.

    They are read once for each time that the `def` was compiled, so an edit shows after a reload, and not before.
    """
    code = function.__code__
    if id(code) not in _lines_by_code:
        _lines_by_code[id(code)] = _read(function)
        weakref.finalize(code, _lines_by_code.pop, id(code))
    return _lines_by_code[id(code)]
