"""Hands the values of a trace to the planner, as its graph."""

import math
from typing import Any

import torch

from jumar._core import PlanGraph, PlanIndex, Primitive
from jumar._design.errors import UnsupportedError
from jumar._design.symbols import Symbols, hint, literal
from jumar._design.values import Index, Value
from jumar._runtime.dtypes import dtype_name

FLOATS = (torch.float16, torch.bfloat16, torch.float32)
_DTYPES = (*FLOATS, torch.bool, torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64)
_INFINITIES = {math.inf: 'T.infinity("float32")', -math.inf: '-T.infinity("float32")'}


class GraphWriter:
    """`open_dtype` stands for the dtype that the kernel's builder takes."""

    def __init__(self, symbols: Symbols, open_dtype: torch.dtype | None) -> None:
        self.graph = PlanGraph()
        self.sizes: list[str] = []  # Python for each, by its number in the graph
        self.sorts = False
        self._symbols, self._open_dtype = symbols, open_dtype
        self._nodes: dict[Value, int] = {}
        self._parameters: dict[Any, PlanIndex] = {}

    def node(self, root: Value) -> int:
        pending = [root]
        while pending:
            if missing := [arg for arg in pending[-1].args if arg not in self._nodes]:
                pending += reversed(missing)
            elif (value := pending.pop()) not in self._nodes:
                self._nodes[value] = self._add(value)
        return self._nodes[root]

    def _add(self, value: Value) -> int:
        if value.dtype not in _DTYPES or value.is_empty:
            raise UnsupportedError("an empty tensor" if value.is_empty else dtype_name(value.dtype))
        self.sorts |= value.primitive is Primitive.SORT
        shape = [self._size(self._symbols.resolved(size)) for size in value.shape]
        name, index = value.name, [self._index(part, shape) for part in value.index]
        if value.primitive is Primitive.CONSTANT:
            name, index = self._constant(value)
        dtype = "" if value.dtype == self._open_dtype else dtype_name(value.dtype)
        args = [self._nodes[arg] for arg in value.args]
        return self.graph.add(value.primitive, shape, dtype, name, args, index, list(value.axes))

    def _constant(self, value: Value) -> tuple[str, list[PlanIndex]]:
        number = value.number
        if isinstance(number, torch.SymInt | torch.SymFloat) and not self._symbols.resolved(number).is_number:
            expression = self._symbols.resolved(number)
            is_size = isinstance(number, torch.SymInt)
            return "", [self._size(expression) if is_size else self._parameter(expression, "scale")]
        number = hint(number)
        if value.dtype is torch.bool:
            return str(bool(number)), []
        if not value.dtype.is_floating_point:
            if abs(number) >= 2**31:
                raise UnsupportedError(str(number), "integer constants must fit in 32 bits")
            return str(int(number)), []
        return _INFINITIES.get(number, literal(float(number))), []

    def _index(self, index: Index, shape: list[PlanIndex]) -> PlanIndex:
        first = index.operands[0]
        if index.kind == "size":
            return self._size(self._symbols.resolved(first))
        if index.kind in ("axis", "value"):
            return PlanIndex.axis(first, shape[first]) if index.kind == "axis" else PlanIndex.value(first)
        result: PlanIndex = getattr(PlanIndex, index.kind)(*(self._index(part, shape) for part in index.operands))
        return result

    def _size(self, expression: Any) -> PlanIndex:
        if expression.is_Integer:
            return PlanIndex(int(expression))
        if not (expression.is_Add or expression.is_Mul or expression.is_Pow):
            return self._parameter(expression, "")
        result, *rest = map(
            self._size, [expression.base] * int(expression.exp) if expression.is_Pow else expression.args
        )
        for part in rest:
            result = result.add(part) if expression.is_Add else result.mul(part)
        return result

    def _parameter(self, expression: Any, name: str) -> PlanIndex:
        if expression not in self._parameters:
            origin = self._symbols.origins.get(expression)
            example = expression.xreplace(
                {symbol: self._symbols.origins[symbol].hint for symbol in expression.free_symbols}
            )
            least = int(bool(origin and origin.is_extent))
            example = max(min(int(example), 2**31), 0) if math.isfinite(example) else 0
            self._parameters[expression] = PlanIndex.size(
                len(self.sizes), origin.name if origin else name, example, least
            )
            self.sizes.append(self._symbols.python(expression))
        return self._parameters[expression]
