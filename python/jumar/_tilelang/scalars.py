"""Functions of scalars. Given only Python numbers they give a Python number, inside a kernel or outside."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from jumar._frontend.errors import bad_argument

from .names import SHARED, DType, Section
from .values import DTYPE_BYTES, Expr, Scalar, apply, as_integer, cast, is_float, node, whole

_scalars = Section(SHARED, "Scalar expressions")


def _on_host(*values: object) -> bool:
    return not any(isinstance(value, Expr) for value in values)


def _unary(name: str, summary: str, on_host: Callable[[Any], Scalar] | None, build: Callable[[Expr], Expr]) -> None:
    def function(x: Scalar) -> Scalar:
        try:
            if on_host and not isinstance(x, Expr):
                return on_host(x)
        except (ArithmeticError, ValueError):
            pass  # the IR's arithmetic has infinities and NaN for these
        return build(Expr(node(x)))

    _scalars.function(name, summary=summary)(function)


def _whole(rounding: str) -> Callable[[Expr], Expr]:
    return functools.partial(whole, rounding=rounding)


def exp2(x: Expr) -> Expr:
    return apply("exp", x * math.log(2))


def log2(x: Expr) -> Expr:
    return apply("log", x) * (1 / math.log(2))


for _name in ("exp", "log", "sqrt", "tanh", "erf", "sin", "cos"):
    _unary(_name, f"{_name}(x)", getattr(math, _name), functools.partial(apply, _name))
_unary("abs", "abs(x)", abs, abs)
_unary("rsqrt", "1 / sqrt(x)", lambda x: 1 / math.sqrt(x), functools.partial(apply, "rsqrt"))
_unary("sigmoid", "1 / (1 + exp(-x))", lambda x: 1 / (1 + math.exp(-x)), functools.partial(apply, "sigmoid"))
_unary("exp2", "2 to the power x", lambda x: math.pow(2, x), exp2)
_unary("exp10", "10 to the power x", lambda x: math.pow(10, x), lambda x: apply("exp", x * math.log(10)))
_unary("log2", "The logarithm to base 2", math.log2, log2)
_unary("log10", "The logarithm to base 10", math.log10, lambda x: apply("log", x) * (1 / math.log(10)))
_unary("log1p", "log(1 + x)", math.log1p, lambda x: apply("log", x + 1))
_unary("tan", "tan(x)", math.tan, lambda x: apply("sin", x) / apply("cos", x))
_unary("sinh", "sinh(x)", math.sinh, lambda x: (apply("exp", x) - apply("exp", -x)) * 0.5)
_unary("cosh", "cosh(x)", math.cosh, lambda x: (apply("exp", x) + apply("exp", -x)) * 0.5)
_unary("floor", "Rounds down, in the dtype of x", lambda x: type(x)(math.floor(x)), _whole("CAST_FLOOR"))
_unary("ceil", "Rounds up, in the dtype of x", lambda x: type(x)(math.ceil(x)), _whole("CAST_CEIL"))
_unary("trunc", "Rounds towards 0, in the dtype of x", lambda x: type(x)(math.trunc(x)), _whole("CAST_TRUNC"))
_unary("round", "Rounds to nearest, ties away from 0", None, _whole("CAST_ROUND"))
_unary("nearbyint", "Rounds to nearest, ties to even", lambda x: type(x)(round(x)), _whole("CAST_RINT"))
_unary("isnan", "Whether x is NaN", math.isnan, lambda x: apply("!=", x, x))
_unary("isinf", "Whether x is infinite", math.isinf, lambda x: apply("==", abs(x), math.inf))
_unary("isfinite", "Whether x is neither infinite nor NaN", math.isfinite, lambda x: abs(x) < math.inf)
_unary("bitwise_not", "~x", operator.invert, operator.invert)
_unary("Not", "not x", operator.not_, functools.partial(apply, "!"))


def _binary(names: str, summary: str, compute: Callable[[Any, Any], Scalar]) -> None:
    def function(a: Scalar, b: Scalar) -> Scalar:
        result: Scalar = as_integer(compute(a, b))
        return result

    _scalars.function(*names.split(), summary=summary)(function)


def ceildiv(a: Any, b: Any) -> Any:
    return -(-a // b) if _on_host(a, b) else (a + (b - 1)) // b


def _truncdiv(a: Any, b: Any) -> Any:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if _on_host(a, b) else a // b


_binary("ceildiv cdiv", "a / b, rounded up", ceildiv)
_binary("floordiv FloorDiv", "a // b", operator.floordiv)
_binary("floormod FloorMod", "a % b", operator.mod)
_binary("truncdiv", "a / b, rounded towards 0", _truncdiv)
_binary("truncmod", "The remainder of `T.truncdiv`", lambda a, b: a - _truncdiv(a, b) * b)
_binary("pow power", "a to the power b", operator.pow)
_binary("shift_left", "a << b", operator.lshift)
_binary("shift_right", "a >> b", operator.rshift)
_binary("bitwise_and", "a & b", operator.and_)
_binary("bitwise_or", "The bits that are set in a or in b", operator.or_)
_binary("bitwise_xor", "a ^ b", operator.xor)


@_scalars.function("copysign")
def copysign(a: Scalar, b: Scalar) -> Scalar:
    """The magnitude of a with the sign of b"""
    if not isinstance(a, Expr) and not isinstance(b, Expr):
        return math.copysign(a, b)
    negative = Expr(node(b, "float32").bitcast("int32")) < 0
    return apply("select", negative, -abs(Expr(node(a))), abs(a))


def _fold(kind: str, on_host: Callable[[Any], Scalar], values: tuple[Scalar, ...]) -> Scalar:
    if not _on_host(*values):
        return functools.reduce(functools.partial(apply, kind), values)
    result: Scalar = as_integer(on_host(values))
    return result


@_scalars.function("min", "Min")
def minimum(a: Scalar, *others: Scalar) -> Scalar:
    """The least"""
    return _fold("min", min, (a, *others))


@_scalars.function("max", "Max")
def maximum(a: Scalar, *others: Scalar) -> Scalar:
    """The greatest"""
    return _fold("max", max, (a, *others))


@_scalars.function("And", "all")
def all_(a: Scalar, *others: Scalar) -> Scalar:
    """Whether all are true"""
    return _fold("&&", all, (a, *others))


@_scalars.function("Or", "any")
def any_(a: Scalar, *others: Scalar) -> Scalar:
    """Whether any is true"""
    return _fold("||", any, (a, *others))


@_scalars.function("clamp")
def clamp(dst: Scalar, min_val: Scalar, max_val: Scalar) -> Scalar:
    """The value, kept between two bounds"""
    return minimum(maximum(dst, min_val), max_val)


@_scalars.function("if_then_else", "Select")
def if_then_else(cond: Scalar, t: Scalar, f: Scalar) -> Scalar:
    """`t if cond else f`"""
    return (t if cond else f) if _on_host(cond, t, f) else apply("select", cond, t, f)


@_scalars.function("cast")
def cast_to(value: Scalar, dtype: DType) -> Expr:
    """Converts as C does: a float becomes an integer by truncation"""
    return cast(value, dtype)


@_scalars.function("Cast", "IntImm", "FloatImm")
def cast_from(dtype: DType, value: Scalar) -> Expr:
    """`T.cast` with the dtype first"""
    return cast(value, dtype)


@_scalars.function("reinterpret")
def reinterpret(dtype: DType, value: Scalar) -> Expr:
    """The same bits as another dtype of the same width"""
    return Expr(node(value).bitcast(dtype))


@_scalars.function("infinity")
def infinity(dtype: DType) -> Expr:
    """Positive infinity"""
    if not is_float(dtype):
        bad_argument(f"{dtype} has no infinity", f'use `T.max_value("{dtype}")`')
    return cast(math.inf, dtype)


_GREATEST = {"bool": 1, "float16": 65504.0, "bfloat16": (2 - 2**-7) * 2.0**127, "float32": (2 - 2**-23) * 2.0**127}


@_scalars.function("max_value")
def max_value(dtype: DType) -> Expr:
    """The greatest finite value of a dtype"""
    return cast(_GREATEST.get(dtype) or 2 ** (8 * DTYPE_BYTES[dtype] - dtype.startswith("int")) - 1, dtype)


@_scalars.function("min_value")
def min_value(dtype: DType) -> Expr:
    """The least finite value of a dtype"""
    return -max_value(dtype) if is_float(dtype) else ~max_value(dtype)
