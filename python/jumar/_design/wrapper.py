"""The wrapper check: host code may make and rearrange tensors, and must return what a kernel computes.

It follows values through `forward` and all that it calls, without running anything.
"""

import ast
import builtins
import dataclasses
import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

_CREATORS = {
    *(f"{name}{like}" for name in ("empty", "zeros", "ones", "full") for like in ("", "_like")),
    *("empty_strided", "tensor", "as_tensor", "arange", "linspace", "new_empty", "new_zeros", "new_ones", "new_full"),
}
_REARRANGERS = {
    *("view", "reshape", "permute", "transpose", "t", "expand", "flatten", "unflatten", "squeeze", "unsqueeze"),
    *("narrow", "contiguous", "clone", "detach", "zero_", "index_select", "view_as", "reshape_as", "expand_as"),
    *("to", "type", "type_as", "float", "half", "bfloat16", "int", "long", "bool", "cpu", "npu"),
}
_QUERIES = {
    *("size", "dim", "numel", "stride", "element_size", "is_contiguous", "is_floating_point", "item", "tolist"),
    *("shape", "ndim", "dtype", "device", "itemsize", "is_tensor", "finfo", "iinfo", "Size", "no_grad"),
}
_CONTAINER_METHODS = {"append", "extend", "insert", "pop", "get", "setdefault", "items", "keys", "values", "index"}
_TO_PLAIN = {"len", "int", "float", "bool", "str", "repr", "isinstance", "hasattr", "range", "type", "print"}
_COMPUTING_BUILTINS = {"sum", "abs", "pow", "round", "divmod", "min", "max", "any", "all", "sorted"}
_INDIRECT_BUILTINS = {"eval", "exec", "getattr", "__import__", "map", "filter", "globals", "vars", "compile"}
_PLAIN_MODULES = ("math", "os", "sys", "pathlib", "tilelang", "typing", "torch.npu")
_MOST_LOOP_OPERATORS = 4
_KERNELS = "design.tile_level."

CHECKS = {
    "tilelang_kernel_imported": "import the builder: `from design.tile_level.<module> import <builder>`",
    "kernel_called_from_forward": "build the kernel in `forward`, call it, and return what it computes",
    "no_forbidden_torch_ops": "move this computation into the kernel; the wrapper may only make and rearrange tensors",
    "no_scalar_for_loops": "move this loop into the kernel, as vector operations",
}
_IMPORTED, _CALLED, _NO_TORCH, _NO_LOOPS = CHECKS


class _Kind(enum.IntEnum):
    """Where a name may hold several, the greatest stands for all."""

    PLAIN = 0
    UNKNOWN = 1  # a parameter or an attribute: perhaps a tensor
    COMPUTED = 2  # arithmetic on such, which is a fault once it proves to be a tensor
    TENSOR = 3
    BUILDER = 4
    KERNEL = 5
    NAME = 6  # of a module, or of something in one
    FUNCTION = 7
    SELF = 8


@dataclass(frozen=True)
class _Value:
    kind: _Kind
    name: str = ""
    node: Any = None  # a function's definition, or the arithmetic
    scope: Any = None  # a function's
    is_result: bool = False
    is_fresh: bool = False
    is_list: bool = False


_PLAIN, _UNKNOWN = _Value(_Kind.PLAIN), _Value(_Kind.UNKNOWN)
_Scope = dict[str, _Value]


def _either(values: Iterable[_Value]) -> _Value:
    values = list(values)
    return dataclasses.replace(
        max(values, key=lambda v: v.kind, default=_PLAIN), is_result=any(v.is_result for v in values)
    )


def _element(value: _Value) -> _Value:
    return dataclasses.replace(value, is_list=False)


