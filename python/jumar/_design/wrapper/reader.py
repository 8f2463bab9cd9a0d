"""Follows values through a function and all that it calls, without running anything."""

import ast
import builtins
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from jumar._design.wrapper import vocabulary
from jumar._design.wrapper.report import NO_LOOPS, NO_TORCH, Report
from jumar._design.wrapper.values import PLAIN, UNKNOWN, Kind, Scope, Value, declared, either, element

_MOST_LOOP_OPERATORS = 4
_KERNELS = "design.tile_level."


class Reader:
    """`module_source` gives the text of a module under design/tile_level, if there is one."""

    def __init__(self, module_source: Callable[[str], str | None]) -> None:
        self.report = Report()
        self.imports_builder = self.calls_kernel = False
        self.attributes: Scope = {}
        self._module_source = module_source
        self._returns: list[list[tuple[ast.Return, Value]]] = [[]]
        self._active: list[Any] = []

    def note(self, check: str, node: ast.AST, what: str) -> None:
        finding = f"line {getattr(node, 'lineno', 1)}: `{ast.unparse(node).splitlines()[0][:60]}` {what}"
        if finding not in self.report.findings[check]:
            self.report.findings[check].append(finding)

    def unjudged(self, read: Callable[[], Any]) -> None:
        """For code that runs before any input exists."""
        kept = self.report, self.calls_kernel
        self.report = Report()
        read()
        self.report, self.calls_kernel = kept

    def module(self, tree: ast.Module) -> Scope:
        scope: Scope = {}
        self.unjudged(lambda: self._block(tree.body, scope))
        return scope

    def run(self, function: Value, args: Sequence[Value], named: Scope) -> list[tuple[ast.Return, Value]]:
        """What each of its `return`s gives."""
        node, scope = function.node, dict(function.scope)
        if node in self._active:
            return []
        positional = [*node.args.posonlyargs, *node.args.args]
        defaults = dict(zip(reversed(positional), reversed(node.args.defaults), strict=False))
        defaults.update(zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True))
        for k, parameter in enumerate([*positional, *node.args.kwonlyargs]):
            given = args[k] if k < min(len(args), len(positional)) else named.get(parameter.arg)
            scope[parameter.arg] = given or declared(parameter, defaults.get(parameter))
        for rest in filter(None, (node.args.vararg, node.args.kwarg)):
            scope[rest.arg] = either([UNKNOWN, *args[len(positional) :], *named.values()])
        self._active.append(node)
        self._returns.append([])
        self._block(
            node.body if isinstance(node.body, list) else [ast.copy_location(ast.Return(node.body), node)], scope
        )
        self._active.pop()
        return self._returns.pop()

    def as_tensor(self, value: Value) -> None:
        if value.kind is Kind.COMPUTED:
            self.note(NO_TORCH, value.node, "computes on tensors")

    def _block(self, body: Sequence[ast.stmt], scope: Scope) -> None:
        for statement in body:
            self._statement(statement, scope)

    def _statement(self, node: Any, scope: Scope) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    self._import(node, alias, scope)
            case ast.FunctionDef():
                scope[node.name] = self._function(node, scope)
            case ast.ClassDef():
                scope[node.name] = UNKNOWN
            case ast.Return():
                self._returns[-1].append((node, self._value(node.value, scope)))
            case ast.Assign() | ast.AnnAssign():
                value = self._value(node.value, scope)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assign(target, value, scope)
            case ast.AugAssign():
                self._assign(node.target, self._arithmetic(node, [node.target, node.value], scope), scope)
            case ast.If() | ast.While() | ast.For():
                self._branches(node, scope)
            case _:
                for child in ast.iter_child_nodes(node):
                    self._value(child, scope) if isinstance(child, ast.expr) else self._statement(child, scope)

    def _function(self, node: ast.FunctionDef, scope: Scope) -> Value:
        decorators = [self._value(getattr(each, "func", each), scope).name for each in node.decorator_list]
        if any(name in ("tilelang.jit", "tilelang.autotune") for name in decorators):
            return Value(Kind.BUILDER)
        is_device_code = any(name.startswith("tilelang.language") for name in decorators)
        return PLAIN if is_device_code else Value(Kind.FUNCTION, "", node, scope)

    def _import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, scope: Scope) -> None:
        if isinstance(node, ast.Import):
            root = alias.name if alias.asname else alias.name.partition(".")[0]
            scope[alias.asname or root] = Value(Kind.NAME, root)
        elif (module := node.module or "").startswith(_KERNELS):
            self.imports_builder = True
            source = self._module_source(module.removeprefix(_KERNELS)) if module not in self._active else None
            self._active.append(module)
            found = self.module(ast.parse(source)).get(alias.name, UNKNOWN) if source else Value(Kind.BUILDER)
            self._active.pop()
            scope[alias.asname or alias.name] = found
        else:
            scope[alias.asname or alias.name] = Value(Kind.NAME, f"{module}.{alias.name}")

    def _branches(self, node: ast.If | ast.While | ast.For, scope: Scope) -> None:
        taken, other = dict(scope), dict(scope)
        if isinstance(node, ast.For):
            self._assign(node.target, element(self._value(node.iter, scope)), taken)
            self._judge_loop(node)
        else:
            self._value(node.test, scope)
        is_dead = isinstance(node, ast.If) and isinstance(node.test, ast.Constant) and not node.test.value
        trips = 0 if is_dead else 1 if isinstance(node, ast.If) else 2  # a second sees what the first left
        for _ in range(trips):
            self._block(node.body, taken)
        self._block(node.orelse, other)
        leaves = isinstance(node.body[-1], ast.Return | ast.Raise)
        for name in other.keys() | (set() if leaves else taken.keys()):
            scope[name] = either(each[name] for each in ([other] if leaves else [taken, other]) if name in each)

    def _judge_loop(self, loop: ast.For) -> None:
        counters = {part.id for part in ast.walk(loop.target) if isinstance(part, ast.Name)}
        inside = [part for statement in loop.body for part in ast.walk(statement)]
        subscripts = (name for part in inside if isinstance(part, ast.Subscript) for name in ast.walk(part.slice))
        indexes = any(isinstance(name, ast.Name) and name.id in counters for name in subscripts)
        operators = sum(isinstance(part, ast.BinOp | ast.AugAssign) for part in inside)
        if indexes and operators > _MOST_LOOP_OPERATORS and ast.unparse(loop.iter).startswith("range("):
            self.note(NO_LOOPS, loop, "computes element by element")

    def _assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List | ast.Starred):
            for part in [target.value] if isinstance(target, ast.Starred) else target.elts:
                self._assign(part, element(value), scope)
        elif isinstance(target, ast.Attribute) and self._value(target.value, scope).kind is Kind.SELF:
            self.attributes[target.attr] = value
        elif isinstance(target, ast.Subscript | ast.Attribute):
            whole = self._value(target.value, scope)
            if whole.kind is Kind.TENSOR and not whole.is_list:
                self.as_tensor(value)
                if whole.is_result:
                    self.note(NO_TORCH, target, "overwrites the kernel's result")
            self._assign(target.value, dataclasses.replace(either([whole, value]), is_list=whole.is_list), scope)

    def _arithmetic(self, node: ast.AST, operands: Sequence[ast.expr], scope: Scope) -> Value:
        values = [self._value(operand, scope) for operand in operands]
        worst = either(values)
        if any(value.is_list for value in values):
            return dataclasses.replace(worst, is_list=True)
        if worst.kind is Kind.TENSOR or isinstance(getattr(node, "op", None), ast.MatMult):
            self.note(NO_TORCH, node, "computes on tensors")
            return worst
        return Value(Kind.COMPUTED, node=node) if worst.kind in (Kind.UNKNOWN, Kind.COMPUTED) else PLAIN

    def _value(self, node: Any, scope: Scope) -> Value:
        match node:
            case None | ast.Constant():
                return PLAIN
            case ast.Name():
                return scope.get(node.id) or (
                    Value(Kind.NAME, f"builtins.{node.id}") if hasattr(builtins, node.id) else UNKNOWN
                )
            case ast.Attribute():
                return self._attribute(self._value(node.value, scope), node.attr)
            case ast.Call():
                return self._call(node, scope)
            case ast.Lambda():
                return Value(Kind.FUNCTION, "", node, scope)
            case ast.BinOp():
                return self._arithmetic(node, [node.left, node.right], scope)
            case ast.UnaryOp() if not isinstance(node.op, ast.Not):
                return self._arithmetic(node, [node.operand], scope)
            case ast.Compare() if not all(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops):
                return self._arithmetic(node, [node.left, *node.comparators], scope)
            case ast.NamedExpr():
                self._assign(node.target, value := self._value(node.value, scope), scope)
                return value
            case ast.Subscript():
                whole, index = self._value(node.value, scope), self._value(node.slice, scope)
                if index.kind is Kind.TENSOR or (index.kind is Kind.COMPUTED and isinstance(index.node, ast.Compare)):
                    self.note(NO_TORCH, node, "picks elements by a tensor")
                return whole if isinstance(node.slice, ast.Slice) else element(whole)
            case ast.IfExp():
                self._value(node.test, scope)
                return either([self._value(node.body, scope), self._value(node.orelse, scope)])
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                scope = dict(scope)
                for loop in node.generators:
                    self._assign(loop.target, element(self._value(loop.iter, scope)), scope)
                    for test in loop.ifs:
                        self._value(test, scope)
        parts = either(self._value(part, scope) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        if isinstance(node, ast.Compare | ast.UnaryOp | ast.JoinedStr | ast.Slice):
            return PLAIN
        return parts if isinstance(node, ast.BoolOp | ast.Starred) else dataclasses.replace(parts, is_list=True)

    def _attribute(self, owner: Value, name: str) -> Value:
        if owner.kind is Kind.NAME:
            return Value(Kind.NAME, f"{owner.name}.{name}")
        if owner.kind is Kind.SELF:
            return self.attributes.get(name, UNKNOWN)
        self.as_tensor(owner)
        return PLAIN if name in vocabulary.QUERIES else owner

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        args = [self._value(arg, scope) for arg in node.args]
        named = {keyword.arg or "": self._value(keyword.value, scope) for keyword in node.keywords}
        given = either([*args, *named.values()])
        owner = self._value(node.func.value, scope) if isinstance(node.func, ast.Attribute) else None
        if owner and isinstance(node.func, ast.Attribute):
            if owner.kind not in (Kind.NAME, Kind.SELF):
                return self._method(node, node.func, owner, given, scope)
            function = self._attribute(owner, node.func.attr)
        else:
            function = self._value(node.func, scope)
        if function.kind is Kind.BUILDER or function.name == "tilelang.compile":
            return Value(Kind.KERNEL)
        if function.kind is Kind.KERNEL:
            return self._launch(node, args, scope)
        if function.kind is Kind.FUNCTION:
            is_bound = owner is not None and function.name != "static"
            return either(value for _, value in self.run(function, [Value(Kind.SELF)] * is_bound + args, named))
        if function.kind is Kind.NAME:
            return self._library_call(node, function.name, args, given)
        self.note(NO_TORCH, node, "calls a layer, or something else that is no kernel")
        return Value(Kind.TENSOR, is_result=given.is_result)

    def _launch(self, node: ast.Call, args: Sequence[Value], scope: Scope) -> Value:
        self.calls_kernel = True
        for arg, value in zip(node.args, args, strict=True):
            self.as_tensor(value)
            for name in (part.id for part in ast.walk(arg) if isinstance(part, ast.Name)):
                if value.is_fresh and scope.get(name, PLAIN).is_fresh:  # an output that the wrapper has allocated
                    scope[name] = dataclasses.replace(scope[name], is_result=True)
        return Value(Kind.TENSOR, is_result=True)

    def _method(self, node: ast.Call, method: ast.Attribute, owner: Value, given: Value, scope: Scope) -> Value:
        if owner.kind in (Kind.PLAIN, Kind.KERNEL) or owner.is_list or method.attr in vocabulary.CONTAINER_METHODS:
            if method.attr in ("append", "extend", "insert", "setdefault"):
                self._assign(method.value, dataclasses.replace(either([owner, given]), is_list=True), scope)
            return element(either([owner, given]))
        self.as_tensor(owner)
        return self._tensor_operation(node, method.attr, owner)

    def _tensor_operation(self, node: ast.Call, name: str, source: Value) -> Value:
        if name in vocabulary.QUERIES:
            return PLAIN
        if name in vocabulary.CREATORS:
            return Value(Kind.TENSOR, is_fresh=True)
        if name not in vocabulary.REARRANGERS:
            self.note(NO_TORCH, node, "computes in PyTorch")
        return Value(Kind.TENSOR, is_result=source.is_result and name != "zero_", is_fresh=source.is_fresh)

    def _library_call(self, node: ast.Call, path: str, args: Sequence[Value], given: Value) -> Value:
        module, _, name = path.rpartition(".")
        if module == "builtins":
            if name in vocabulary.INDIRECT_BUILTINS:
                self.note(NO_TORCH, node, "hides what it calls")
            if name in vocabulary.COMPUTING_BUILTINS and given.kind is Kind.TENSOR:
                self.note(NO_TORCH, node, "computes on tensors")
            if name in vocabulary.COMPUTING_BUILTINS and given.kind is Kind.UNKNOWN:
                return Value(Kind.COMPUTED, node=node)
            return PLAIN if name in vocabulary.TO_PLAIN else UNKNOWN if name == "super" else given
        if any(module == plain or module.startswith(f"{plain}.") for plain in vocabulary.PLAIN_MODULES):
            if module == "math" and given.kind is Kind.TENSOR:
                self.note(NO_TORCH, node, "computes on tensors")
            return PLAIN
        if (
            module == "torch"
            and name not in vocabulary.QUERIES
            and name not in ("full", "arange", "linspace", "empty", "zeros", "ones")
        ):
            self.as_tensor(args[0] if args else PLAIN)
        return self._tensor_operation(node, name if module == "torch" else "", args[0] if args else given)
