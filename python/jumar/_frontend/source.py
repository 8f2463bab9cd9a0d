"""A decorated function's syntax tree, the names that it can see, and its expressions as Python code."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import sys
import unicodedata
from types import CodeType, FrameType, FunctionType
from typing import Any

from jumar._core import SourceLoc

from .errors import fail_at_caller, locate, span, unsupported
from .expressions import compiled
from .lines import lines_of, nested_in


class Source:
    """The text of one `def`, shared by every function made from it."""

    def __init__(self, file: str, first_line: int, text: str) -> None:
        self.file = file
        indented = text[0].isspace()
        # Padding, rather than dedenting, keeps the lines and columns those of the file.
        opening = "\n" * (first_line - 2) + "if 1:\n" if indented else "\n" * (first_line - 1)
        statement = ast.parse(opening + text, file).body[0]
        tree = statement.body[0] if isinstance(statement, ast.If) else statement
        if not isinstance(tree, ast.FunctionDef):
            unsupported("a kernel or a macro must be a plain `def`", "write it as one, with no `async` or `lambda`")
        self.tree = tree
        self._code: dict[ast.expr, CodeType] = {}

    def loc(self, node: ast.stmt | ast.expr | ast.arg) -> SourceLoc:
        return span(self.file, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)

    def code(self, node: ast.expr) -> CodeType:
        if node not in self._code:
            self._code[node] = compiled(node, self.file)
        return self._code[node]


@functools.lru_cache(maxsize=256)
def _source_of(code: CodeType, file: str, lines: tuple[str, ...]) -> Source:
    text = "".join(inspect.getblock(list(lines)))
    if code.co_name not in unicodedata.normalize("NFKC", text) and code.co_name != "<lambda>":
        unsupported(f"{file} has changed since `{code.co_name}` was imported", "reload its module, or start again")
    return Source(file, code.co_firstlineno, text)


def _encloses(outer: CodeType, inner: CodeType) -> bool:
    return any(part is inner for part in nested_in(outer))


def closure_of(function: FunctionType) -> dict[str, Any]:
    names = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            names[name] = cell.cell_contents
    return names


class Definition:
    """A function as it stood when it was decorated."""

    def __init__(self, function: object) -> None:
        if not isinstance(function, FunctionType):
            message = f"{function!r} is not a Python function"
            fail_at_caller("unsupported-python", message, "put the decorator directly above a `def`", TypeError)
        self.function = function
        code = function.__code__
        self._lines = lines_of(function)
        self._captured = function.__globals__ | closure_of(function)
        # Names that only annotations use are in no closure.
        self.around: dict[str, Any] = {}
        frame: FrameType | None = sys._getframe(1)
        while frame:
            in_function = frame.f_globals is function.__globals__ and frame.f_code.co_name != "<module>"
            if in_function and _encloses(frame.f_code, code):
                self.around = {**frame.f_locals, **self.around}
            frame = frame.f_back

    @functools.cached_property
    def source(self) -> Source:
        code = self.function.__code__
        try:
            lines = tuple(self._lines[code.co_firstlineno - 1 :])
            if not lines:
                unsupported(
                    f"a kernel is compiled from its text, and that of `{code.co_name}` cannot be read from "
                    f"{code.co_filename}",
                    "define it in a file or a notebook cell, or pipe the script to `jumar run -`: Python keeps no text "
                    "of what `exec`, its standard input or its prompt was given",
                )
            return _source_of(code, code.co_filename, lines)
        except Exception as error:
            raise locate(error, SourceLoc(code.co_filename, code.co_firstlineno)) from None

    def names(self) -> dict[str, Any]:
        """A fresh namespace. Globals that came after the decoration are there too."""
        return self.function.__globals__ | self._captured
