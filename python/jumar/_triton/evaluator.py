"""Walks the statements of a `@triton.jit` function. Python itself evaluates the expressions."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any

from jumar import _core
from jumar._frontend.errors import bad_argument, locate, unsupported
from jumar._frontend.expressions import OPERATORS, builtins_of_language
from jumar._frontend.source import Source, closure_of

from . import control, core
from .control import Names
from .values import binary, handle, is_number, is_run_time, reading, tensor, to_tensor, trace, unary


def _negate(value: tensor) -> tensor:
    """On Ascend, `not` inverts the bits of a block of integers."""
    return unary("~" if value.shape else "!", value)


def _extreme(on_host: Callable[..., Any], operation: str) -> Callable[..., Any]:
    def extreme(*values: Any, **options: Any) -> Any:
        items = list(values[0]) if len(values) == 1 else values
        if any(isinstance(item, tensor) for item in items):
            return functools.reduce(functools.partial(binary, operation), items)
        return on_host(items, **options)

    return extreme


_BUILTINS = builtins_of_language(is_run_time, binary, _negate, control.choose) | {
    "range": core.range_,
    "min": _extreme(min, "min"),
    "max": _extreme(max, "max"),
    "print": core.device_print,
}
_INSTEAD = {
    "Break": "use a `while` loop, or put the rest of the loop under an `if`",
    "Continue": "put the rest of the loop's body under an `if`",
    "With": "Jumar chooses the cores and memories of a Triton kernel itself: remove it",
}


@functools.lru_cache(maxsize=4096)
def _names_in(node: ast.AST, context: type[ast.expr_context]) -> tuple[str, ...]:
    found = (it.id for it in ast.walk(node) if isinstance(it, ast.Name) and isinstance(it.ctx, context))
    return tuple(dict.fromkeys(found))


@functools.lru_cache(maxsize=4096)
def _returns(node: ast.AST) -> bool:
    return any(isinstance(it, ast.Return) for it in ast.walk(node))


def _surroundings(function: FunctionType, source: Source) -> Names:
    """What the function's globals and closure hold now, as Triton reads them when it compiles."""
    used = set(_names_in(source.tree, ast.Load))
    names = {name: function.__globals__[name] for name in used & function.__globals__.keys()}
    reading().constants += [(function.__globals__, name, it) for name, it in names.items() if is_number(it)]
    names |= closure_of(function)
    for name in _names_in(source.tree, ast.Store):
        names.pop(name, None)
    return names


