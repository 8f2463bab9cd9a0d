"""Operations on each element, and tensors made from nothing."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

from jumar._design.errors import UnsupportedError
from jumar._design.rules.table import Rule, rule
from jumar._design.symbols import Size, is_fixed_at
from jumar._design.values import Index, Value, apply, dtype_of_number, expand, full, iota, promoted, real, where

# Of x, x^3 and so on. The first are a minimax fit, with which GELU is within 4e-6 of its definition.
_GELU_TERMS = {
    "none": (1.595704, 0.072878646, -2.2867195e-4, -6.3865191e-5, 2.3466969e-6),
    "tanh": (math.sqrt(8 / math.pi), 0.044715 * math.sqrt(8 / math.pi)),
}


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """From the constant term up; there are at least two."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = x * total + coefficient
    return total


def _of_reals(name: str, x: Value) -> Value:
    return apply(name, real(x))


def _rounding(name: str, x: Value) -> Value:
    return apply(name, x) if x.dtype.is_floating_point else x


def _logical(name: str, *operands: Any) -> Value:
    return apply(name, *(x.to(torch.bool) if isinstance(x, Value) else bool(x) for x in operands))


def _arithmetic(name: str, of_bools: str) -> Rule:
    return lambda *operands: apply(of_bools if promoted(*operands) is torch.bool else name, *operands)


for _name in ("exp", "exp2", "log", "log2", "log10", "sqrt", "erf", "sigmoid", "sin", "cos", "tan", "sinh", "cosh"):
    rule(_name)(functools.partial(_of_reals, _name))
for _name in ("abs", "neg", "eq", "ne", "lt", "le", "gt", "ge"):
    rule(_name)(functools.partial(apply, _name))
for _names, _name in {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "round.default": "nearbyint"}.items():
    rule(_names)(functools.partial(_rounding, _name))
for _name, _of_bools in {"and": "and", "or": "or", "xor": "ne", "not": "not"}.items():
    rule(f"logical_{_name}")(functools.partial(_logical, _of_bools))
    rule(f"bitwise_{_name} __{_name}__")(_arithmetic(f"bitwise_{_name}", _of_bools))
rule("mul")(_arithmetic("mul", "and"))
rule("maximum max.other")(_arithmetic("max", "or"))
rule("minimum min.other")(_arithmetic("min", "and"))
rule("rsqrt")(lambda x: 1 / _of_reals("sqrt", x))
rule("reciprocal")(lambda x: 1 / real(x))
rule("relu")(lambda x: apply("max", x, 0))
rule("silu")(lambda x: x / (1 + apply("exp", -x)))
rule("isnan")(lambda x: apply("ne", x, x))
rule("where.self where.ScalarSelf where.ScalarOther where.Scalar")(where)
rule("masked_fill")(lambda x, mask, value: where(mask, value, x).to(x.dtype))
rule("clone contiguous lift_fresh lift_fresh_copy")(lambda x, **_: x)
rule("alias detach resolve_conj resolve_neg", views=True)(lambda x: x)
rule("convert_element_type")(Value.to)
rule("type_as")(lambda x, other: x.to(other.dtype))


def _scaled(x: Any, alpha: Any) -> Any:
    return x if is_fixed_at(alpha, 1) else x * alpha


rule("add")(lambda a, b, alpha=1: _arithmetic("add", "or")(a, _scaled(b, alpha)))
rule("sub")(lambda a, b, alpha=1: apply("sub", a, _scaled(b, alpha)))
rule("rsub")(lambda a, b, alpha=1: apply("sub", b, _scaled(a, alpha)))


@rule("div true_divide")
def divide(a: Any, b: Any, *, rounding_mode: str | None = None) -> Value:
    dtype = promoted(a, b)
    if rounding_mode is None or dtype.is_floating_point:
        quotient = apply("div", *(x if dtype.is_floating_point else real(x) for x in (a, b)))
        return apply(rounding_mode, quotient) if rounding_mode else quotient
    quotient = apply("truncdiv", a, b)
    if rounding_mode == "trunc":
        return quotient
    rest = a - quotient * b
    return where(((rest < 0) & apply("gt", b, 0)) | ((rest > 0) & apply("lt", b, 0)), quotient - 1, quotient)


rule("floor_divide")(functools.partial(divide, rounding_mode="floor"))
rule("remainder")(lambda a, b: a - divide(a, b, rounding_mode="floor") * b)
rule("fmod")(lambda a, b: a - divide(a, b, rounding_mode="trunc") * b)
rule("pow")(functools.partial(apply, "pow"))


@rule("log1p")
def log1p(x: Value) -> Value:
    """The series keeps the digits that 1 + x would lose."""
    x = real(x)
    return where(apply("abs", x) < 0.01, x * (1 + x * (x * (1 / 3) - 0.5)), apply("log", x + 1))


@rule("expm1")
def expm1(x: Value) -> Value:
    x = real(x)
    return where(apply("abs", x) < 0.01, x * (1 + x * (x * (1 / 6) + 0.5)), apply("exp", x) - 1)


