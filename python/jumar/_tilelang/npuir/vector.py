"""Elementwise operations. Regions keep their strides, and axes of extent 1 broadcast."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence

from .. import tiles
from ..buffers import Operand, Region
from ..names import Sizes
from ..values import Expr, Index, Scalar, apply, cast, convert, is_float, node, whole
from .operands import sized, spelled

_operation = spelled("Elementwise operations")
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ROUNDINGS = {mode: f"CAST_{mode.upper()}" for mode in ("rint", "round", "floor", "ceil", "trunc", "odd")}


def compute(
    dst: Region, operands: Sequence[Operand], function: Callable[..., Scalar], dtype: str | None = None
) -> None:
    """Scalar operands take `dtype`; by default that of the first tile among them, or else the destination's."""
    regions = [operand for operand in operands if isinstance(operand, Region)]
    tiles.check_vector_memory(dst, *regions)
    common = dtype or (regions or [dst])[0].dtype

    def value_at(indices: list[Index]) -> Scalar:
        values = (tiles.broadcast_at(x, dst, indices) if isinstance(x, Region) else cast(x, common) for x in operands)
        return function(*values)

    tiles.generate(dst, value_at)


def _binary(name: str, kind: str, summary: str = "") -> None:
    def binary(A: Operand, B: Operand, C: Region) -> None:
        compute(C, [A, B], functools.partial(apply, kind))

    _operation(name, summary=summary or f"C = A {kind} B")(binary)


_binary("vadd", "+", "C = A + B, where B may be a scalar, as in all of this form")
_binary("vsub", "-")
_binary("vmul", "*")
_binary("vdiv", "/")
_binary("vmax", "max", "C = max(A, B)")
_binary("vmin", "min", "C = min(A, B)")
_binary("vpow", "pow", "C = A to the power B")
_binary("vshl", "<<")


def _on_bits(kind: str, *values: Expr) -> Expr:
    """The dialect's bitwise operations take floats as their bits."""
    dtype = values[0].dtype
    if not is_float(dtype):
        return apply(kind, *values)
    bits = "int32" if dtype == "float32" else "int16"
    return Expr(apply(kind, *(Expr(node(value, dtype).bitcast(bits)) for value in values)).node.bitcast(dtype))


def _bitwise(name: str, kind: str, summary: str) -> None:
    def bitwise(A: Operand, B: Operand, C: Region) -> None:
        compute(C, [A, B], functools.partial(_on_bits, kind))

    _operation(name, summary=summary)(bitwise)


_bitwise("vand", "&", "C = A & B")
_bitwise("vor", "|", "C = the bits that are set in A or in B")
_bitwise("vxor", "^", "C = A ^ B")


@_operation("vshr")
def vshr(A: Operand, B: Operand, C: Region, round: bool = True) -> None:
    """C = A >> B, without rounding"""
    compute(C, [A, B], operator.rshift)


def _floor_quotient(a: Expr, b: Expr) -> Expr:
    quotient = a // b
    if is_float(quotient.dtype):
        return quotient
    rest = a - quotient * b  # the device's integer division rounds towards zero
    return apply("select", apply("select", b < 0, rest > 0, rest < 0), quotient - 1, quotient)


@_operation("vfloordiv")
def vfloordiv(A: Operand, B: Operand, C: Region) -> None:
    """C = A / B, rounded down"""
    if all(tile.dtype == C.dtype for tile in (A, B) if isinstance(tile, Region)) and is_float(C.dtype):
        compute(C, [A, B], operator.truediv)  # in two steps it needs no scratch, and scripts fill UB to the last byte
        compute(C, [C], whole)
    else:
        compute(C, [A, B], _floor_quotient)


def _unary(name: str, summary: str, function: str | Callable[[Expr], Expr], second: str = "") -> None:
    def unary(A: Region, B: Region, size: Sizes | None = None) -> None:
        compute(
            sized(B, size),
            [sized(A, size)],
            functools.partial(apply, function) if isinstance(function, str) else function,
        )

    _operation(name, second, summary=f"B = {summary}")(unary)


_unary("vexp", "exp(A)", "exp")
_unary("vln", "log(A)", "log")
_unary("vsqrt", "sqrt(A)", "sqrt")
_unary("vrsqrt", "1 / sqrt(A)", "rsqrt")
_unary("vrec", "1 / A", "reciprocal")
_unary("vabs", "abs(A)", "abs")
_unary("vfloor", "floor(A)", whole)
_unary("vrelu", "max(A, 0)", lambda x: apply("max", x, cast(0, x.dtype)))
_unary("vsigmoid", "1 / (1 + exp(-A))", "sigmoid")
_unary("vnot", "~A", functools.partial(_on_bits, "~"))
for _name in ("sin", "cos", "tanh", "erf"):
    _unary(f"v{_name}", f"{_name}(A)", _name, second=f"v{_name}")


@_operation("vexp2", at_once=True)
def vexp2(A: Region, B: Region, Tmp: Region) -> None:
    """B = 2 to the power A, overwriting `Tmp`"""
    compute(Tmp, [A, math.log(2)], operator.mul)
    compute(B, [Tmp], functools.partial(apply, "exp"))


@_operation("vlog2", at_once=True)
def vlog2(A: Region, B: Region, Tmp: Region) -> None:
    """B = the logarithm of A to base 2, overwriting `Tmp`"""
    compute(Tmp, [A], functools.partial(apply, "log"))
    compute(B, [Tmp, 1 / math.log(2)], operator.mul)


@_operation("vclamp", at_once=True)
def vclamp(src: Region, dst: Region, min_val: Operand, max_val: Operand) -> None:
    """Keeps each element between two bounds, scalars or tiles"""
    compute(dst, [src, min_val, max_val], lambda x, low, high: apply("min", apply("max", x, low), high))


@_operation("vbrc")
def vbrc(src: Operand, dst: Region) -> None:
    """Broadcasts a scalar or a tile"""
    tiles.check_constant_fits(src, dst)
    compute(dst, [src], lambda x: x)


@_operation("fill")
def fill(buffer: Region, value: Scalar) -> None:
    """Sets every element"""
    tiles.check_constant_fits(value, buffer)
    tiles.generate(buffer, lambda _: value)


@_operation("clear")
def clear(buffer: Region) -> None:
    """Sets every element to 0"""
    fill(buffer, 0)


@_operation("vcast")
def vcast(src: Region, dst: Region, size: Sizes | None = None, round_mode: str = "rint") -> None:
    """Converts, rounding by `"rint"`, `"round"`, `"floor"`, `"ceil"`, `"trunc"` or `"odd"`"""
    rounding = tiles.choose("rounding mode", round_mode, _ROUNDINGS)
    if src.dtype == dst.dtype and round_mode == "rint":
        rounding = "CAST_NONE"
    compute(sized(dst, size), [sized(src, size)], lambda x: convert(x, dst.dtype, rounding))


@_operation("vcmp")
def vcmp(A: Operand, B: Operand, C: Region, cmp_mod: str) -> None:
    """One bool per element, for `"eq"`, `"ne"`, `"lt"`, `"le"`, `"gt"` or `"ge"`"""
    compute(C, [A, B], functools.partial(apply, tiles.choose("comparison", cmp_mod, _COMPARISONS)))


@_operation("vselect")
def vselect(Cond: Region, A: Operand, B: Operand, Out: Region) -> None:
    """A where `Cond` is true, and otherwise B"""
    compute(Out, [Cond, A, B], functools.partial(apply, "select"), Out.dtype)
