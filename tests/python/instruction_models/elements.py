"""Elements as the device stores, compares and rounds them."""

from fractions import Fraction

import numpy as np


def storage(dtype):
    return np.dtype({"bfloat16": "uint16", "bool": "uint8"}.get(dtype, dtype))


def is_float(dtype):
    return "float" in dtype


def widen(raw, dtype):
    """Stored elements as float64, or integers as they are."""
    if dtype == "bfloat16":
        raw = (raw.astype(np.uint32) << 16).view(np.float32)
    return raw.astype(np.float64) if is_float(dtype) else raw


def narrow(values, dtype):
    """To stored elements, ties to even, with the one NaN that the device gives."""
    if not is_float(dtype):
        return np.asarray(values).astype(storage(dtype))
    values = np.where(np.isnan(values), np.nan, values)
    if dtype != "bfloat16":
        return values.astype(dtype)
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def samples(rng, dtype, count, special=True):
    if not is_float(dtype):
        values = np.frombuffer(rng.bytes(count * storage(dtype).itemsize), storage(dtype))
        return values >> rng.integers(0, 8 * values.itemsize, count).astype(values.dtype)
    values = rng.standard_normal(count)
    if special:
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 65504, 65520, 2.0**-24, 2.0**-25, 1e-40, 2.0**31, -(2.0**63), 3e38]
        kinds = [
            values,
            values * 10.0 ** rng.integers(-6, 6, count),
            np.round(values * 4) / 2,
            rng.choice(edges, count),
        ]
        kinds += [1 + rng.integers(0, 64, count) * 2.0**-11, -1 - rng.integers(0, 64, count) * 2.0**-8]
        values = np.choose(rng.choice(6, count, p=[0.4, 0.25, 0.2, 0.03, 0.06, 0.06]), kinds)
    return narrow(values, dtype)


def maximum(a, b):
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def minimum(a, b):
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def relu(a):
    return np.where(a <= 0, 0, a)


# Significant bits, the exponent of the smallest step, and the largest value.
FORMATS = {"float16": (11, -24, 65504), "bfloat16": (8, -133, 2**128 - 2**120), "float32": (24, -149, 2**128 - 2**104)}


def round_exactly(value, dtype, mode):
    """One number to `dtype`, or to a whole number, in rational arithmetic."""
    if value != value or value in (0, np.inf, -np.inf):
        return value
    exact, step = abs(Fraction(value)), Fraction(1)
    if dtype is not None:
        digits, lowest, largest = FORMATS[dtype]
        step = Fraction(2) ** max(exact.numerator.bit_length() - exact.denominator.bit_length() + 1 - digits, lowest)
    down, rest = divmod(exact / step, 1)
    away = {
        "CAST_FLOOR": value < 0, "CAST_CEIL": value > 0, "CAST_TRUNC": False, "CAST_ODD": down % 2 == 0,
        "CAST_ROUND": rest >= 0.5,
    }.get(mode, rest > 0.5 or (rest == 0.5 and down % 2 == 1))  # fmt: skip
    size = (down + (rest > 0 and away)) * step
    if dtype is not None and size > largest:
        inward = mode in ("CAST_TRUNC", "CAST_ODD", "CAST_FLOOR" if value > 0 else "CAST_CEIL")
        size = largest if inward else np.inf
    return float(size) * (1 if value > 0 else -1)


def cast_values(values, source, target, mode):
    if source == target:
        return narrow(np.array([round_exactly(value, None, mode) for value in values.tolist()]) + 0.0, target)
    if is_float(target):
        return narrow(np.array([round_exactly(value, target, mode) for value in values.tolist()], float), target)
    whole = [round_exactly(value, None, mode) if is_float(source) else value for value in values.tolist()]
    limits = np.iinfo(target)
    return np.array([int(min(max(value, limits.min), limits.max)) if value == value else 0 for value in whole], target)
