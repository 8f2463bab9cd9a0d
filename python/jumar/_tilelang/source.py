"""A decorated function's syntax tree, the names that it can see, and its expressions as Python code."""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import functools
import inspect
import linecache
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType, FunctionType
from typing import Any

from jumar._core import SourceLoc

from .errors import fail_at_caller, locate, span, unsupported
from .values import Expr, apply


def is_run_time(value: object) -> bool:
    return isinstance(value, Expr) and value.node.value is None


def _and(left: Any, right: Callable[[], Any]) -> Any:
    return apply("&&", left, right()) if is_run_time(left) else left and right()


def _or(left: Any, right: Callable[[], Any]) -> Any:
    return apply("||", left, right()) if is_run_time(left) else left or right()


def _not(value: Any) -> Any:
    return apply("!", value) if is_run_time(value) else not value


def _choose(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    if is_run_time(test):
        return apply("select", test, then(), otherwise())
    return then() if test else otherwise()


def _in(value: Any, items: Any) -> Any:
    if is_run_time(value) and isinstance(items, Iterable):
        return functools.reduce(lambda found, item: found | (value == item), items, False)
    return value in items


# Python gives these operators no methods to override, so expressions are rewritten to call functions.
_OPERATORS = {f"<{function.__name__}>": function for function in (_and, _or, _not, _choose, _in)}
BUILTINS: dict[str, Any] = {**vars(builtins), **_OPERATORS}


class _CallOperators(ast.NodeTransformer):
    @staticmethod
    def _call(function: Callable[..., Any], at: ast.expr, now: list[ast.expr], lazily: list[ast.expr]) -> ast.expr:
        nothing = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        args = [*now, *(ast.Lambda(nothing, operand) for operand in lazily)]
        return ast.copy_location(ast.Call(ast.Name(f"<{function.__name__}>", ast.Load()), args, []), at)

    def _chain(self, function: Callable[..., Any], at: ast.expr, values: list[ast.expr]) -> ast.expr:
        return functools.reduce(lambda left, right: self._call(function, at, [left], [right]), values)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._chain(_and if isinstance(node.op, ast.And) else _or, node, list(map(self.visit, node.values)))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return self._call(_not, node, [node.operand], []) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return self._call(_choose, node, [node.test], [node.body, node.orelse])

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        tests: list[ast.expr] = []
        for left, op, right in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):
            test: ast.expr = ast.copy_location(ast.Compare(left, [op], [right]), node)
            if isinstance(op, ast.In | ast.NotIn):
                test = self._call(_in, node, [left, right], [])
            tests.append(self._call(_not, node, [test], []) if isinstance(op, ast.NotIn) else test)
        return self._chain(_and, node, tests)


_REWRITTEN = (ast.BoolOp, ast.Not, ast.IfExp, ast.Compare)
_REFUSED = {ast.NamedExpr: "`:=`", ast.Yield: "`yield`", ast.YieldFrom: "`yield from`", ast.Await: "`await`"}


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
            kinds = {type(part) for part in ast.walk(node)}
            for kind in kinds & _REFUSED.keys():
                unsupported(f"a kernel cannot use {_REFUSED[kind]}", "use plain assignments and calls")
            body = node if kinds.isdisjoint(_REWRITTEN) else _CallOperators().visit(copy.deepcopy(node))
            tree = ast.Expression(body if body is node else ast.fix_missing_locations(body))
            self._code[node] = compile(tree, self.file, "eval", dont_inherit=True)
        return self._code[node]


@functools.lru_cache(maxsize=256)
def _source_of(code: CodeType, file: str, lines: tuple[str, ...]) -> Source:
    return Source(file, code.co_firstlineno, "".join(inspect.getblock(list(lines))))


def _encloses(outer: CodeType, inner: CodeType) -> bool:
    return any(part is inner or _encloses(part, inner) for part in outer.co_consts if isinstance(part, CodeType))


class Definition:
    """A function as it stood when it was decorated."""

    def __init__(self, function: object) -> None:
        if not isinstance(function, FunctionType):
            message = f"{function!r} is not a Python function"
            fail_at_caller("unsupported-python", message, "put the decorator directly above a `def`", TypeError)
        self.function = function
        code = function.__code__
        self._lines = linecache.getlines(code.co_filename, function.__globals__)
        self._captured = dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                self._captured[name] = cell.cell_contents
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
                    f"the source of `{code.co_name}` cannot be read from {code.co_filename}",
                    "define kernels in a file or a notebook cell, not in `exec`, `python -c` or standard input",
                )
            return _source_of(code, code.co_filename, lines)
        except Exception as error:
            raise locate(error, SourceLoc(code.co_filename, code.co_firstlineno)) from None

    def names(self) -> dict[str, Any]:
        """A fresh namespace. Globals that came after the decoration are there too."""
        return {**self.function.__globals__, **self._captured, "__builtins__": BUILTINS}
