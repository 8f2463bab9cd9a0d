"""Walks the statements of a kernel or a macro. Python itself evaluates the expressions."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from jumar._frontend.errors import bad_argument, fail, locate, unsupported
from jumar._frontend.expressions import OPERATORS, builtins_of_language
from jumar._frontend.source import Source

from .context import Operation, current
from .control import Loop, serial
from .scalars import maximum, minimum
from .values import Expr, Variable, apply, as_index, cast, constant_of, dtype_named, is_run_time, kind_of, node

_UNBOUND = object()
_INSTEAD = {
    "Break": "put the rest of the loop under an `if`; the Ascend C dialect also has `T.loop_break()`",
    "Continue": "put the rest of the loop's body under an `if`",
    "Try": "a kernel raises no exceptions when it runs; catch the host's around the call that builds it",
    "Match": "use `if` and `elif`",
}
_KEYWORDS = {"ClassDef": "class", "Delete": "del", "TryStar": "try", "AsyncFunctionDef": "async def"}


def _range(*bounds: Any) -> range | Loop:
    if not any(map(is_run_time, bounds)):
        return range(*bounds)
    return serial(*(as_index(bound, "a bound of `range`") for bound in bounds))


def _extreme(on_host: Callable[..., Any], in_kernel: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(*values: Any, **options: Any) -> Any:
        items = list(values[0]) if len(values) == 1 else values
        return in_kernel(*items) if not options and any(map(is_run_time, items)) else on_host(items, **options)

    return extreme


_BUILTINS = builtins_of_language(
    is_run_time,
    binary=apply,
    negate=functools.partial(apply, "!"),
    choose=lambda test, then, otherwise: apply("select", test, then(), otherwise()),
) | {"range": _range, "min": _extreme(min, minimum), "max": _extreme(max, maximum)}


class _Return(BaseException):
    def __init__(self, value: object) -> None:
        self.value = value


def _loop_names(target: ast.expr) -> list[str]:
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
    return [part.id if isinstance(part, ast.Name) else "i" for part in parts]


def _has_loop(body: Sequence[ast.stmt]) -> bool:
    inner = (getattr(statement, part, ()) for statement in body for part in ("body", "orelse"))
    return any(isinstance(statement, ast.For | ast.While) for statement in body) or any(map(_has_loop, inner))


class Evaluator:
    def __init__(self, source: Source, names: dict[str, Any]) -> None:
        self.source = source
        self.names = names | {"__builtins__": _BUILTINS}
        self.build = current()
        self._nesting = 0  # of the blocks that a `return` cannot leave

    def run(self) -> Any:
        """Adds the function's body to the kernel, and gives what it returns."""
        try:
            with self.build.block():
                self._statements(self.source.tree.body)
        except _Return as returned:
            return returned.value

    def value(self, expression: ast.expr) -> Any:
        return eval(self.source.code(expression), self.names)

    def _statements(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            loc = self.source.loc(statement)
            self.build.move_to(loc)
            self.build.name_hint = None
            try:
                self.build.budget.spend()
                getattr(self, f"_visit_{type(statement).__name__}", self._refuse)(statement)
            except Exception as error:
                raise locate(error, loc) from None

    def _refuse(self, statement: ast.stmt) -> None:
        kind = type(statement).__name__
        help = _INSTEAD.get(kind, "do this outside the kernel, in the function that builds it")
        unsupported(f"a kernel cannot use `{_KEYWORDS.get(kind, kind.lower())}`", help)

    # Names.

    @contextlib.contextmanager
    def _block(self, at_run_time: bool = True) -> Iterator[None]:
        self._nesting += at_run_time
        before = None if at_run_time else set(self.names)
        with self.build.block():
            yield
            kept = {} if before is None else {name: self.names[name] for name in self.names.keys() - before}
        self._nesting -= at_run_time
        # A branch that was chosen while compiling may introduce names, though it cannot change older ones.
        for name, value in kept.items():
            self._bind(name, value)

    def _bind(self, name: str, value: object) -> None:
        old = self.names.get(name, _UNBOUND)
        self.names[name] = value
        if old is _UNBOUND:
            self.build.until_block_ends(functools.partial(self.names.pop, name, None))
        else:
            self.build.until_block_ends(functools.partial(self.names.__setitem__, name, old))

    def _settle(self, name: str, value: object) -> object:
        """A run-time value is computed where it is bound, not where the name is used."""
        if not isinstance(value, Expr) or value.node.value is not None:
            return value
        if value.node.kind == "var" and not isinstance(value, Variable):
            return value
        return Expr(self.build.builder.let(name, value.node))

    def _assign(self, target: ast.expr, value: Any, declares: bool = False) -> None:
        if isinstance(target, ast.Name):
            old = self.names.get(target.id)
            if isinstance(value, Variable) and not value.named:
                value.named = True
                self._bind(target.id, value)
            elif isinstance(old, Variable) and not declares:
                old.assign(value)
            else:
                self._bind(target.id, self._settle(target.id, value))
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, value, declares)
        elif isinstance(target, ast.Subscript):
            container = self.value(target.value)
            container[self._subscript(target.slice)] = value
        else:
            unsupported(f"a kernel cannot assign to `{ast.unparse(target)}`", "assign to a name or a buffer's element")

    def _unpack(self, targets: Sequence[ast.expr], value: Any, declares: bool) -> None:
        values = list(value) if isinstance(value, Iterable) else [value]
        if len(values) != len(targets):
            names = ", ".join(map(ast.unparse, targets))
            bad_argument(f"`{names}` needs {len(targets)} values, and gets {len(values)}", "give each value one name")
        # All are read before any is stored, so that `a, b = b, a` swaps.
        for index, target in enumerate(targets):
            if not isinstance(values[index], Variable) or values[index].named:
                values[index] = self._settle(_loop_names(target)[0], values[index])
        for target, item in zip(targets, values, strict=True):
            self._assign(target, item, declares)

    def _subscript(self, key: ast.expr) -> Any:
        if isinstance(key, ast.Slice):
            return slice(*(part and self.value(part) for part in (key.lower, key.upper, key.step)))
        if isinstance(key, ast.Tuple) and any(isinstance(part, ast.Slice) for part in key.elts):
            return tuple(map(self._subscript, key.elts))
        return self.value(key)

    def _value_for(self, target: ast.expr, expression: ast.expr) -> Any:
        if isinstance(target, ast.Tuple) and isinstance(expression, ast.Tuple):
            items = [*target.elts, *expression.elts]
            if len(target.elts) == len(expression.elts) and not any(isinstance(item, ast.Starred) for item in items):
                return tuple(map(self._value_for, target.elts, expression.elts))
        self.build.name_hint = target.id if isinstance(target, ast.Name) else None
        return self.value(expression)

    def _visit_Assign(self, statement: ast.Assign) -> None:
        value = self._value_for(statement.targets[0], statement.value)
        for target in statement.targets:
            self._assign(target, value)

    def _visit_AnnAssign(self, statement: ast.AnnAssign) -> None:
        if statement.value is None:
            return
        value = self._value_for(statement.target, statement.value)
        annotation = self.value(statement.annotation)
        if isinstance(annotation, str) and not isinstance(value, Variable):
            value = cast(value, dtype_named(annotation))
        self._assign(statement.target, value)

    def _visit_AugAssign(self, statement: ast.AugAssign) -> None:
        target = statement.target
        if isinstance(target, ast.Subscript):
            old = self.value(target.value)[self._subscript(target.slice)]
        else:
            old = eval(ast.unparse(target), self.names)
        self._assign(target, OPERATORS[type(statement.op)](old, self.value(statement.value)))

    def _on_host(self, statement: ast.stmt) -> None:
        """Definitions and imports mean what they do in Python."""
        made: dict[str, Any] = {}
        exec(compile(ast.Module([statement], []), self.source.file, "exec", dont_inherit=True), self.names, made)
        for name, value in made.items():
            self._bind(name, value)

    _visit_FunctionDef = _visit_Import = _visit_ImportFrom = _visit_Raise = _on_host

    # Control flow.

    def _visit_Pass(self, statement: ast.Pass) -> None:
        pass

    def _visit_Expr(self, statement: ast.Expr) -> None:
        expression = statement.value
        if isinstance(expression, ast.IfExp):
            arms = [[ast.copy_location(ast.Expr(arm), arm)] for arm in (expression.body, expression.orelse)]
            self._branch(self.value(expression.test), *arms)
        else:
            self._emit(self.value(expression))

    def _emit(self, value: object) -> None:
        if isinstance(value, Operation):
            value.emit()
        elif isinstance(value, list | tuple):
            for item in value:
                self._emit(item)
        elif isinstance(value, contextlib.AbstractContextManager | Loop):
            keyword = "for" if isinstance(value, Loop) else "with"
            unsupported("this does nothing on its own", f"use it in a `{keyword}` statement")

    def _visit_If(self, statement: ast.If) -> None:
        self._branch(self.value(statement.test), statement.body, statement.orelse)

    def _branch(self, test: Any, then: Sequence[ast.stmt], otherwise: Sequence[ast.stmt]) -> None:
        if not is_run_time(test):
            with self._block(at_run_time=False):
                self._statements(then if test else otherwise)
            return
        self.build.builder.open_if(test.node)
        self._body(then)
        if otherwise:
            self.build.builder.open_else()
            self._body(otherwise)

    def _body(self, body: Sequence[ast.stmt]) -> None:
        """Fills and closes what the builder has open."""
        with self._block():
            self._statements(body)
        self.build.builder.close()

    def _visit_While(self, statement: ast.While) -> None:
        self._refuse_else(statement)
        test = self.value(statement.test)
        if not is_run_time(test) and not test:
            return
        if not is_run_time(test) and not isinstance(statement.test, ast.Constant):
            unsupported(
                f"`{ast.unparse(statement.test)}` stays true: what a loop binds to a name ends with the trip",
                "count with a variable from `T.alloc_var`, or use a `for` loop",
            )
        self.build.builder.open_while(node(test))
        self._body(statement.body)

    def _refuse_else(self, loop: ast.For | ast.While) -> None:
        if loop.orelse:
            unsupported("a kernel's loop cannot have an `else`", "put those statements after the loop")

    def _visit_For(self, statement: ast.For) -> None:
        self._refuse_else(statement)
        items = self.value(statement.iter)
        if isinstance(items, range):
            items = serial(items.start, items.stop, items.step)
        if not isinstance(items, Loop):
            self._unroll(statement, items)
            return
        outer = self.build.in_innermost_loop
        self.build.in_innermost_loop = not (items.is_parallel or _has_loop(statement.body))
        with items.enter(_loop_names(statement.target)) as indices, self._block():
            bare = len(indices) == 1 and isinstance(statement.target, ast.Name)
            self._assign(statement.target, indices[0] if bare else indices, declares=True)
            self._statements(statement.body)
        self.build.in_innermost_loop = outer

    def _unroll(self, statement: ast.For, items: object) -> None:
        if not isinstance(items, Iterable) or isinstance(items, Expr):
            unsupported(f"a kernel cannot loop over {kind_of(items)}", "loop over `T.serial(n)` or `range(n)`")
        self.build.budget.require_trips(items)
        for item in items:
            with self._block():
                self._assign(statement.target, item, declares=True)
                self._statements(statement.body)

    def _visit_With(self, statement: ast.With) -> None:
        with contextlib.ExitStack() as frames:
            frames.enter_context(self._block())
            for item in statement.items:
                frame = self.value(item.context_expr)
                if not isinstance(frame, contextlib.AbstractContextManager):
                    unsupported(
                        f"`with` cannot take {kind_of(frame)}", "use it with `T.Kernel`, `T.Scope` and the like"
                    )
                value = frames.enter_context(frame)
                if item.optional_vars:
                    self._assign(item.optional_vars, value, declares=True)
            self._statements(statement.body)

    def _visit_Assert(self, statement: ast.Assert) -> None:
        test = self.value(statement.test)
        if is_run_time(test):
            self.build.warn(
                "not-implemented",
                f"`{test}` is known only at run time, so it is not checked",
                "check it on the host, before the kernel is called",
            )
        elif not constant_of(test):
            message = self.value(statement.msg) if statement.msg else f"`{ast.unparse(statement.test)}` is false"
            fail(
                "invalid-kernel",
                f"AssertionError: {message}",
                "build the kernel with sizes that it takes",
                AssertionError,
            )

    def _visit_Return(self, statement: ast.Return) -> None:
        if self._nesting:
            unsupported(
                "a kernel cannot `return` from inside a loop, a `with` or a run-time `if`",
                "put the statements that should be skipped under an `if`",
            )
        raise _Return(statement.value and self.value(statement.value))
