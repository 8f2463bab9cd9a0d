"""`tl.math`, `libdevice` and random numbers, in terms of the operations that the IR has."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from jumar._frontend.errors import fail

from . import dtypes
from .core import cast, where
from .dtypes import float32, int32, uint32, uint64
from .names import LANGUAGE, LIBDEVICE, MATH, function, offered
from .values import METHODS, binary, is_number, tensor, to_tensor, unary

_STANDARD = (LANGUAGE, METHODS, MATH, LIBDEVICE)
standard = offered(*_STANDARD)
libdevice = offered(LIBDEVICE)

for _name in ("abs", "exp", "log", "sqrt", "rsqrt", "sin", "cos", "erf", "tanh", "sigmoid", "floor", "ceil"):
    for _module in _STANDARD:
        _module[_name] = functools.partial(unary, _name)
for _name in ("rint", "round", "trunc", "reciprocal"):
    LIBDEVICE[_name] = functools.partial(unary, _name)
LIBDEVICE |= {"nearbyint": LIBDEVICE["rint"], "fast_expf": MATH["exp"], "fast_logf": MATH["log"]}
exp, log, sqrt = MATH["exp"], MATH["log"], MATH["sqrt"]


def _floats(*values: Any) -> list[tensor]:
    for value in values:
        if not is_number(value) and not to_tensor(value).dtype.is_floating():
            message = f"Expected dtype fp16/fp32/bf16, but got {value.dtype}"
            fail("unsupported-dtype", message, "convert the operand with `.to(tl.float32)`", TypeError)
    return [cast(value, float32) for value in values]


def _in_float32(formula: Callable[..., tensor]) -> Callable[..., tensor]:
    """Computes in float32, and rounds once to the dtype of the first block."""

    @functools.wraps(formula)
    def rounded(*values: Any) -> tensor:
        return cast(formula(*_floats(*values)), next((it.dtype for it in values if isinstance(it, tensor)), float32))

    return rounded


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
@_in_float32
def fma(x: tensor, y: tensor, z: tensor) -> tensor:
    return x * y + z


@standard
@_in_float32
def exp2(x: tensor) -> tensor:
    return unary("exp", x * math.log(2))


@standard
@_in_float32
def log2(x: tensor) -> tensor:
    return unary("log", x) / math.log(2)


@standard
def umulhi(x: Any, y: Any) -> tensor:
    dtype = (to_tensor(x) if isinstance(x, tensor) else to_tensor(y)).dtype
    if dtype.primitive_bitwidth != 32 or not dtype.is_int():
        fail("unsupported-dtype", f"Expected dtype int32/uint32, but got {dtype}", "convert with `.to(tl.uint32)`")
    return cast(cast(cast(x, uint32), uint64) * cast(cast(y, uint32), uint64) >> 32, dtype)


@offered(LIBDEVICE, MATH)
def pow_(x: Any, y: Any) -> tensor:
    return binary("pow", x, y)


@libdevice
def fmod(x: Any, y: Any) -> tensor:
    return binary("%", x, y)


@libdevice
def relu(x: Any) -> tensor:
    return maximum(x, 0)


@offered(LIBDEVICE, MATH)
def isnan(x: Any) -> Any:
    [wide] = _floats(x)
    return wide != wide


@offered(LIBDEVICE, MATH)
def isinf(x: Any) -> Any:
    return abs(_floats(x)[0]) == math.inf


@offered(LIBDEVICE, MATH, also="isfinited finitef")
def isfinite(x: Any) -> tensor:
    return abs(_floats(x)[0]) < math.inf


@libdevice
def signbit(x: Any) -> tensor:
    return cast(_floats(x)[0], int32, bitcast=True) < 0


@libdevice
@_in_float32
def copysign(x: tensor, y: tensor) -> tensor:
    return where(signbit(y), -abs(x), abs(x))


@libdevice
def nextafter(x: tensor, y: Any) -> tensor:
    whole = dtypes.DTYPES[f"int{x.dtype.primitive_bitwidth}"]
    step = cast(where((y > x) == (x > 0), 1, -1), whole)
    tiny = copysign(cast(cast(1, whole), x.dtype, bitcast=True), y)
    moved = where(x == 0, tiny, cast(cast(x, whole, bitcast=True) + step, x.dtype, bitcast=True))
    return cast(where(isnan(x) | isnan(y), math.nan, where(x == y, y, moved)), x.dtype)


@libdevice
@_in_float32
def log10(x: tensor) -> tensor:
    return unary("log", x) / math.log(10)


@offered(LIBDEVICE, MATH)
@_in_float32
def log1p(x: tensor) -> tensor:
    near = x + 1  # dividing by what was really added makes up for its rounding
    return where((near == 1) | (x > 2.0**24), where(near == 1, x, log(x)), log(near) * (x / (near - 1)))


@libdevice
@_in_float32
def expm1(x: tensor) -> tensor:
    half = unary("tanh", x * 0.5)
    return where(abs(x) < 0.5, 2 * half / (1 - half), exp(x) - 1)


@libdevice
@_in_float32
def hypot(x: tensor, y: tensor) -> tensor:
    large, small = maximum(abs(x), abs(y)), minimum(abs(x), abs(y))
    ratio = where(small == large, 1.0, small / large)
    return where((large > 1e-15) & (large < 1e15), sqrt(x * x + y * y), large * sqrt(1 + ratio * ratio))


@offered(LIBDEVICE, MATH)
@_in_float32
def tan(x: tensor) -> tensor:
    return unary("sin", x) / unary("cos", x)


@offered(LIBDEVICE, MATH)
@_in_float32
def atan(x: tensor) -> tensor:
    small = minimum(abs(x), 1 / abs(x))
    for _ in range(2):  # each halves the angle, until a short series is enough
        small = small / (1 + sqrt(1 + small * small))
    square = small * small
    angle = 4 * small * (1 + square * (-1 / 3 + square * (1 / 5 + square * (-1 / 7 + square / 9))))
    return copysign(where(abs(x) > 1, math.pi / 2 - angle, angle), x)


@offered(LIBDEVICE, MATH)
@_in_float32
def atan2(y: tensor, x: tensor) -> tensor:
    angle = atan(where(abs(x) == abs(y), where(y == 0, 0.0, 1.0), abs(y / x)))
    return copysign(where(signbit(x), math.pi - angle, angle), y)


@libdevice
@_in_float32
def asin(x: tensor) -> tensor:
    return atan(x / sqrt((1 - x) * (1 + x)))


@libdevice
@_in_float32
def acos(x: tensor) -> tensor:
    return 2 * atan(sqrt((1 - x) / (1 + x)))


@libdevice
@_in_float32
def sinh(x: tensor) -> tensor:
    return (expm1(x) - expm1(-x)) * 0.5


@libdevice
@_in_float32
def cosh(x: tensor) -> tensor:
    return (unary("exp", x) + unary("exp", -x)) * 0.5


@libdevice
@_in_float32
def asinh(x: tensor) -> tensor:
    size = abs(x)
    return copysign(where(size > 1e4, log(size) + math.log(2), log1p(size + x * x / (1 + sqrt(1 + x * x)))), x)


@libdevice
@_in_float32
def acosh(x: tensor) -> tensor:
    return where(x > 1e4, log(x) + math.log(2), log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)))


@libdevice
@_in_float32
def atanh(x: tensor) -> tensor:
    return (log1p(x) - log1p(-x)) * 0.5


@libdevice
@_in_float32
def lgamma(x: tensor) -> tensor:
    """Stirling's series at `x + 6`, and the reflection formula below one half."""
    near = where(x < 0.5, 1 - x, x)
    far = near + 6
    series = (far - 0.5) * log(far) - far + math.log(math.tau) / 2 + (1 / 12 - 1 / (360 * far * far)) / far
    value = series - sum(log((near + step) * (near + 5 - step)) for step in range(3))
    sine = abs(unary("sin", math.pi * (x - unary("rint", x))))
    return where(x < 0.5, log(math.pi / sine) - value, value)


