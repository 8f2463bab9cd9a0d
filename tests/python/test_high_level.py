"""Ascend C's high-level calls against PyTorch in float64, with no auto-sync to cover a missing barrier."""

import math
from pathlib import Path

import jumar
import pytest
import torch
import torch.nn.functional as F
from scripts_in_process import ROOT

DTYPES = [torch.float32, torch.float16]
ROOMS = ["0", "least", "ample"]  # "0" leaves the call to the stack buffer
GUARD_BYTES = 64
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 1e-4, -1e-4, 6e4, -6e4, math.inf, -math.inf, math.nan]

each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=["float32", "float16"])


@pytest.fixture(scope="module")
def operator():
    return jumar.load_op(ROOT / "tests" / "operators" / "high_level")


@pytest.fixture
def call(operator, session):
    def run(name, inputs, count, sizes, room="ample", gives=None):
        gives = gives or inputs[0].dtype
        raw = [tensor.contiguous().flatten().view(torch.uint8) for tensor in (*inputs, inputs[0][:1], inputs[0][:1])]
        size = count * gives.itemsize
        out = operator(
            *raw[:3],
            call=name,
            bytes=size + size % 2 + GUARD_BYTES,
            is_half=inputs[0].element_size() == 2,
            sizes=sizes,
            room=room,
        )
        assert (out[size:] == 0x55).all()
        assert session.diagnostics == []
        return out[:size].view(gives)

    return run


def check(actual, expected, ulps=8, atol=None):
    """float16 is computed in float32 and rounded once."""
    finfo = torch.finfo(actual.dtype)
    rtol = finfo.eps * (ulps if actual.dtype == torch.float32 else 1)
    expected = expected.to(actual.dtype).reshape(actual.shape)
    torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol or finfo.tiny, equal_nan=True)


def spread(limit, dtype):
    sizes = limit * torch.logspace(-6, 0, 500)
    return torch.cat([torch.tensor(SPECIAL), sizes, -sizes, torch.linspace(-1, 1, 1001) * min(limit, 6)]).to(dtype)


OF_ONE = {
    "Log": (torch.log, 1e4),
    "Log2": (torch.log2, 1e4),
    "Log10": (torch.log10, 1e4),
    "Sin": (torch.sin, 6e4),
    "Cos": (torch.cos, 6e4),
    "Tan": (torch.tan, 6e4),
    "Asin": (torch.asin, 1),
    "Acos": (torch.acos, 1),
    "Atan": (torch.atan, 1e4),
    "Sinh": (torch.sinh, 89),
    "Cosh": (torch.cosh, 89),
    "Tanh": (torch.tanh, 100),
    "Asinh": (torch.asinh, 6e4),
    "Acosh": (torch.acosh, 6e4),
    "Atanh": (torch.atanh, 1),
    "Erf": (torch.erf, 20),
    "Erfc": (torch.erfc, 20),
    "Floor": (torch.floor, 1e4),
    "Ceil": (torch.ceil, 1e4),
    "Round": (torch.round, 1e4),
    "Trunc": (torch.trunc, 1e4),
    "Frac": (torch.frac, 1e4),
    "Sign": (torch.sign, 1e4),
    "Sigmoid": (torch.sigmoid, 80),
    "Silu": (F.silu, 80),
}


@each_dtype
@pytest.mark.parametrize("name", OF_ONE)
def test_functions_of_one_argument(call, name, dtype):
    function, limit = OF_ONE[name]
    x = spread(limit, dtype)
    results = [call(name, [x], len(x), [len(x)], room) for room in ROOMS]
    check(results[0], function(x.double()))
    assert all(torch.equal(it.view(torch.uint8), results[0].view(torch.uint8)) for it in results)


@each_dtype
def test_gates(call, dtype):
    x, y = torch.linspace(-8, 8, 777).to(dtype), torch.randn(777).to(dtype)
    wide = x.double()
    gelu = F.gelu(wide, approximate="tanh")
    check(call("Gelu", [x], 777, [777]), gelu, atol=1e-6)
    check(call("FasterGelu", [x], 777, [777]), wide * torch.sigmoid(1.702 * wide), atol=1e-6)
    check(call("GeGLU", [y, x], 777, [777]), y * gelu, atol=1e-6)
    check(call("ReGlu", [y, x], 777, [777]), y * wide.relu())


@each_dtype
@pytest.mark.parametrize(("name", "function", "ulps"), [("Power", torch.pow, 64), ("Fmod", torch.fmod, 0)])
def test_functions_of_two_arguments(call, name, function, ulps, dtype):
    values = torch.cat([torch.tensor([*SPECIAL, 2, 3, -2, -3]), torch.randn(25) * 4]).to(dtype)
    x, y = torch.cartesian_prod(values, values).T.contiguous()
    for room in ROOMS:
        check(call(name, [x, y], len(x), [len(x)], room), function(x.double(), y.double()), ulps)


@each_dtype
def test_a_number_for_an_argument_and_a_call_in_place(call, dtype):
    x = torch.randn(300).to(dtype)
    check(call("Power of a number", [x], 300, [300]), 2 ** x.double())
    check(call("Tanh in place", [x], 300, [300], "least"), x.double().tanh())
    check(call("ArithProgression", [x], 1500, [1500], "least"), torch.arange(1500) * 0.5 - 3, 0)


def test_integers(call):
    x, y = torch.randint(-(2**15), 2**15, (2, 333), dtype=torch.int16)
    assert torch.equal(call("Xor of integers", [x, y], 333, [333]), x ^ y)
    x, y = x.int() % 19 - 9, y.int() % 9
    assert torch.equal(call("Power of integers", [x, y], 333, [333], "least"), x**y)


