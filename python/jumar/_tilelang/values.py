"""Scalars that are known only at run time, and arithmetic that takes them and Python's numbers alike."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from jumar import _core
from jumar._frontend.errors import bad_argument, fail, unsupported

from .context import ACTIVE, builder

DTYPE_BYTES = _core.dtype_sizes()


def dtype_named(name: object) -> str:
    """The canonical spelling. PyTorch's dtypes and `tilelang.DataType`s serve as names too."""
    dtype = _core.canonical_dtype(str(name).removeprefix("torch."))
    if dtype is None:
        fail("unsupported-dtype", f"the chip has no dtype {str(name)!r}", f"use one of {', '.join(DTYPE_BYTES)}")
    return dtype


def is_float(dtype: str) -> bool:
    return "float" in dtype


def _operator(kind: str, swapped: bool = False) -> Callable[[Expr, Scalar], Expr]:
    return lambda self, other: apply(kind, other, self) if swapped else apply(kind, self, other)


class Expr:
    """A typed scalar of the kernel."""

    __array_ufunc__ = None  # so that `numpy_scalar * expr` comes here

    def __init__(self, node: _core.Expr) -> None:
        self.node = node

    @property
    def dtype(self) -> str:
        return self.node.dtype

    @property
    def value(self) -> int | float:
        constant = self.node.value
        if constant is None:
            unsupported(
                f"`{self}` is known only at run time, and Python needs its value now",
                "use `T.*` functions and `T.cast` on run-time values, branch on them only in a kernel or a @T.macro, "
                "and loop with `T.unroll` to index a Python list",
            )
        return constant

    def astype(self, dtype: str) -> Expr:
        return cast(self, dtype_named(dtype))

    def __repr__(self) -> str:
        build = ACTIVE.get()
        return (build.builder if build else _core.Builder("", _core.SourceLoc("", 0), "ascendc")).describe(self.node)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __index__(self) -> int:
        if is_float(self.dtype):
            raise TypeError(f"`{self}` is {self.dtype}, not an integer")
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    __add__, __radd__ = _operator("+"), _operator("+", swapped=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", swapped=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", swapped=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", swapped=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", swapped=True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", swapped=True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", swapped=True)
    __and__, __rand__ = _operator("&"), _operator("&", swapped=True)
    __or__, __ror__ = _operator("|"), _operator("|", swapped=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", swapped=True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")

    def __floordiv__(self, other: Scalar) -> Expr:
        return whole(apply("/", self, other))

    def __rfloordiv__(self, other: Scalar) -> Expr:
        return whole(apply("/", other, self))

    def __pow__(self, other: Scalar) -> Expr:
        if isinstance(other, int | float) and other in (1, 2, 3, 4):
            return self if other == 1 else self ** (other - 1) * self
        return apply("pow", self, other)

    def __rpow__(self, other: Scalar) -> Expr:
        return apply("pow", other, self)

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __invert__(self) -> Expr:
        return apply("~", self)

    def __eq__(self, other: object) -> Any:
        return _Equality("==", self, other) if isinstance(other, Expr | numbers.Real) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return _Equality("!=", self, other) if isinstance(other, Expr | numbers.Real) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.node.kind, self.dtype) if self.node.value is None else self.node.value)


Index: TypeAlias = int | Expr
Scalar: TypeAlias = int | float | Expr


class _Equality(Expr):
    """Lists, dicts and host code need `==` to give a truth at once, so there it compares the expressions."""

    def __init__(self, kind: str, left: Expr, right: object) -> None:
        super().__init__(apply(kind, left, right).node)
        identical = left.node.same_as(node(right))
        self._truth = identical == (kind == "==")
        self._is_guess = not (identical or isinstance(left, Symbol) or isinstance(right, Symbol))

    def __bool__(self) -> bool:
        if self.node.value is not None:
            return bool(self.node.value)
        if self._is_guess and (build := ACTIVE.get()):
            build.warn(
                "unsupported-python",
                f"`{self}` is known only at run time, and plain Python code has taken it as {self._truth}",
                "branch on run-time values in the kernel itself, or in a @T.macro",
            )
        return self._truth


class Integer(int):
    """What `T.ceildiv` and its kin make of Python's integers: one of those, with the members of an expression."""

    dtype = "int32"

    @property
    def value(self) -> int:
        return int(self)

    def astype(self, dtype: str) -> Expr:
        return cast(self, dtype_named(dtype))


def as_integer(value: Any) -> Any:
    return Integer(value) if type(value) is int else value


def _keep_integer(name: str) -> None:
    method = getattr(int, name)
    setattr(Integer, name, lambda self, other: as_integer(method(self, other)))


for _name in ("add", "sub", "mul", "floordiv", "mod"):
    _keep_integer(f"__{_name}__")
    _keep_integer(f"__r{_name}__")


class Symbol(Expr):
    """A size that each launch takes from its tensors."""

    def __init__(self, name: str, dtype: str) -> None:
        super().__init__(_core.Expr.symbol(name, dtype))
        self.name = name


class Variable(Expr):
    """From `T.alloc_var`: assigning to its name stores. It also reads as a buffer of one element."""

    named = False

    def assign(self, value: object) -> None:
        builder().assign(self.node, node(value, self.dtype))

    def __getitem__(self, index: object) -> Expr:
        if index != 0:
            bad_argument(f"`{self}` is one scalar, so it has no element {index}", "leave out the subscript", IndexError)
        return self

    def __setitem__(self, index: object, value: object) -> None:
        self[index]
        self.assign(value)