@rule("atan")
def atan(x: Value) -> Value:
    """Of the magnitude or its inverse, whichever is at most 1, with the angle halved so that the series is short."""
    size = apply("abs", real(x))
    tangent = apply("min", size, 1 / size)
    half = tangent / (apply("sqrt", tangent * tangent + 1) + 1)
    angle = half * _polynomial(half * half, [(-1) ** k * 2 / (2 * k + 1) for k in range(9)])
    angle = where(size > 1, math.pi / 2 - angle, angle)
    return where(x < 0, -angle, angle)


@rule("atan2")
def atan2(y: Value, x: Value) -> Value:
    angle = atan(where(apply("eq", y, 0), 0, real(y) / x))
    return where(x < 0, angle + where(y < 0, -math.pi, math.pi), angle).to(angle.dtype)


rule("asin")(lambda x: atan(x / apply("sqrt", (1 - real(x)) * (x + 1))))
rule("acos")(lambda x: atan(apply("sqrt", (1 - real(x)) / (x + 1))) * 2)
rule("atanh")(lambda x: (log1p(x) - log1p(-x)) * 0.5)
rule("erfc")(lambda x: 1 - _of_reals("erf", x))
rule("hypot")(lambda a, b: apply("sqrt", a * a + b * b))
for _name in ("max", "min"):
    rule(f"f{_name}")(
        lambda a, b, name=_name: where(apply("ne", a, a), b, where(apply("ne", b, b), a, apply(name, a, b)))
    )
for _name, _side in {"l": "left", "r": "right"}.items():
    rule(f"__{_name}shift__ bitwise_{_side}_shift")(functools.partial(apply, f"shift_{_side}"))


@rule("sign sgn")
def sign(x: Value) -> Value:
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


@rule("clamp clip")
def clamp(x: Value, min: Any = None, max: Any = None) -> Value:
    x = x if min is None else apply("max", x, min)
    return x if max is None else apply("min", x, max)


rule("hardtanh")(lambda x, min_val=-1, max_val=1: clamp(x, min_val, max_val))
rule("clamp_min")(clamp)
rule("clamp_max")(lambda x, max: clamp(x, None, max))


@rule("gelu")
def gelu(x: Value, *, approximate: str = "none") -> Value:
    """Both forms are x times the sigmoid of an odd polynomial, which takes half the instructions of erf or tanh."""
    return x / (apply("exp", x * _polynomial(x * x, [-term for term in _GELU_TERMS[approximate]])) + 1)


@rule("tanh")
def tanh(x: Value) -> Value:
    """The plain formula cancels near 0. There, x and x - x^3 / 3 enclose the result more tightly than it does."""
    x = real(x)
    plain, cubic = 1 - 2 / (apply("exp", x * 2) + 1), x * (x * x * (-1 / 3) + 1)
    return apply("min", apply("max", plain, apply("min", x, cubic)), apply("max", x, cubic))


@rule("mish")
def mish(x: Value) -> Value:
    """tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2). Beyond 20 that is 1."""
    grown = apply("exp", apply("min", x, 20))
    n = grown * (grown + 2)
    return x * (n / (n + 2))


@rule("dropout feature_dropout alpha_dropout feature_alpha_dropout")
def dropout(x: Value, p: float, train: bool) -> Value:
    if train and p > 0:
        raise UnsupportedError("dropout", "while training it is random")
    return x


@rule("to _to_copy")
def convert(x: Value, *args: Any, dtype: torch.dtype | None = None, **_: Any) -> Value:
    named = [arg.dtype if isinstance(arg, Value) else arg for arg in args if isinstance(arg, Value | torch.dtype)]
    return x.to(dtype or next(iter(named), None))


@rule("copy")
def copy(x: Value, source: Any, non_blocking: bool = False) -> Value:
    return expand(source.to(x.dtype), x.shape) if isinstance(source, Value) else full(x.shape, source, x.dtype)


rule("fill")(copy)
rule("zero")(lambda x: copy(x, 0))


@rule("full")
def filled(size: Sequence[Size], number: Any, *, dtype: torch.dtype | None = None, **_: Any) -> Value:
    return full(size, number, dtype or dtype_of_number(number))


rule("scalar_tensor")(lambda number, dtype=None, **_: full((), number, dtype or torch.get_default_dtype()))
rule("full_like")(lambda x, number, dtype=None, **_: full(x.shape, number, dtype or x.dtype))
rule("new_full")(lambda x, size, number, dtype=None, **_: full(size, number, dtype or x.dtype))
for _name, _number in {"zeros": 0.0, "empty": 0.0, "ones": 1.0}.items():
    rule(_name)(functools.partial(filled, number=_number))
    rule(f"{_name}_like")(lambda x, dtype=None, number=_number, **_: full(x.shape, number, dtype or x.dtype))
    rule(f"new_{_name}")(lambda x, size, dtype=None, number=_number, **_: full(size, number, dtype or x.dtype))


@rule("arange")
def arange(*bounds: Any, dtype: torch.dtype | None = None, **_: Any) -> Value:
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if promoted(*bounds).is_floating_point:
        return (iota([math.ceil((end - start) / step)], Index("axis", 0)) * step + start).to(dtype or torch.float32)
    length = end - start if is_fixed_at(step, 1) else -((start - end) // step)
    return iota([length], Index("axis", 0) * step + start).to(dtype or torch.int64)
