"""One trace of a model: its graph for the planner, and the calls that the graph holds for."""

import functools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from jumar import _core
from jumar._core import Primitive
from jumar._design import values
from jumar._design.attributes import watching_attributes
from jumar._design.errors import UnsupportedError
from jumar._design.graph import FLOATS, GraphWriter
from jumar._design.symbols import Kind, Symbols, literal
from jumar._design.tracer import Traced, Tracer
from jumar._design.values import SYMBOLS, Value

_MOST_LITERALS = 4096

# An expression and the texts of the values that it may have. With none, it must be true.
Conditions = dict[str, frozenset[str]]
Sizes = Literal["open", "open but 1", "fixed"]


@dataclass
class Output:
    shape: list[str]
    dtype: torch.dtype
    number: int | None  # among the kernel's; None if it is empty


@dataclass
class Capture:
    """All text is Python in terms of the function's parameters, and `self`."""

    conditions: Conditions = field(default_factory=dict)
    graph: _core.PlanGraph = field(default_factory=_core.PlanGraph)
    sizes: list[str] = field(default_factory=list)  # by their numbers in the graph
    inputs: dict[str, str] = field(default_factory=dict)  # by their names in the graph
    dtype_of: str = ""  # the tensor whose dtype the builder takes
    result: Any = None  # as the function returns it, with an Output for each tensor and text for the rest
    has_empty_input: bool = False
    minds_ones: bool = False  # sizes of 1 may get a quicker kernel of their own
    has_fixed_ones: bool = False
    sorts: bool = False


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text.removeprefix("self.")).strip("_")


