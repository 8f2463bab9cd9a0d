"""The names of `tl.math`, `libdevice` and the random numbers. Their formulas are in src/triton/library.h."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .names import LANGUAGE, LIBDEVICE, MATH, function, offered
from .values import METHODS, binary, fixed, handle, tensor, to_tensor, trace, unary

_STANDARD = (LANGUAGE, METHODS, MATH, LIBDEVICE)
standard = offered(*_STANDARD)
libdevice = offered(LIBDEVICE)

for _name in ("abs", "exp", "log", "sqrt", "rsqrt", "sin", "cos", "erf", "tanh", "sigmoid", "floor", "ceil"):
    for _module in _STANDARD:
        _module[_name] = functools.partial(unary, _name)
for _name in ("rint", "round", "trunc", "reciprocal"):
    LIBDEVICE[_name] = functools.partial(unary, _name)
LIBDEVICE |= {"nearbyint": LIBDEVICE["rint"], "fast_expf": MATH["exp"], "fast_logf": MATH["log"]}


def _formula(name: str) -> Callable[..., tensor]:
    return lambda *values: tensor(trace().call_maths(name, list(map(handle, values))))


for _modules, _names in (
    (_STANDARD, "fma exp2 log2"),
    ((MATH, LIBDEVICE), "isnan isinf isfinite log1p tan atan atan2"),
    ((LIBDEVICE,), "signbit copysign nextafter log10 expm1 hypot asin acos sinh cosh asinh acosh atanh"),
    ((LIBDEVICE,), "gamma lgamma erfinv cyl_bessel_i0"),
):
    for _module in _modules:
        _module.update({name: _formula(name) for name in _names.split()})
for _module in (MATH, LIBDEVICE):
    _module.update(isfinited=_module["isfinite"], finitef=_module["isfinite"])
LIBDEVICE["tgamma"] = LIBDEVICE["gamma"]


@standard
def minimum(x: Any, y: Any, propagate_nan: Any = None) -> tensor:
    return binary("min", x, y)


@standard
def maximum(x: Any, y: Any, propagate_nan: Any = None) -> tensor:
    return binary("max", x, y)


@standard
def clamp(x: Any, min: Any, max: Any, propagate_nan: Any = None) -> tensor:
    return minimum(maximum(x, min), max)


def _arithmetic(operation: str) -> Callable[..., tensor]:
    return lambda x, y, sanitize_overflow=True: binary(operation, x, y)


LANGUAGE |= {"add": _arithmetic("+"), "sub": _arithmetic("-"), "mul": _arithmetic("*")}


@offered(*_STANDARD, also="div_rn fast_dividef")
def fdiv(x: Any, y: Any, ieee_rounding: bool = False) -> tensor:
    return binary("/", x, y)


@standard
def sqrt_rn(x: Any) -> tensor:
    return unary("sqrt", x)


@standard
def umulhi(x: Any, y: Any) -> tensor:
    return tensor(trace().multiply_high(handle(x), handle(y)))


@offered(LIBDEVICE, MATH)
def pow_(x: Any, y: Any) -> tensor:
    return binary("pow", x, y)


@libdevice
def fmod(x: Any, y: Any) -> tensor:
    return binary("%", x, y)


@libdevice
def relu(x: Any) -> tensor:
    return maximum(x, 0)


@function
def randint4x(seed: Any, offset: Any, n_rounds: int = 10) -> tuple[tensor, ...]:
    return tuple(
        map(tensor, trace().random_words(handle(seed), to_tensor(offset).handle, fixed(n_rounds, "`n_rounds`")))
    )


@function
def randint(seed: Any, offset: Any, n_rounds: int = 10) -> tensor:
    return randint4x(seed, offset, n_rounds)[0]


@function
def uint_to_uniform_float(x: tensor) -> tensor:
    return tensor(trace().uniform_from(handle(x)))


@function
def rand(seed: Any, offset: Any, n_rounds: int = 10) -> tensor:
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


@function
def randn(seed: Any, offset: Any, n_rounds: int = 10) -> tensor:
    first, second, *_ = randint4x(seed, offset, n_rounds)
    return tensor(trace().normal_from(first.handle, second.handle))
