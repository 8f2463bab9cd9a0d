"""What `@T.prim_func` and `@T.macro` make of a function."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from jumar import _core
from jumar._frontend.errors import bad_argument, caller, fail, fail_at_caller, locate, unsupported
from jumar._frontend.source import Definition

from .buffers import Buffer
from .config import configure, unknown_keys
from .context import ACTIVE, Build, Operation, current
from .declarations import TensorType
from .evaluator import Evaluator
from .names import SHARED, Section
from .values import Expr, dtype_named, kind_of, nodes

__tracebackhide__ = True

_functions = Section(SHARED, "Functions")
_MAX_LABELS = 4


class PrimFunc:
    """A kernel's source, to be read once its target is known."""

    def __init__(self, function: object) -> None:
        self._definition = Definition(function)
        self.name = self.__name__ = self._definition.function.__name__
        self._annotations = self._definition.function.__annotations__  # now: from Python 3.14 they are lazy
        source = self._definition.source
        self.loc = source.loc(source.tree)
        self.warnings: list[_core.Diagnostic] = []

    def __repr__(self) -> str:
        return self.script()

    def script(self) -> str:
        return ast.unparse(self._definition.source.tree)

    def __call__(self, *args: object, **kwargs: object) -> None:
        fail_at_caller(
            "unsupported-python",
            f"`{self.name}` is a @T.prim_func, which cannot be called as it is",
            "compile it with `tilelang.compile` or `@tilelang.jit`; to inline it in a kernel, make it a @T.macro",
            TypeError,
        )

    def build(
        self,
        *,
        target: str | None = None,
        pass_configs: Mapping[Any, Any] | None = None,
        out_idx: Sequence[int] = (),
        workspace_idx: Sequence[int] = (),
    ) -> _core.Kernel:
        """The kernel in tile IR. Also fills `warnings`."""
        token = ACTIVE.set(None)
        try:
            config = configure(target, pass_configs or {})
            build = Build(_core.Builder(self.name, self.loc, config.dialect), config, self.loc)
            ACTIVE.set(build)
            for switch in config.switches:
                build.builder.enable(switch)
            if unknown := unknown_keys(pass_configs or {}):
                message = f"`pass_configs` has {', '.join(map(repr, unknown))}, which Jumar does not know and ignores"
                build.warn("unknown-api", message, "take the keys from `tilelang.PassConfigKey`")
            self._evaluate(build, self._roles(out_idx, workspace_idx))
            self.warnings = list(build.warnings.values())
            return build.builder.finish()
        except Exception as error:
            raise locate(error, self.loc) from None
        finally:
            ACTIVE.reset(token)

    def _parameters(self) -> list[ast.arg]:
        arguments = self._definition.source.tree.args
        if arguments.vararg or arguments.kwarg or arguments.kwonlyargs:
            unsupported("a kernel takes only positional parameters", "name each tensor and scalar, with its type")
        return arguments.posonlyargs + arguments.args

    def _roles(self, out_idx: Sequence[int], workspace_idx: Sequence[int]) -> list[str]:
        count = len(self._parameters())
        roles = ["input"] * count
        for option, role, indices in (("out_idx", "output", out_idx), ("workspace_idx", "workspace", workspace_idx)):
            for index in indices:
                if not isinstance(index, int) or not -count <= index < count:
                    bad_argument(
                        f"`{option}` has {index!r}, and `{self.name}` has {count} parameters",
                        f"count them from 0 to {count - 1}, or back from -1",
                    )
                if roles[index] not in ("input", role):
                    bad_argument(f"parameter {index} is in both `out_idx` and `workspace_idx`", "keep it in one")
                roles[index] = role
        return roles

    def _evaluate(self, build: Build, roles: Sequence[str]) -> None:
        source = self._definition.source
        names = self._definition.names()
        annotations = Evaluator(source, {**names, **self._definition.around})
        for parameter, role in zip(self._parameters(), roles, strict=True):
            build.move_to(source.loc(parameter))
            try:
                names[parameter.arg] = _declare(parameter.arg, self._type_of(parameter, annotations), role)
            except Exception as error:
                raise locate(error, source.loc(parameter)) from None
            annotations.names.setdefault(parameter.arg, names[parameter.arg])
        Evaluator(source, names).run()
        if not build.launched:
            fail(
                "invalid-kernel",
                f"`{self.name}` has no `T.Kernel`",
                "put its body under `with T.Kernel(blocks, is_npu=True) as (cid, vid):`",
            )
        for operation in build.unused:
            build.move_to(operation.loc)
            build.warn(
                "unsupported-python",
                f"this `T.{operation.name}` never reaches a statement of the kernel, so it does nothing",
                "return it from the plain function that makes it, or decorate that function with @T.macro",
            )

    def _type_of(self, parameter: ast.arg, evaluator: Evaluator) -> object:
        if parameter.annotation is None:
            return None
        annotation = self._annotations.get(parameter.arg)
        if type(annotation) is not str:
            return annotation
        if isinstance(parameter.annotation, ast.Constant):
            text = str(parameter.annotation.value)
            return text if _core.canonical_dtype(text) else eval(text, evaluator.names)
        return evaluator.value(parameter.annotation)


