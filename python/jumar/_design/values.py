"""The planner's primitives, as the rules use them: with PyTorch's broadcasting and promotion."""

import contextvars
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from jumar._core import Primitive
from jumar._design.symbols import Size, Symbols, hint, is_fixed_at

SYMBOLS: contextvars.ContextVar[Symbols] = contextvars.ContextVar("symbols")

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


class Index:
    """An integer expression of a node's axes. A leaf is an axis, an operand's element or a size."""

    def __init__(self, kind: str, *operands: Any) -> None:
        self.kind, self.operands = kind, operands

    @staticmethod
    def of(value: Any) -> "Index":
        if isinstance(value, Index):
            return value
        # The planner takes symbols to be at least 0.
        symbols = SYMBOLS.get()
        for symbol in value.node.expr.free_symbols if isinstance(value, torch.SymInt) else ():
            if not symbols.origins[symbol].is_extent:
                symbols.keep_natural(symbol)
        return Index("size", value)

    def __add__(self, other: Any) -> "Index":
        return Index("add", self, Index.of(other))

    def __mul__(self, other: Any) -> "Index":
        return Index("mul", self, Index.of(other))

    def __sub__(self, other: Any) -> "Index":
        return self + Index.of(other) * -1

    def __floordiv__(self, divisor: Size) -> "Index":
        return Index("div", self, Index.of(extent(divisor)))

    def __mod__(self, divisor: Size) -> "Index":
        return Index("mod", self, Index.of(extent(divisor)))

    def at_most(self, other: Any) -> "Index":
        return Index("min", self, Index.of(other))

    def at_least(self, other: Any) -> "Index":
        return Index("max", self, Index.of(other))

    def clamped(self, size: Size) -> "Index":
        return self.at_least(0).at_most(Index.of(size) - 1)


def _operator(name: str, swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    return lambda a, b: apply(name, b, a) if swapped else apply(name, a, b)


@dataclass(eq=False)
class Value:
    """A node of the graph. src/plan/graph.h says what the fields mean to each primitive."""

    primitive: Primitive
    shape: Sequence[Size]
    dtype: torch.dtype
    name: str = ""
    args: Sequence["Value"] = ()
    index: Sequence[Index] = ()
    axes: Sequence[int] = ()
    number: Any = None  # a constant's

    def __post_init__(self) -> None:
        self.shape = [extent(size) for size in self.shape]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_empty(self) -> bool:
        return any(hint(size) == 0 for size in self.shape)

    def axis(self, dim: Size) -> int:
        rank = max(self.rank, 1)
        if not -rank <= int(dim) < rank:
            raise IndexError(f"a tensor with {self.rank} axes has no axis {int(dim)}")
        return int(dim) % rank

    def resized(self, axis: int, *sizes: Size) -> list[Size]:
        return [*self.shape[:axis], *sizes, *self.shape[axis + 1 :]]

    def to(self, dtype: torch.dtype | None) -> "Value":
        if dtype is None or dtype == self.dtype:
            return self
        return _wrapped(Value(Primitive.POINTWISE, self.shape, dtype, "cast", [self]))

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("add", "sub", "mul", "div"))
    __radd__, __rsub__, __rmul__, __rtruediv__ = (_operator(name, True) for name in ("add", "sub", "mul", "div"))
    __lt__, __le__, __gt__, __ge__, __and__, __or__ = map(_operator, ("lt", "le", "gt", "ge", "and", "or"))

    def __neg__(self) -> "Value":
        return apply("neg", self)


def rounded(x: Value, dtype: torch.dtype) -> Value:
    """With only the bits that `dtype` has. Other values keep all that they are computed with until they are stored."""
    return Value(Primitive.POINTWISE, x.shape, dtype, "rounded", [x])


def _wrapped(x: Value) -> Value:
    return rounded(x, x.dtype) if x.dtype in (torch.int8, torch.uint8, torch.int16) else x


def extent(size: Size, name: str = "") -> Size:
    return SYMBOLS.get().extent(size, name)


def count(sizes: Sequence[Size]) -> Size:
    return math.prod(sizes)


def require_equal(a: Size, b: Size) -> None:
    if not a == b:
        raise RuntimeError(f"sizes {hint(a)} and {hint(b)} must be equal")


def dtype_of_number(number: Any) -> torch.dtype:
    if isinstance(number, bool):
        return torch.bool
    return torch.int64 if isinstance(number, int | torch.SymInt) else torch.get_default_dtype()


def promoted(*operands: Any) -> torch.dtype:
    """Tensors with axes decide first, then those without, then numbers; a later group only raises the category."""
    groups: list[list[torch.dtype]] = [[], [], []]
    for operand in operands:
        if isinstance(operand, Value):
            groups[operand.rank == 0].append(operand.dtype)
        else:
            groups[2].append(dtype_of_number(operand))
    dtypes = [functools.reduce(torch.promote_types, group) for group in groups if group]
    return max(dtypes, key=lambda dtype: 2 if dtype.is_floating_point else dtype is not torch.bool)


def full(shape: Sequence[Size], number: Any, dtype: torch.dtype) -> Value:
    return Value(Primitive.CONSTANT, shape, dtype, number=number)


def axes_of(shape: Sequence[Size]) -> list[Index]:
    return [Index("axis", axis) for axis in range(len(shape))]


def iota(shape: Sequence[Size], index: Index) -> Value:
    return Value(Primitive.IOTA, shape, torch.int32, index=[index])


