"""The functions that the compiler composes are as accurate as docs/language.md says."""

import math

import pytest
import torch
from generated import Kernel

COUNT = 8192
EPSILON = 2.0**-23


def computed(expression, *operands):
    dtype = str(operands[0].dtype).removeprefix("torch.")
    loop = f"for i in T.Parallel({len(operands[0])}):\n    R[i] = {expression}"
    arguments = {**dict(zip("XY", operands, strict=False)), "R": torch.zeros_like(operands[0])}
    return Kernel("expert", loop.replace("DTYPE", repr(dtype)), arguments).run()["R"]


def sweep(largest):
    """Evenly spaced, and evenly spaced in magnitude down to 1e-20, with both signs."""
    sizes = torch.cat([torch.linspace(0, largest, COUNT), torch.logspace(-20, math.log10(largest), COUNT)])
    return torch.cat([sizes, -sizes])


@pytest.mark.parametrize(
    ("name", "largest", "relative", "absolute"),
    [
        ("sigmoid", 80, 2 * EPSILON, 0),
        ("tanh", 2, 4 * EPSILON, 0),
        ("tanh", 100, 4 * EPSILON, 0),
        ("erf", 6, 5 * EPSILON, 0),
        ("sin", 1.5, 2 * EPSILON, 0),
        ("sin", 1e4, 0, 2e-7),
        ("cos", 1e4, 0, 2e-7),
        ("sin", 1e5, 0, 2e-6),
        ("cos", 1e5, 0, 2e-6),
    ],
)
def test_float32_error(name, largest, relative, absolute):
    x = sweep(largest)
    exact = getattr(torch, name)(x.double())
    torch.testing.assert_close(computed(f"T.{name}(X[i])", x).double(), exact, rtol=relative, atol=absolute)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["sigmoid", "tanh", "erf", "sin", "cos"])
def test_16_bit_results_are_within_a_unit_in_the_last_place(name, dtype):
    x = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    x = x[x.abs() <= 80]
    exact, info = getattr(torch, name)(x.double()), torch.finfo(dtype)
    torch.testing.assert_close(computed(f"T.{name}(X[i])", x).double(), exact, rtol=info.eps, atol=info.tiny)


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "erf", "sin", "cos"])
def test_infinities_and_nan(name):
    huge = [1e30, -1e30] if name not in ("sin", "cos") else []
    x = torch.tensor([math.inf, -math.inf, math.nan, 0.0, *huge])
    torch.testing.assert_close(computed(f"T.{name}(X[i])", x), getattr(torch, name)(x), equal_nan=True)


def test_the_error_of_a_power_grows_with_its_logarithm():
    x, y = torch.logspace(-3, 3, COUNT), torch.rand(COUNT) * 20 - 10
    exact = x.double() ** y.double()
    error = (computed("T.pow(X[i], Y[i])", x, y) / exact - 1).abs()
    assert (error <= 2 * EPSILON * (1 + exact.log().abs())).all()


def test_special_cases_of_a_power():
    bases = torch.tensor([0, 1, -1, 2, -2, 0.5, -0.5, math.inf, -math.inf, math.nan])
    x, y = torch.cartesian_prod(bases, torch.cat([bases, torch.tensor([3, -3, 1e30])])).T.contiguous()
    torch.testing.assert_close(computed("T.pow(X[i], Y[i])", x, y), x**y, equal_nan=True)


@pytest.mark.parametrize("exponent", [0, 1, 2, 7, -1, -2, 0.5, -0.5, 2.5])
def test_constant_exponents(exponent):
    x = torch.linspace(-4, 4, 65)
    torch.testing.assert_close(computed(f"T.pow(X[i], {exponent})", x), x**exponent, equal_nan=True)


def test_integer_powers():
    x, y = torch.cartesian_prod(torch.arange(-3, 4), torch.arange(-3, 20)).T.contiguous().int()
    assert torch.equal(computed("T.pow(X[i], Y[i])", x, y), x**y)