@offered(LIBDEVICE, also="tgamma")
@_in_float32
def gamma(x: tensor) -> tensor:
    return where((x < 0) & (unary("floor", x) % 2 != 0), -1.0, 1.0) * unary("exp", lgamma(x))


@libdevice
@_in_float32
def erfinv(x: tensor) -> tensor:
    """Winitzki's approximation, which Newton's method improves where `erf` can still tell its arguments apart."""
    logarithm = log1p(-x) + log1p(x)
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    rough = close = copysign(sqrt(maximum(sqrt(middle * middle - logarithm / 0.147) - middle, 0)), x)
    for _ in range(2):
        close = close - (unary("erf", close) - x) * exp(close * close) * (math.sqrt(math.pi) / 2)
    return where(abs(x) < 0.99999, close, rough)


@libdevice
@_in_float32
def cyl_bessel_i0(x: tensor) -> tensor:
    series, quarter = to_tensor(1.0), x * x / 4
    for k in range(24, 0, -1):
        series = 1 + series * quarter * (1 / (k * k))
    inverse = 1 / (8 * abs(x))
    tail = exp(abs(x)) / sqrt(math.tau * abs(x)) * (1 + inverse * (1 + inverse * (4.5 + inverse * 37.5)))
    return where(abs(x) < 20, series, tail)


@function
def randint4x(seed: Any, offset: Any, n_rounds: int = 10) -> tuple[tensor, ...]:
    """Philox 4x32 (Salmon and others, 2011), keyed by the seed and counted by the offset."""
    key, count = cast(seed, uint64), to_tensor(offset)
    keys = cast(key, uint32), cast(key >> 32, uint32)
    a = cast(count, uint32)
    c = d = a * 0
    b = cast(count >> 32, uint32) if count.dtype.primitive_bitwidth > 32 else c
    for _ in range(n_rounds):
        a, b, c, d = (
            umulhi(c, 0xCD9E8D57) ^ b ^ keys[0],
            c * 0xCD9E8D57,
            umulhi(a, 0xD2511F53) ^ d ^ keys[1],
            a * 0xD2511F53,
        )
        keys = keys[0] + 0x9E3779B9, keys[1] + 0xBB67AE85
    return a, b, c, d


@function
def randint(seed: Any, offset: Any, n_rounds: int = 10) -> tensor:
    return randint4x(seed, offset, n_rounds)[0]


@function
def uint_to_uniform_float(x: tensor) -> tensor:
    bits = cast(x, int32, bitcast=True)
    return (bits ^ (bits >> 31)) * ((1 - 2.0**-24) / 2**31)


@function
def rand(seed: Any, offset: Any, n_rounds: int = 10) -> tensor:
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


@function
def randn(seed: Any, offset: Any, n_rounds: int = 10) -> tensor:
    first, second = map(uint_to_uniform_float, randint4x(seed, offset, n_rounds)[:2])
    return unary("sqrt", -2 * log(maximum(first, 1e-7))) * unary("cos", math.tau * second)
