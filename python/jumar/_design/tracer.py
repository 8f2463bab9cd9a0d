"""Runs a model on tensors that have no elements, and so records what it computes."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from jumar._design import values
from jumar._design.errors import UnsupportedError
from jumar._design.rules import FUNCTIONS, OPERATORS, VIEWS, layout
from jumar._design.values import Value
from jumar._torch.placement import names_npu

_RESHAPES = ("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "view_as", "alias", "detach")
_DTYPE_QUERIES = ("half", "bfloat16", "float", "double", "type", "element_size")
_DATA_QUERIES = ("item", "_local_scalar_dense", "is_nonzero", "equal", "allclose", "tolist", "numpy")


@dataclass
class _View:
    """How a tensor comes from the one whose memory it shares."""

    base: "Traced"
    seen: Value  # what the base held then
    operation: str
    settings: tuple[Any, ...]
    again: Callable[[Value], Value]

    def with_part(self, part: Value) -> Value:
        base = self.base.value
        if self.operation in _RESHAPES:
            return values.reshape(part, base.shape)
        if self.operation in ("t", "transpose"):
            return self.again(part)
        if self.operation not in ("slice", "select"):
            raise UnsupportedError(self.operation, "the model writes to its result in place")
        return (layout.slice_scatter if self.operation == "slice" else layout.select_scatter)(
            base, part, *self.settings
        )


class Traced(torch.Tensor):
    _value: Value
    _view: _View | None

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, value: Value, view: _View | None = None) -> "Traced":
        strides = [values.count(value.shape[axis + 1 :]) for axis in range(value.rank)]
        tensor: Traced = torch.Tensor._make_wrapper_subclass(
            cls, value.shape, strides, 0, dtype=value.dtype, device=torch.device("cpu")
        )
        tensor._value, tensor._view = value, view
        return tensor

    def __init__(self, value: Value, view: _View | None = None) -> None:
        pass

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        raise UnsupportedError(str(func), "a tensor of one call is used in another")

    @property
    def value(self) -> Value:
        if self._view and (base := self._view.base.value) is not self._view.seen:
            self._value, self._view.seen = self._view.again(base), base
        return self._value

    def assign(self, value: Value) -> None:
        if self._view:
            self._view.base.assign(self._view.with_part(value))
        else:
            self._value = value


class Tracer:
    """`lift` gives the value of a real tensor that the model uses."""

    def __init__(self, lift: Callable[[torch.Tensor], Value]) -> None:
        self._lift = lift
        self.has_seen_dtypes = False  # if not, the trace holds for every float dtype

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        with _Functions(self), _Operators(self):
            yield

    def unwrap(self, tree: Any) -> Any:
        def value_of(leaf: Any) -> Any:
            return (
                leaf.value if isinstance(leaf, Traced) else self._lift(leaf) if isinstance(leaf, torch.Tensor) else leaf
            )

        return tree_map(value_of, tree)

    def call(self, rule: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        result = rule(*self.unwrap(args), **self.unwrap(kwargs))
        return tree_map(lambda leaf: Traced(leaf) if isinstance(leaf, Value) else leaf, result)


def _on_host(func: Any, args: Any, kwargs: Any) -> Any:
    """Past the `npu` device's own mode, which would widen 16-bit products."""
    args, kwargs = tree_map(
        lambda leaf: "cpu" if isinstance(leaf, str | torch.device) and names_npu(leaf) else leaf, (args, kwargs)
    )
    with torch._C.DisableTorchFunction():
        return func(*args, **kwargs)


class _Functions(TorchFunctionMode):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        is_attribute = name == "__get__"
        name = getattr(func.__self__, "__name__", "") if is_attribute else name
        if name in ("dtype", *_DTYPE_QUERIES) or any(isinstance(arg, torch.dtype) for arg in (*args, *kwargs.values())):
            self._tracer.has_seen_dtypes = True
        if is_attribute or not any(
            isinstance(leaf, Traced | torch.SymInt | torch.SymFloat) for leaf in tree_leaves((args, kwargs))
        ):
            return _on_host(func, args, kwargs)
        if name in _DATA_QUERIES:
            raise UnsupportedError(name, "the model reads a tensor's elements in Python")
        if name in ("contiguous", "npu", "cpu"):
            return Traced(args[0].value)
        if name == "is_contiguous":
            return True
        if name in ("tensor", "as_tensor") and isinstance(args[0], torch.SymInt | torch.SymFloat):
            return self._tracer.call(OPERATORS["full"], ((), args[0]), {"dtype": kwargs.get("dtype")})
        # `torch.batch_norm` has its parameters in another order than the function of that name in `functional`.
        if name in FUNCTIONS and func is getattr(torch.nn.functional, name):
            return self._tracer.call(FUNCTIONS[name], args, kwargs)
        return _on_host(func, args, kwargs)


def _decomposed(func: Any, args: Any, kwargs: Any) -> Any:
    try:
        result = decomposition_table[func](*args, **kwargs) if func in decomposition_table else NotImplemented
        return func.decompose(*args, **kwargs) if result is NotImplemented else result
    except UnsupportedError as error:
        if not error.operation.startswith("prims."):
            raise
        return NotImplemented  # the user knows it by this name, and not by that of its part


class _Operators(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self, tracer: Tracer) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._tracer = tracer

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name, overload = kwargs or {}, func.overloadpacket.__name__, func._overloadname
        if name in _DATA_QUERIES:
            raise UnsupportedError(name, "the model reads a tensor's elements in Python")
        if func._schema.is_mutable:
            return self._mutate(func, args, kwargs)
        key = f"{name}.{overload}" if f"{name}.{overload}" in OPERATORS else name
        result = NotImplemented
        if key in OPERATORS and func.namespace in ("aten", "prims"):
            result = self._tracer.call(OPERATORS[key], args, kwargs)
            if key in VIEWS and isinstance(args[0], Traced):
                self._link(result, name, OPERATORS[key], args, kwargs)
        if result is NotImplemented:
            with self:
                result = _decomposed(func, args, kwargs)
        if result is NotImplemented:
            raise UnsupportedError(f"{func.namespace}.{name}")
        return result

    def _link(self, result: Any, name: str, rule: Callable[..., Any], args: Any, kwargs: Any) -> None:
        settings, named = self._tracer.unwrap((tuple(args[1:]), kwargs))
        for k, view in enumerate(tree_leaves(result)):

            def again(base: Value, k: int = k) -> Any:
                return tree_leaves(rule(base, *settings, **named))[k]

            view._view = _View(args[0], args[0].value, name, settings, again)

    def _mutate(self, func: Any, args: Any, kwargs: Any) -> Any:
        """An operation in place, or with `out`, is the plain one and an assignment."""
        name, kwargs = func.overloadpacket.__name__, dict(kwargs)
        target = kwargs.pop("out") if "out" in kwargs else args[0] if name.endswith("_") else None
        plain = getattr(
            torch.ops.aten, name.replace("__i", "__") if name.startswith("__") else name.removesuffix("_"), None
        )
        if plain is None or not isinstance(target, Traced) or torch.Tag.inplace_view in func.tags:
            if name == "detach_":
                return target
            raise UnsupportedError(f"{func.namespace}.{name}")
        with self:
            result = getattr(plain, func._overloadname, plain) if name.endswith("_") else plain
            value = result(*args, **kwargs).value
        target.assign(values.expand(value.to(target.dtype), target.value.shape))
        return target
