"""A kernel's expressions as Python code.

Python gives `and`, `or`, `not`, `in` and `a if test else b` no methods to override, so they become calls of functions
that each language supplies.
"""

import ast
import builtins
import copy
import functools
import operator
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from .errors import unsupported

Lazy = Callable[[], Any]

OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
}


def builtins_of_language(
    is_run_time: Callable[[object], bool],
    binary: Callable[[str, Any, Any], Any],
    negate: Callable[[Any], Any],
    choose: Callable[[Any, Lazy, Lazy], Any],
) -> dict[str, Any]:
    """What `compiled` code needs as `__builtins__`. The other three get only tests for which `is_run_time` holds."""

    def contains(value: Any, items: Any) -> Any:
        if is_run_time(value) and isinstance(items, Iterable):
            return functools.reduce(lambda found, item: found | (value == item), items, False)
        return value in items

    def chosen(test: Any, then: Lazy, otherwise: Lazy) -> Any:
        if is_run_time(test):
            return choose(test, then, otherwise)
        return then() if test else otherwise()

    return vars(builtins) | {
        "<and>": lambda left, right: binary("&&", left, right()) if is_run_time(left) else left and right(),
        "<or>": lambda left, right: binary("||", left, right()) if is_run_time(left) else left or right(),
        "<not>": lambda value: negate(value) if is_run_time(value) else not value,
        "<choose>": chosen,
        "<in>": contains,
    }


class _CallOperators(ast.NodeTransformer):
    @staticmethod
    def _call(function: str, at: ast.expr, now: list[ast.expr], lazily: list[ast.expr]) -> ast.expr:
        nothing = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        args = [*now, *(ast.Lambda(nothing, operand) for operand in lazily)]
        return ast.copy_location(ast.Call(ast.Name(function, ast.Load()), args, []), at)

    def _chain(self, function: str, at: ast.expr, values: list[ast.expr]) -> ast.expr:
        return functools.reduce(lambda left, right: self._call(function, at, [left], [right]), values)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._chain(
            "<and>" if isinstance(node.op, ast.And) else "<or>", node, list(map(self.visit, node.values))
        )

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return self._call("<not>", node, [node.operand], []) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return self._call("<choose>", node, [node.test], [node.body, node.orelse])

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        tests: list[ast.expr] = []
        for left, op, right in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):
            test: ast.expr = ast.copy_location(ast.Compare(left, [op], [right]), node)
            if isinstance(op, ast.In | ast.NotIn):
                test = self._call("<in>", node, [left, right], [])
            tests.append(self._call("<not>", node, [test], []) if isinstance(op, ast.NotIn) else test)
        return self._chain("<and>", node, tests)


_REWRITTEN = (ast.BoolOp, ast.Not, ast.IfExp, ast.Compare)
_REFUSED = {ast.NamedExpr: "`:=`", ast.Yield: "`yield`", ast.YieldFrom: "`yield from`", ast.Await: "`await`"}


def compiled(node: ast.expr, file: str) -> CodeType:
    kinds = {type(part) for part in ast.walk(node)}
    for kind in kinds & _REFUSED.keys():
        unsupported(f"a kernel cannot use {_REFUSED[kind]}", "use plain assignments and calls")
    if not kinds.isdisjoint(_REWRITTEN):
        node = ast.fix_missing_locations(_CallOperators().visit(copy.deepcopy(node)))
    return compile(ast.Expression(node), file, "eval", dont_inherit=True)