class _Recorder:
    def __init__(self, own_dtype: torch.dtype | None, as_dtype: torch.dtype | None, sizes: Sizes) -> None:
        self.capture, self.symbols, self.tracer = Capture(), Symbols(sizes == "open but 1"), Tracer(self._lifted)
        self._own_dtype, self._as_dtype, self._is_open = own_dtype, as_dtype, sizes != "fixed"

    def _require(self, expression: str, *texts: str) -> None:
        self.capture.conditions[expression] = frozenset(texts)

    def stand_in(self, value: Any, text: str, kind: Kind) -> Any:
        """What the model gets for `value`, which `text` gives in a real call."""
        if isinstance(value, torch.Tensor):
            return Traced(self._input(value, text, kind))
        if isinstance(value, list | tuple):
            self._require(f"isinstance({text}, (list, tuple))")
            self._require(f"len({text})", str(len(value)))
            items = [self.stand_in(item, f"{text}[{k}]", kind) for k, item in enumerate(value)]
            return items if isinstance(value, list) else tuple(items)
        if isinstance(value, bool):
            self._require(f"bool({text})", str(value))
        elif isinstance(value, int | float):
            self._require(f"isinstance({text}, {'int' if isinstance(value, int) else '(int, float)'})")
            if self._is_open and math.isfinite(value):
                return self.symbols.new(value, text, _identifier(text), kind)
            if math.isnan(value):
                self._require(f"{text} != {text}")
            else:
                self._require(text, literal(value))
        elif value is None:
            self._require(f"{text} is None")
        elif isinstance(value, str | torch.dtype):
            self.tracer.has_seen_dtypes |= isinstance(value, torch.dtype)
            self._require(text, repr(value))
        elif kind == "argument":
            raise UnsupportedError(text, f"it is a {type(value).__name__}, not a tensor, a number, a string or a list")
        return value

    def _input(self, tensor: torch.Tensor, text: str, kind: Kind) -> Value:
        self._require(f"isinstance({text}, torch.Tensor)")
        self._require(f"{text}.dim()", str(tensor.dim()))
        dtype = self._as_dtype if tensor.dtype == self._own_dtype and self._as_dtype else tensor.dtype
        if tensor.dtype != self._own_dtype:
            self.tracer.has_seen_dtypes |= dtype.is_floating_point  # the two promote each other
            self._require(f"{text}.dtype", str(dtype))
        elif self.capture.dtype_of:
            self._require(f"{text}.dtype == {self.capture.dtype_of}.dtype")
        else:
            self.capture.dtype_of = text
            self._require(f"{text}.dtype", str(dtype))
        shape = []
        for axis, size in enumerate(tensor.shape):
            self.capture.has_empty_input |= size == 0
            if self._is_open and size:
                size = self.symbols.new(size, f"{text}.shape[{axis}]", "", "extent")
            else:
                self._require(f"{text}.shape[{axis}]", str(size))
            shape.append(size)
        return self._named_input(shape, dtype, _identifier(text), text)

    def _named_input(self, shape: Any, dtype: torch.dtype, name: str, text: str) -> Value:
        name = name if name.isidentifier() else f"layer_{name}"
        while name in self.capture.inputs:
            name += "_"
        self.capture.inputs[name] = text
        return Value(Primitive.INPUT, shape, dtype, name)

    def _lifted(self, tensor: torch.Tensor) -> Value:
        """A tensor that the model makes from numbers, or finds outside its arguments and attributes."""
        if tensor.numel() > _MOST_LITERALS:
            raise UnsupportedError("a constant tensor", "pass one this large as an argument, or make it a buffer")
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            numbers = tensor.flatten().tolist()
        if len(numbers) == 1:
            return values.full(tensor.shape, numbers[0], tensor.dtype)
        text = f"torch.tensor([{', '.join(map(literal, numbers))}], dtype={tensor.dtype}, device={{device}})"
        return self._named_input(tensor.shape, tensor.dtype, "constant", text)

    def finish(self, result: Any) -> Capture:
        outputs: list[Value] = []
        self.capture.result = self._described(result, outputs)
        writer = GraphWriter(self.symbols, self._as_dtype if self.capture.dtype_of else None)
        writer.graph.outputs = [writer.node(value) for value in outputs]
        self.capture.graph, self.capture.sizes, self.capture.sorts = writer.graph, writer.sizes, writer.sorts
        for expression, constant in self.symbols.guards():
            self._require(expression, *filter(None, [constant]))
        if self.capture.dtype_of and not self.tracer.has_seen_dtypes and self._as_dtype is torch.float16:
            self._require(f"{self.capture.dtype_of}.dtype", *map(str, FLOATS))
        self.capture.minds_ones, self.capture.has_fixed_ones = self.symbols.minds_ones, self.symbols.has_fixed_ones
        return self.capture

    def _described(self, result: Any, outputs: list[Value]) -> Any:
        if isinstance(result, torch.Tensor):
            value = self.tracer.unwrap(result)
            outputs += [] if value.is_empty else [value]
            shape = [self.symbols.python(size) for size in value.shape]
            self.tracer.has_seen_dtypes |= value.is_empty
            return Output(shape, value.dtype, None if value.is_empty else len(outputs) - 1)
        if isinstance(result, Mapping):
            return {key: self._described(item, outputs) for key, item in result.items()}
        if isinstance(result, list | tuple):
            return (list if isinstance(result, list) else tuple)(self._described(item, outputs) for item in result)
        if isinstance(result, torch.SymInt | torch.SymFloat):
            return self.symbols.python(result)
        if result is not None and not isinstance(result, int | float | str):
            raise UnsupportedError(type(result).__name__, "the model returns one")
        return literal(result)


def capture(
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    call: Callable[[Mapping[str, Any]], Any],
    dtype: torch.dtype | None,
    as_dtype: torch.dtype | None,
    sizes: Sizes,
) -> Capture:
    """Traces `call`, which passes arguments to `function`, as if the tensors of `dtype` had `as_dtype`.

    With "fixed" sizes, the trace is for just these sizes and numbers.
    """
    recorder = _Recorder(dtype, as_dtype, sizes)
    token = SYMBOLS.set(recorder.symbols)
    try:
        with torch.inference_mode():
            stand_ins = {name: recorder.stand_in(value, name, "argument") for name, value in arguments.items()}
            with (
                recorder.tracer.tracing(),
                watching_attributes(function, functools.partial(recorder.stand_in, kind="setting")),
            ):
                result = call(stand_ins)
            return recorder.finish(result)
    finally:
        SYMBOLS.reset(token)