class Evaluator:
    def __init__(self, function: FunctionType, source: Source, arguments: Names) -> None:
        self._source = source
        self._names = {**_surroundings(function, source), **arguments, "__builtins__": _BUILTINS}

    def run(self) -> Any:
        """Adds the function's body to the kernel, and gives what it returns."""
        outer = trace().loc
        result = self._statements(self._source.tree.body)
        trace().loc = outer
        return result

    def _value(self, expression: ast.expr) -> Any:
        return eval(self._source.code(expression), self._names)

    def _statements(self, body: Sequence[ast.stmt]) -> Any:
        """Gives what they return."""
        for position, statement in enumerate(body):
            loc = trace().loc = self._source.loc(statement)
            try:
                reading().budget.spend()
                if isinstance(statement, ast.Return):
                    return statement.value and self._value(statement.value)
                if isinstance(statement, ast.If) and _returns(statement):
                    return self._fork(statement, body[position + 1 :])
                getattr(self, f"_visit_{type(statement).__name__}", self._refuse)(statement)
            except Exception as error:
                raise locate(error, loc) from None
        return None

    def _refuse(self, statement: ast.stmt) -> None:
        kind = type(statement).__name__
        unsupported(f"a Triton kernel cannot use `{kind.lower()}`", _INSTEAD.get(kind, "do this outside the kernel"))

    # Names.

    def _assign(self, target: ast.expr, value: Any, is_constexpr: bool = False) -> None:
        if isinstance(target, ast.Name):
            if is_number(value) and not is_constexpr:
                value = to_tensor(value)
            if isinstance(value, tensor):
                trace().name(value.handle, target.id)
            self._names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            values = list(value)
            if len(values) < len(target.elts):  # Triton ignores surplus values
                message = f"`{ast.unparse(target)}` needs {len(target.elts)} values, and gets {len(values)}"
                bad_argument(message, "give each value one name")
            for part, item in zip(target.elts, values, strict=False):
                self._assign(part, item, is_constexpr)
        else:
            unsupported(
                f"a Triton kernel cannot assign to `{ast.unparse(target)}`",
                "make a new block with `tl.where` or `insert_slice`, or write memory with `tl.store`",
            )

    def _visit_Assign(self, statement: ast.Assign) -> None:
        value = self._value(statement.value)
        for target in statement.targets:
            self._assign(target, value)

    def _visit_AnnAssign(self, statement: ast.AnnAssign) -> None:
        if statement.value:
            is_constexpr = "constexpr" in ast.unparse(statement.annotation)
            self._assign(statement.target, self._value(statement.value), is_constexpr)

    def _visit_AugAssign(self, statement: ast.AugAssign) -> None:
        old = eval(ast.unparse(statement.target), self._names)
        self._assign(statement.target, OPERATORS[type(statement.op)](old, self._value(statement.value)))

    def _visit_Expr(self, statement: ast.Expr) -> None:
        self._value(statement.value)

    def _visit_Pass(self, statement: ast.Pass) -> None:
        pass

    def _visit_Assert(self, statement: ast.Assert) -> None:
        test = self._value(statement.test)
        message = self._value(statement.msg) if statement.msg else f"`{ast.unparse(statement.test)}` is false"
        (core.device_assert if is_run_time(test) else core.static_assert)(test, message)

    # Control flow.

    def _aside(self, body: Sequence[ast.stmt], given: Names | None = None) -> tuple[Any, Names]:
        """What some statements return, and the names that they leave. This function's own stay as they are."""
        outer = self._names
        self._names = outer | (given or {})
        result, names = self._statements(body), self._names
        self._names = outer
        return result, names

    def _fork(self, statement: ast.If, rest: Sequence[ast.stmt]) -> Any:
        """A branch that may return: the rest of the function belongs to each arm that does not."""

        def arm(body: Sequence[ast.stmt]) -> Any:
            return self._aside([*body, *rest])[0]

        test = self._value(statement.test)
        if is_run_time(test):
            return control.choose(test, lambda: arm(statement.body), lambda: arm(statement.orelse))
        return arm(statement.body if test else statement.orelse)

    def _visit_If(self, statement: ast.If) -> None:
        test = self._value(statement.test)
        if not is_run_time(test):
            self._statements(statement.body if test else statement.orelse)
            return
        self._names = control.branch(
            test, lambda: self._aside(statement.body)[1], lambda: self._aside(statement.orelse)[1]
        )

    def _loop(
        self,
        statement: ast.For | ast.While,
        body: Callable[[Names, _core.TritonLoop], Names],
        over: control.Range | None = None,
        index: str = "",
    ) -> None:
        assigned = [name for name in _names_in(statement, ast.Store) if name in self._names and name != index]
        after = control.loop({name: self._names[name] for name in assigned}, body, over, index)
        self._names = {name: value for name, value in self._names.items() if name not in assigned} | after

    def _check_loop(self, statement: ast.For | ast.While) -> None:
        if statement.orelse:
            unsupported("a kernel's loop cannot have an `else`", "put those statements after the loop")
        if _returns(statement):
            unsupported("a Triton kernel cannot `return` from inside a loop", "put the rest of the loop under an `if`")

    def _visit_For(self, statement: ast.For) -> None:
        self._check_loop(statement)
        items, target = self._value(statement.iter), statement.target
        if isinstance(items, control.Range) and isinstance(target, ast.Name):

            def body(names: Names, carrier: _core.TritonLoop) -> Names:
                return self._aside(statement.body, names | {target.id: tensor(carrier.index())})[1]

            self._loop(statement, body, items, target.id)
            return
        if not isinstance(items, Iterable):
            unsupported(f"a kernel cannot loop over {items!r:.60}", "loop over `range(n)` or `tl.static_range(n)`")
        reading().budget.require_trips(items)
        for item in items:
            self._assign(target, item, is_constexpr=True)
            self._statements(statement.body)

    def _visit_While(self, statement: ast.While) -> None:
        self._check_loop(statement)

        def body(names: Names, carrier: _core.TritonLoop) -> Names:
            test = eval(self._source.code(statement.test), self._names | names)
            carrier.go_on_if(handle(test))
            return self._aside(statement.body, names)[1] if is_run_time(test) or test else names

        self._loop(statement, body)