def positions(x: Value, axis: int) -> Value:
    return iota(x.shape, Index("axis", axis))


def reshape(x: Value, shape: Sequence[Size]) -> Value:
    return Value(Primitive.RESHAPE, shape, x.dtype, args=[x])


def reindex(x: Value, shape: Sequence[Size], at: Sequence[Any]) -> Value:
    """Each of `at` is an Index, a size, or an integer Value that broadcasts to `shape`."""
    args, index = [x], []
    for part in at:
        if isinstance(part, Value):
            index.append(Index("value", len(args)))
            args.append(expand(part, shape))
        else:
            index.append(Index.of(part))
    return Value(Primitive.REINDEX, shape, x.dtype, args=args, index=index)


def along(x: Value, axis: int, size: Size, index: Callable[[Index], Any]) -> Value:
    """`x` with one axis reindexed."""
    at = axes_of(x.shape)
    return reindex(x, x.resized(axis, size), [*at[:axis], index(at[axis]), *at[axis + 1 :]])


def masked(x: Value, index: Index, size: Size, fill: Any) -> Value:
    """`x` where `index` is in [0, size)."""
    inside = apply("eq", iota(x.shape, index), iota(x.shape, index.clamped(size)))
    return where(inside, x, full(x.shape, fill, x.dtype))


def permute(x: Value, order: Sequence[int]) -> Value:
    at = axes_of(x.shape)
    return reindex(x, [x.shape[axis] for axis in order], [at[list(order).index(axis)] for axis in range(x.rank)])


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = [axis for axis in range(x.rank) if axis != source]
    order.insert(destination, source)
    return x if source == destination else permute(x, order)


def broadcast_shape(*shapes: Sequence[Size]) -> list[Size]:
    result: list[Size] = []
    for place in range(max(map(len, shapes)), 0, -1):
        sizes = [shape[-place] for shape in shapes if len(shape) >= place and not is_fixed_at(shape[-place], 1)]
        result.append(next((size for size in sizes if hint(size) != 1), sizes[0] if sizes else 1))
    return result


def expand(x: Value, shape: Sequence[Size]) -> Value:
    if x.rank > len(shape):
        raise RuntimeError(f"a tensor with {x.rank} axes cannot be broadcast to {len(shape)}")
    at: list[Any] = axes_of(shape)[len(shape) - x.rank :]
    for axis, (own, wanted) in enumerate(zip(x.shape, shape[len(shape) - x.rank :], strict=True)):
        repeats = own is not wanted and (is_fixed_at(own, 1) or hint(own) != hint(wanted))
        if own is not wanted:
            require_equal(own, 1 if repeats else wanted)
        at[axis] = 0 if repeats else at[axis]
    return x if x.rank == len(shape) and all(isinstance(part, Index) for part in at) else reindex(x, shape, at)


def _aligned(operands: Sequence[Any], dtype: torch.dtype, shape: Sequence[Size]) -> list[Value]:
    return [expand(x.to(dtype), shape) if isinstance(x, Value) else full(shape, x, dtype) for x in operands]


def _shape_of(*operands: Any) -> list[Size]:
    return broadcast_shape((), *(x.shape for x in operands if isinstance(x, Value)))


def apply(name: str, *operands: Any) -> Value:
    """An operation that src/plan/source.cpp can print."""
    dtype, shape = promoted(*operands), _shape_of(*operands)
    args = _aligned(operands, dtype, shape)
    return _wrapped(Value(Primitive.POINTWISE, shape, torch.bool if name in _COMPARISONS else dtype, name, args))


def where(condition: Value, chosen: Any, otherwise: Any) -> Value:
    dtype, shape = promoted(chosen, otherwise), _shape_of(condition, chosen, otherwise)
    args = [expand(condition.to(torch.bool), shape), *_aligned((chosen, otherwise), dtype, shape)]
    return Value(Primitive.POINTWISE, shape, dtype, "where", args)


def real(x: Any) -> Any:
    """An integer tensor as PyTorch's functions of real numbers take it."""
    return x.to(torch.get_default_dtype()) if isinstance(x, Value) and not x.dtype.is_floating_point else x


def without(x: Value, axes: Sequence[int]) -> Value:
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


def reduce(name: str, x: Value, axes: Sequence[int], keepdim: bool = True) -> Value:
    """By `add`, `mul`, `max` or `min`."""
    if not x.rank or not axes:
        return x
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    if x.is_empty:
        result = full(shape, int(name == "mul"), x.dtype)
    else:
        source = x.to(torch.float32) if x.dtype is torch.bool else x
        result = Value(Primitive.REDUCE, shape, source.dtype, name, [source], axes=sorted(axes)).to(x.dtype)
    return result if keepdim else without(result, axes)


def concat(pieces: Sequence[Value], axis: int) -> Value:
    """Also the way to have one piece computed once, and stored."""
    shape = pieces[0].resized(axis, sum(piece.shape[axis] for piece in pieces))
    return Value(Primitive.CONCAT, shape, pieces[0].dtype, args=pieces, axes=[axis])


def operand(x: Value) -> Value:
    return Value(Primitive.OPERAND, x.shape, x.dtype, args=[x])


def product(left: Value, right: Value, batch_axes: int) -> Value:
    if left.dtype != right.dtype:
        raise RuntimeError(f"cannot multiply {left.dtype} by {right.dtype}")
    shape = [*left.shape[:batch_axes], left.shape[-2], right.shape[-1]]
    return Value(Primitive.PRODUCT, shape, left.dtype, args=[left, right])