def kind_of(value: object) -> str:
    """For messages."""
    if isinstance(value, Expr):
        return f"the {value.dtype} value `{value}`"
    described = getattr(value, "described", None)
    return described if isinstance(described, str) else f"{value!r:.40} ({type(value).__name__})"


def node(value: object, dtype: str | None = None) -> _core.Expr:
    """`value` in the IR, converted to `dtype` if one is given."""
    if isinstance(value, Expr):
        return value.node.cast(dtype, "CAST_NONE") if dtype else value.node
    if isinstance(value, bool):
        return _core.Expr.integer(dtype or "bool", value)
    if isinstance(value, numbers.Integral):
        number = int(value)
        if dtype and is_float(dtype):
            return _core.Expr.real(dtype, float(number))
        if not -(2**63) <= number < 2**64:
            bad_argument(f"{number} does not fit in 64 bits", "check how it is computed", OverflowError)
        if number >= 2**63:
            return _core.Expr.integer(dtype or "uint64", number - 2**64)
        return _core.Expr.integer(dtype, number) if dtype else _core.Expr(number)
    if isinstance(value, numbers.Real):
        return _core.Expr.real(dtype or "float32", float(value))
    bad_argument(
        f"a scalar is needed here, not {kind_of(value)}",
        "index a buffer with one integer per axis to read an element, or use an operation on number tiles",
        TypeError,
    )


def nodes(values: Sequence[object]) -> list[_core.Expr]:
    return [node(value) for value in values]


def apply(kind: str, *operands: object) -> Expr:
    """An operation of the IR, by its printed name."""
    return Expr(_core.Expr.apply(kind, nodes(operands)))


def cast(value: object, dtype: str, rounding: str = "CAST_NONE") -> Expr:
    return Expr(node(value, dtype) if rounding == "CAST_NONE" else node(value).cast(dtype, rounding))


def convert(value: Expr, dtype: str, rounding: str = "CAST_RINT") -> Expr:
    """A cast as the vector unit does it: to nearest by default, and with no rounding where none is needed."""
    widens = is_float(value.dtype) and is_float(dtype) and DTYPE_BYTES[dtype] > DTYPE_BYTES[value.dtype]
    if widens or "bool" in (dtype, value.dtype):
        return cast(value, dtype)
    if rounding == "CAST_NONE" and is_float(value.dtype) and not is_float(dtype):
        rounding = "CAST_RINT"
    return cast(value, dtype, rounding)


def whole(value: Expr, rounding: str = "CAST_FLOOR") -> Expr:
    """Rounded to a whole number, in its own dtype."""
    return cast(value, value.dtype, rounding) if is_float(value.dtype) else value


def is_run_time(value: object) -> bool:
    return isinstance(value, Expr) and value.node.value is None


def constant_of(value: object) -> object:
    """Python's number for a constant expression; anything else as it is."""
    return value.node.value if isinstance(value, Expr) and value.node.value is not None else value


def as_index(value: object, what: str) -> Index:
    value = constant_of(value)
    if isinstance(value, Expr):
        if not is_float(value.dtype):
            return cast(value, "int32") if value.dtype == "bool" or DTYPE_BYTES[value.dtype] < 4 else value
    elif isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    help = "give a Python integer, or an integer expression of the kernel"
    if isinstance(value, Expr | float):
        help = "divide with `//`, or use `T.cast`"
    elif isinstance(value, tuple):
        help = "unpack the tuple first, as in `with T.Kernel(...) as (cid, vid)`"
    bad_argument(f"{what} must be an integer, not {kind_of(value)}", help, TypeError)


def simplify(value: Index) -> Index:
    if isinstance(value, int):
        return value
    return as_index(Expr(builder().simplify(value.node)), "a size")


def known(value: Index) -> int | None:
    """The number, if the bindings in force make it a constant."""
    simple = simplify(value)
    return simple if isinstance(simple, int) else None


def same(a: Index, b: Index) -> bool:
    """Whether two sizes are provably equal."""
    return known(a - b) == 0


def exceeds(a: Index, b: Index) -> bool:
    """Whether one size is provably greater than another."""
    return (known(a - b) or 0) > 0


def same_shape(a: Sequence[Index], b: Sequence[Index]) -> bool:
    return len(a) == len(b) and all(map(same, a, b))


def smaller(a: Index, b: Index) -> Index:
    difference = known(a - b)
    return apply("min", a, b) if difference is None else b if difference > 0 else a


def product(sizes: Sequence[Index]) -> Index:
    total: Index = 1
    for size in sizes:
        total = total * size
    return total


def ravel(indices: Sequence[Index], shape: Sequence[Index]) -> Index:
    """Row-major indices to a position."""
    position: Index = 0
    for index, extent in zip(indices, shape, strict=True):
        position = position * extent + index
    return position


def unravel(position: Index, shape: Sequence[Index]) -> list[Index]:
    indices: list[Index] = []
    for extent in reversed(shape[1:]):
        indices.insert(0, position % extent)
        position = position // extent
    return [position, *indices] if shape else []