@dataclass
class Report:
    findings: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in CHECKS})

    @property
    def failed(self) -> str | None:
        return next((name for name, found in self.findings.items() if found), None)

    @property
    def fault(self) -> str:
        return f"{'; '.join(self.findings[self.failed])}: {CHECKS[self.failed]}" if self.failed else ""

    def to_json(self, filepath: str) -> dict[str, Any]:
        """In upstream's form, in which the checks after the first to fail have not passed."""
        reached = list(CHECKS).index(self.failed) if self.failed else len(CHECKS)
        checks = {
            name: {
                "passed": k < reached,
                "error": found[0] if k == reached else None,
                "findings": found * (k == reached),
            }
            for k, (name, found) in enumerate(self.findings.items())
        }
        verdict = {
            "regression_type": reached + 1 if self.failed else None,
            "suggestion": CHECKS.get(self.failed or "", ""),
        }
        return {"valid": not self.failed, "filepath": filepath, "checks": checks, **verdict}


class _Reader:
    """`module_source` gives the text of a module under design/tile_level, if there is one."""

    def __init__(self, module_source: Callable[[str], str | None]) -> None:
        self.report = Report()
        self.imports_builder = self.calls_kernel = False
        self.attributes: _Scope = {}
        self._module_source = module_source
        self._returns: list[list[tuple[ast.Return, _Value]]] = [[]]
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

    def module(self, tree: ast.Module) -> _Scope:
        scope: _Scope = {}
        self.unjudged(lambda: self._block(tree.body, scope))
        return scope

    def run(self, function: _Value, args: Sequence[_Value], named: _Scope) -> list[tuple[ast.Return, _Value]]:
        """What each of its `return`s gives."""
        node, scope = function.node, dict(function.scope)
        if node in self._active:
            return []
        positional = [*node.args.posonlyargs, *node.args.args]
        defaults = dict(zip(reversed(positional), reversed(node.args.defaults), strict=False))
        defaults.update(zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True))
        for k, parameter in enumerate([*positional, *node.args.kwonlyargs]):
            given = args[k] if k < min(len(args), len(positional)) else named.get(parameter.arg)
            scope[parameter.arg] = given or _declared(parameter, defaults.get(parameter))
        for rest in filter(None, (node.args.vararg, node.args.kwarg)):
            scope[rest.arg] = _either([_UNKNOWN, *args[len(positional) :], *named.values()])
        self._active.append(node)
        self._returns.append([])
        self._block(
            node.body if isinstance(node.body, list) else [ast.copy_location(ast.Return(node.body), node)], scope
        )
        self._active.pop()
        return self._returns.pop()

    def as_tensor(self, value: _Value) -> None:
        if value.kind is _Kind.COMPUTED:
            self.note(_NO_TORCH, value.node, "computes on tensors")

    def _block(self, body: Sequence[ast.stmt], scope: _Scope) -> None:
        for statement in body:
            self._statement(statement, scope)

    def _statement(self, node: Any, scope: _Scope) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    self._import(node, alias, scope)
            case ast.FunctionDef():
                decorators = [self._value(getattr(each, "func", each), scope).name for each in node.decorator_list]
                is_builder = any(name in ("tilelang.jit", "tilelang.autotune") for name in decorators)
                is_device_code = any(name.startswith("tilelang.language") for name in decorators)
                scope[node.name] = (
                    _Value(_Kind.BUILDER)
                    if is_builder
                    else _PLAIN
                    if is_device_code
                    else _Value(_Kind.FUNCTION, "", node, scope)
                )
            case ast.ClassDef():
                scope[node.name] = _UNKNOWN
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

    def _import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, scope: _Scope) -> None:
        if isinstance(node, ast.Import):
            root = alias.name if alias.asname else alias.name.partition(".")[0]
            scope[alias.asname or root] = _Value(_Kind.NAME, root)
        elif (module := node.module or "").startswith(_KERNELS):
            self.imports_builder = True
            source = self._module_source(module.removeprefix(_KERNELS)) if module not in self._active else None
            self._active.append(module)
            found = self.module(ast.parse(source)).get(alias.name, _UNKNOWN) if source else _Value(_Kind.BUILDER)
            self._active.pop()
            scope[alias.asname or alias.name] = found
        else:
            scope[alias.asname or alias.name] = _Value(_Kind.NAME, f"{module}.{alias.name}")

    def _branches(self, node: ast.If | ast.While | ast.For, scope: _Scope) -> None:
        taken, other = dict(scope), dict(scope)
        if isinstance(node, ast.For):
            self._assign(node.target, _element(self._value(node.iter, scope)), taken)
            self._judge_loop(node)
        else:
            self._value(node.test, scope)
        is_dead = isinstance(node, ast.If) and isinstance(node.test, ast.Constant) and not node.test.value
        for _ in range(
            0 if is_dead else 1 if isinstance(node, ast.If) else 2
        ):  # a second trip sees what the first left
            self._block(node.body, taken)
        self._block(node.orelse, other)
        leaves = isinstance(node.body[-1], ast.Return | ast.Raise)
        for name in other.keys() | (set() if leaves else taken.keys()):
            scope[name] = _either(each[name] for each in ([other] if leaves else [taken, other]) if name in each)

    def _judge_loop(self, loop: ast.For) -> None:
        counters = {part.id for part in ast.walk(loop.target) if isinstance(part, ast.Name)}
        inside = [part for statement in loop.body for part in ast.walk(statement)]
        subscripts = (name for part in inside if isinstance(part, ast.Subscript) for name in ast.walk(part.slice))
        indexes = any(isinstance(name, ast.Name) and name.id in counters for name in subscripts)
        operators = sum(isinstance(part, ast.BinOp | ast.AugAssign) for part in inside)
        if indexes and operators > _MOST_LOOP_OPERATORS and ast.unparse(loop.iter).startswith("range("):
            self.note(_NO_LOOPS, loop, "computes element by element")

    def _assign(self, target: ast.expr, value: _Value, scope: _Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List | ast.Starred):
            for part in [target.value] if isinstance(target, ast.Starred) else target.elts:
                self._assign(part, _element(value), scope)
        elif isinstance(target, ast.Attribute) and self._value(target.value, scope).kind is _Kind.SELF:
            self.attributes[target.attr] = value
        elif isinstance(target, ast.Subscript | ast.Attribute):
            whole = self._value(target.value, scope)
            if whole.kind is _Kind.TENSOR and not whole.is_list:
                self.as_tensor(value)
                if whole.is_result:
                    self.note(_NO_TORCH, target, "overwrites the kernel's result")
            self._assign(target.value, dataclasses.replace(_either([whole, value]), is_list=whole.is_list), scope)

    def _arithmetic(self, node: ast.AST, operands: Sequence[ast.expr], scope: _Scope) -> _Value:
        values = [self._value(operand, scope) for operand in operands]
        worst = _either(values)
        if any(value.is_list for value in values):
            return dataclasses.replace(worst, is_list=True)
        if worst.kind is _Kind.TENSOR or isinstance(getattr(node, "op", None), ast.MatMult):
            self.note(_NO_TORCH, node, "computes on tensors")
            return worst
        return _Value(_Kind.COMPUTED, node=node) if worst.kind in (_Kind.UNKNOWN, _Kind.COMPUTED) else _PLAIN

    def _value(self, node: Any, scope: _Scope) -> _Value:
        match node:
            case None | ast.Constant():
                return _PLAIN
            case ast.Name():
                return scope.get(node.id) or (
                    _Value(_Kind.NAME, f"builtins.{node.id}") if hasattr(builtins, node.id) else _UNKNOWN
                )
            case ast.Attribute():
                return self._attribute(self._value(node.value, scope), node.attr)
            case ast.Call():
                return self._call(node, scope)
            case ast.Lambda():
                return _Value(_Kind.FUNCTION, "", node, scope)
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
                if index.kind is _Kind.TENSOR or (index.kind is _Kind.COMPUTED and isinstance(index.node, ast.Compare)):
                    self.note(_NO_TORCH, node, "picks elements by a tensor")
                return whole if isinstance(node.slice, ast.Slice) else _element(whole)
            case ast.IfExp():
                self._value(node.test, scope)
                return _either([self._value(node.body, scope), self._value(node.orelse, scope)])
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                scope = dict(scope)
                for loop in node.generators:
                    self._assign(loop.target, _element(self._value(loop.iter, scope)), scope)
                    for test in loop.ifs:
                        self._value(test, scope)
        parts = _either(self._value(part, scope) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        if isinstance(node, ast.Compare | ast.UnaryOp | ast.JoinedStr | ast.Slice):
            return _PLAIN
        return parts if isinstance(node, ast.BoolOp | ast.Starred) else dataclasses.replace(parts, is_list=True)

    def _attribute(self, owner: _Value, name: str) -> _Value:
        if owner.kind is _Kind.NAME:
            return _Value(_Kind.NAME, f"{owner.name}.{name}")
        if owner.kind is _Kind.SELF:
            return self.attributes.get(name, _UNKNOWN)
        self.as_tensor(owner)
        return _PLAIN if name in _QUERIES else owner

    def _call(self, node: ast.Call, scope: _Scope) -> _Value:
        args = [self._value(arg, scope) for arg in node.args]
        named = {keyword.arg or "": self._value(keyword.value, scope) for keyword in node.keywords}
        given = _either([*args, *named.values()])
        owner = self._value(node.func.value, scope) if isinstance(node.func, ast.Attribute) else None
        if owner and isinstance(node.func, ast.Attribute):
            if owner.kind not in (_Kind.NAME, _Kind.SELF):
                return self._method(node, node.func, owner, given, scope)
            function = self._attribute(owner, node.func.attr)
        else:
            function = self._value(node.func, scope)
        if function.kind is _Kind.BUILDER or function.name == "tilelang.compile":
            return _Value(_Kind.KERNEL)
        if function.kind is _Kind.KERNEL:
            return self._launch(node, args, scope)
        if function.kind is _Kind.FUNCTION:
            is_bound = owner is not None and function.name != "static"
            return _either(value for _, value in self.run(function, [_Value(_Kind.SELF)] * is_bound + args, named))
        if function.kind is _Kind.NAME:
            return self._library_call(node, function.name, args, given)
        self.note(_NO_TORCH, node, "calls a layer, or something else that is no kernel")
        return _Value(_Kind.TENSOR, is_result=given.is_result)

    def _launch(self, node: ast.Call, args: Sequence[_Value], scope: _Scope) -> _Value:
        self.calls_kernel = True
        for arg, value in zip(node.args, args, strict=True):
            self.as_tensor(value)
            for name in (part.id for part in ast.walk(arg) if isinstance(part, ast.Name)):
                if value.is_fresh and scope.get(name, _PLAIN).is_fresh:  # an output that the wrapper has allocated
                    scope[name] = dataclasses.replace(scope[name], is_result=True)
        return _Value(_Kind.TENSOR, is_result=True)

    def _method(self, node: ast.Call, method: ast.Attribute, owner: _Value, given: _Value, scope: _Scope) -> _Value:
        if owner.kind in (_Kind.PLAIN, _Kind.KERNEL) or owner.is_list or method.attr in _CONTAINER_METHODS:
            if method.attr in ("append", "extend", "insert", "setdefault"):
                self._assign(method.value, dataclasses.replace(_either([owner, given]), is_list=True), scope)
            return _element(_either([owner, given]))
        self.as_tensor(owner)
        return self._tensor_operation(node, method.attr, owner)

    def _tensor_operation(self, node: ast.Call, name: str, source: _Value) -> _Value:
        if name in _QUERIES:
            return _PLAIN
        if name in _CREATORS:
            return _Value(_Kind.TENSOR, is_fresh=True)
        if name not in _REARRANGERS:
            self.note(_NO_TORCH, node, "computes in PyTorch")
        return _Value(_Kind.TENSOR, is_result=source.is_result and name != "zero_", is_fresh=source.is_fresh)

    def _library_call(self, node: ast.Call, path: str, args: Sequence[_Value], given: _Value) -> _Value:
        module, _, name = path.rpartition(".")
        if module == "builtins":
            if name in _INDIRECT_BUILTINS:
                self.note(_NO_TORCH, node, "hides what it calls")
            if name in _COMPUTING_BUILTINS and given.kind is _Kind.TENSOR:
                self.note(_NO_TORCH, node, "computes on tensors")
            if name in _COMPUTING_BUILTINS and given.kind is _Kind.UNKNOWN:
                return _Value(_Kind.COMPUTED, node=node)
            return _PLAIN if name in _TO_PLAIN else _UNKNOWN if name == "super" else given
        if any(module == plain or module.startswith(f"{plain}.") for plain in _PLAIN_MODULES):
            if module == "math" and given.kind is _Kind.TENSOR:
                self.note(_NO_TORCH, node, "computes on tensors")
            return _PLAIN
        if (
            module == "torch"
            and name not in _QUERIES
            and name not in ("full", "arange", "linspace", "empty", "zeros", "ones")
        ):
            self.as_tensor(args[0] if args else _PLAIN)
        return self._tensor_operation(node, name if module == "torch" else "", args[0] if args else given)


def _declared(parameter: ast.arg, default: ast.expr | None) -> _Value:
    annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
    if "Tensor" in annotation:
        return _Value(_Kind.TENSOR, is_list=annotation.lower().startswith(("list", "tuple", "sequence")))
    has_plain_default = isinstance(default, ast.Constant) and default.value is not None
    return _PLAIN if has_plain_default or annotation in ("int", "float", "bool", "str") else _UNKNOWN


def _judge(reader: _Reader, entry: _Value, args: Sequence[_Value]) -> Report:
    returns = reader.run(entry, args, {})
    for node, value in returns:
        reader.as_tensor(value)
        if (
            reader.calls_kernel
            and not value.is_result
            and not (value.is_fresh and any(v.is_result for _, v in returns))
        ):
            reader.note(_CALLED, node, "does not return a kernel's result")
    if not reader.calls_kernel or not returns:
        reader.note(
            _CALLED, entry.node, "returns nothing" if reader.calls_kernel else "does not build a kernel and call it"
        )
    return reader.report


def _checked(
    source: str, module_source: Callable[[str], str | None], judge: Callable[[_Reader, ast.Module], None]
) -> Report:
    reader = _Reader(module_source)
    try:
        judge(reader, ast.parse(source))
    except SyntaxError as error:
        reader.report = Report()
        reader.report.findings[_IMPORTED].append(f"line {error.lineno}: {error.msg}")
    return reader.report


def check_wrapper(source: str, module_source: Callable[[str], str | None] = lambda _: None) -> Report:
    """Of `ModelNew.forward`, or else `Model.forward`."""

    def judge(reader: _Reader, tree: ast.Module) -> None:
        scope = reader.module(tree)
        classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
        model = classes.get("ModelNew") or classes.get("Model")
        for method in (node for node in (model.body if model else []) if isinstance(node, ast.FunctionDef)):
            is_static = any(ast.unparse(each) == "staticmethod" for each in method.decorator_list)
            reader.attributes[method.name] = _Value(_Kind.FUNCTION, "static" * is_static, method, scope)
        if constructor := reader.attributes.get("__init__"):
            reader.unjudged(lambda: reader.run(constructor, [_Value(_Kind.SELF)], {}))
            # What it stores may be a weight or a number, however it was computed.
            reader.attributes = {
                name: _UNKNOWN if value.kind in (_Kind.COMPUTED, _Kind.TENSOR) else value
                for name, value in reader.attributes.items()
            }
        if "forward" in reader.attributes and reader.attributes["forward"].kind is _Kind.FUNCTION:
            _judge(reader, reader.attributes["forward"], [_Value(_Kind.SELF)])
        else:
            reader.report.findings[_CALLED].append("there is no class `ModelNew` with a `forward`")
        if not reader.imports_builder:
            reader.report.findings[_IMPORTED].append("nothing is imported from design.tile_level")

    return _checked(source, module_source, judge)


def host_fault(source: str, function: str) -> str:
    """What is wrong with a host function whose kernel's builder is in the same source; empty if nothing is."""

    def judge(reader: _Reader, tree: ast.Module) -> None:
        entry = reader.module(tree).get(function, _PLAIN)
        if entry.kind is _Kind.FUNCTION:
            _judge(reader, entry, [])
        else:
            reader.report.findings[_CALLED].append(f"there is no plain function `{function}`")

    report = _checked(source, lambda _: None, judge)
    return report.findings[_IMPORTED][0] if report.failed == _IMPORTED else report.fault