def test_a_wrong_dtype_is_reported_at_the_call(call):
    with pytest.raises(jumar.DiagnosticError) as raised:
        call("Sin of integers", [torch.zeros(8, dtype=torch.int32)], 8, [8])
    fault = raised.value.args[0]
    loc = fault.labels[0].loc
    assert (fault.code, fault.message) == ("unsupported-dtype", "Sin does not take int32 on this chip")
    assert "Sin of integers" in Path(loc.file).read_text().splitlines()[loc.line - 1]


@each_dtype
def test_a_call_works_in_what_room_it_has_or_says_what_it_needs(call, dtype):
    x = torch.linspace(-9, 9, 333).to(dtype)
    check(call("Sin", [x], 333, [333], "512"), x.double().sin())
    with pytest.raises(jumar.DiagnosticError, match=r"Erf needs .* of UB for temporaries, and has 512"):
        call("Erf", [x], 333, [333], "512")


# Rows, columns, and columns with their padding.
SHAPES = [(1, 5, 16), (3, 70, 80), (300, 16, 16), (2, 2500, 2512)]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)
each_room = pytest.mark.parametrize("room", ["0", "least"])


@each_dtype
@each_shape
@each_room
def test_reductions(call, shape, room, dtype):
    rows, columns, stride = shape
    padded = torch.rand(rows, stride).to(dtype)
    x = padded[:, :columns].double()
    check(call("Sum", [padded], rows, shape, room), x.sum(1))
    check(call("Mean", [padded], rows, shape, room), x.mean(1))
    padded = padded[:, : columns + -columns % (32 // dtype.itemsize)]
    check(call("ReduceMax rows", [padded], rows, shape, room), x.amax(1), 0)
    check(call("ReduceMin columns", [padded], columns, shape, room), x.amin(0), 0)


@each_dtype
@each_shape
@each_room
def test_broadcasts(call, shape, room, dtype):
    rows, columns, _ = shape
    x = torch.randn(max(rows, columns)).to(dtype)
    check(call("Broadcast rows", [x[:rows]], rows * columns, shape, room), x[:rows, None].expand(rows, columns), 0)
    check(call("Broadcast columns", [x[:columns]], rows * columns, shape, room), x[:columns].expand(rows, columns), 0)


@each_dtype
@each_shape
@each_room
def test_softmax_and_its_kin(call, shape, room, dtype):
    rows, columns, stride = shape
    block = 32 // dtype.itemsize
    padded, gradient = torch.randn(2, rows, stride).to(dtype)
    x, g = padded[:, :columns].double(), gradient[:, :columns].double()

    def results(name, inputs, statistics):
        out = call(name, inputs, rows * (stride + statistics * block), shape, room)
        return out[: rows * stride].view(rows, stride)[:, :columns], *out[rows * stride :].view(statistics, rows, block)

    largest = x.amax(1, keepdim=True)
    expected = x.softmax(1), (x - largest).exp().sum(1, keepdim=True), largest
    for actual, wanted in zip(results("SoftMax", [padded], 2), expected, strict=True):
        check(actual, wanted.expand(actual.shape))

    old_sum, old_max = (torch.rand(2, rows, 1) * 4).to(dtype)
    largest = torch.maximum(largest, old_max)
    terms, rescale = (x - largest).exp(), (old_max - largest).exp()
    expected = terms, rescale * old_sum + terms.sum(1, keepdim=True), largest, rescale
    inputs = [padded, old_sum.expand(rows, block), old_max.expand(rows, block)]
    for actual, wanted in zip(results("SoftmaxFlashV2", inputs, 3), expected, strict=True):
        check(actual, wanted.expand(actual.shape))

    check(*results("SoftmaxGrad", [padded, gradient], 0), (g - (g * x).sum(1, keepdim=True)) * x, 32, atol=1e-4)


@each_dtype
@each_shape
@each_room
def test_norms(call, shape, room, dtype):
    rows, columns, stride = shape
    padded, (gamma, beta) = torch.randn(rows, stride).to(dtype), torch.randn(2, stride).to(dtype)
    x, weight, bias = (it[..., :columns].double() for it in (padded, gamma, beta))
    epsilon = torch.tensor(1e-3, dtype=dtype).item()
    out = call("RmsNorm", [padded, gamma], rows * stride, shape, room)
    check(out.view(rows, stride)[:, :columns], F.rms_norm(x, [columns], weight, epsilon))
    room_for_one = rows * 32 // dtype.itemsize
    out = call("LayerNorm", [padded, gamma, beta], rows * stride + 2 * room_for_one, shape, room)
    y, mean, variance = out.split([rows * stride, room_for_one, room_for_one])
    check(y.view(rows, stride)[:, :columns], F.layer_norm(x, [columns], weight, bias, epsilon), atol=2e-6)
    check(mean[:rows], x.mean(1), atol=1e-6)
    check(variance[:rows], x.var(1, correction=0))


@each_dtype
def test_calls_that_move_elements(call, dtype):
    x = torch.rand(5, 48).to(dtype)
    sums = x.double().cumsum(1)
    check(call("CumSum", [x], 6 * 48, [5, 48]), torch.cat([sums, sums[-1:]]))
    mask = torch.randint(0, 2, (5, 64), dtype=torch.uint8)
    check(call("Select", [x, mask], 5 * 48, [5, 48, 64]), x.masked_fill(mask[:, :48].bool(), -1), 0)
    check(call("Pad", [x[:, :13]], 5 * 16, [5, 13, 0, 2]), F.pad(x[:, :13], (1, 2), value=7), 0)
    x = torch.linspace(-20, 20, 320).to(dtype)
    expected = (x.half() * 8 + 3).round().clamp(-128, 127).to(torch.int8)
    assert torch.equal(call("AscendQuant", [x], 320, [320], gives=torch.int8), expected)