def _declare(name: str, annotation: object, role: str) -> Buffer | Expr:
    builder = current().builder
    if isinstance(annotation, TensorType):
        shape = annotation.shape
        return Buffer(
            builder.add_tensor(name, annotation.dtype, nodes(shape), role), name, annotation.dtype, shape, "GM"
        )
    if annotation in (int, float, bool):
        annotation = getattr(annotation, "__name__", None)
    if not isinstance(annotation, str | Expr):
        bad_argument(
            f"the parameter `{name}` has " + ("no type" if annotation is None else f"the type {kind_of(annotation)}"),
            "annotate it with `T.Tensor(shape, dtype)`, or with a scalar type such as `T.int32`",
            TypeError,
        )
    if role != "input":
        bad_argument(
            f"`{name}` is a scalar, so it cannot be the kernel's {role}", "check `out_idx` and `workspace_idx`"
        )
    return Expr(builder.add_scalar(name, annotation.dtype if isinstance(annotation, Expr) else dtype_named(annotation)))


class Macro:
    def __init__(self, function: object) -> None:
        self._definition = Definition(function)
        functools.update_wrapper(self, self._definition.function)

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        loc = caller()
        function = self._definition.function
        signature = inspect.signature(function)
        try:
            build = current()
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError as error:
                usage = f"{function.__name__}({', '.join(signature.parameters)})"
                bad_argument(f"the macro `{function.__name__}`: {error}", f"call it as `{usage}`", TypeError)
        except Exception as error:
            raise locate(error, loc) from None
        bound.apply_defaults()
        outer = build.loc
        try:
            result = Evaluator(self._definition.source, {**self._definition.names(), **bound.arguments}).run()
        except _core.DiagnosticError as error:
            diagnostic = error.args[0]
            if 0 < len(diagnostic.labels) < _MAX_LABELS:
                diagnostic.labels = [*diagnostic.labels, _core.Label(loc, f"`{function.__name__}` is inlined here")]
            raise
        if isinstance(result, Operation):
            result.emit()
            result = None
        build.move_to(outer)
        return result


@_functions.function("prim_func", as_is=True)
def prim_func(func: object = None, private: bool = False, check_well_formed: bool = False) -> Any:
    """Decorates a kernel."""
    return PrimFunc if func is None else PrimFunc(func)


@_functions.function("macro", as_is=True)
def macro(func: object = None, *, hygienic: bool = True) -> Any:
    """Decorates a piece of a kernel, which is inlined where it is called."""
    if not hygienic:
        fail("not-implemented", "a macro sees only the names around its own definition", "pass the others as arguments")
    return Macro if func is None else Macro(func)
