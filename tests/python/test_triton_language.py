"""Triton's operations, types and control flow, against PyTorch."""

import os
import random
import re

import pytest
import torch
import triton.language as tl
from torch.testing import assert_close
from triton.language.extra.cann import extension

import triton

FORMULA = """
import triton
import triton.language as tl
from triton.language.extra.cann import extension, libdevice

@triton.jit
def larger(a, b):
    return tl.maximum(a, b)

@triton.jit
def kernel(xs, ys, out, R: tl.constexpr, C: tl.constexpr):
    at = tl.arange(0, R)[:, None] * C + tl.arange(0, C)
    x, y = tl.load(xs + at), tl.load(ys + at)
    result = {}
    tl.static_assert(result.dtype == out.dtype.element_ty, f"the result is {{result}}")
    tl.store(out + tl.arange(0, result.numel), tl.reshape(result, result.numel))
"""
F32, F16, BF16, I8, I32 = torch.float32, torch.float16, torch.bfloat16, torch.int8, torch.int32
FORMULAS = [
    # Triton's promotions: a Python number adapts, and 16-bit floats divide in float32.
    ("x * 0.1 + y", F16, lambda x, y: x * torch.tensor(0.1, dtype=F16) + y),
    ("x / y", F16, lambda x, y: x.float() / y),
    ("x + y.to(tl.float32)", BF16, lambda x, y: x.float() + y),
    ("x * 3 + y", I8, lambda x, y: x * 3 + y),
    ("x * 0.5", I32, lambda x, y: x * 0.5),
    ("x // (y | 1) * 100 + x % (y | 1)", I32, lambda x, y: x.div(y | 1, rounding_mode="trunc") * 100 + x.fmod(y | 1)),
    ("(x << 3) ^ (y >> 1) ^ ~x", I32, lambda x, y: (x << 3) ^ (y >> 1) ^ ~x),
    ("(x * 90).to(tl.int8)", F32, lambda x, y: (x * 90).int().to(I8)),
    ("tl.cast(x * 90, tl.int8, overflow_mode='saturate')", I32, lambda x, y: (x * 90).clamp(-128, 127).to(I8)),
    ("x.to(tl.int32, bitcast=True)", F32, lambda x, y: x.view(I32)),
    ("(x > 0 and y > 0) or not x < y", F32, lambda x, y: (x > 0) & (y > 0) | (x >= y)),
    ("tl.where(x > y, x > 0, y > 0)", I8, lambda x, y: torch.where(x > y, x > 0, y > 0)),
    ("tl.clamp(x, -1, 2) + tl.floor(y) + x % 1.5", F32, lambda x, y: x.clamp(-1, 2) + y.floor() + x.fmod(1.5)),
    ("tl.exp2(x) + tl.log2(tl.abs(y))", F32, lambda x, y: x.exp2() + y.abs().log2()),
    ("libdevice.atan2(x, y) + libdevice.asinh(x)", F32, lambda x, y: x.atan2(y) + x.asinh()),
    (
        "libdevice.expm1(x * 1e-4) / libdevice.log1p(x * 1e-4)",
        F32,
        lambda x, y: (x * 1e-4).expm1() / (x * 1e-4).log1p(),
    ),
    ("libdevice.erfinv(tl.sin(x) * 0.9)", F32, lambda x, y: (x.sin() * 0.9).erfinv()),
    ("libdevice.lgamma(x) + 10", F32, lambda x, y: x.lgamma() + 10),
    ("tl.log(libdevice.cyl_bessel_i0(x * 6))", F32, lambda x, y: (x * 6).i0().log()),
    (
        "libdevice.asin(tl.sin(x) / 2) + 3 * libdevice.acos(tl.sin(y) / 2)",
        F32,
        lambda x, y: (x.sin() / 2).asin() + 3 * (y.sin() / 2).acos(),
    ),
    ("libdevice.sinh(x) * libdevice.cosh(y)", F32, lambda x, y: x.sinh() * y.cosh()),
    (
        "libdevice.acosh(tl.abs(x) + 2) * libdevice.atanh(y / 16)",
        F32,
        lambda x, y: (x.abs() + 2).acosh() * (y / 16).atanh(),
    ),
    ("libdevice.tan(x / 8) * libdevice.atan(y)", F32, lambda x, y: (x / 8).tan() * y.atan()),
    ("libdevice.log10(libdevice.hypot(x, y))", F32, lambda x, y: x.hypot(y).log10()),
    ("libdevice.gamma(tl.sin(x) / 4 - 0.5) / 10", F32, lambda x, y: -(x.sin() / 4 - 0.5).lgamma().exp() / 10),
    ("libdevice.copysign(tl.fma(x, y, 1), y)", F16, lambda x, y: (x.float() * y + 1).copysign(y).half()),
    ("libdevice.nextafter(x, y).to(tl.int16, bitcast=True)", F16, lambda x, y: x.nextafter(y).view(torch.int16)),
    (
        "libdevice.nextafter(1.5, y).to(tl.int32, bitcast=True)",
        F32,
        lambda x, y: torch.tensor(1.5).nextafter(y).view(I32),
    ),
    ("libdevice.isnan(tl.sqrt(x)) ^ libdevice.signbit(y)", F32, lambda x, y: (x < 0) ^ (y < 0)),
    (
        "libdevice.isinf(x * 3e4) ^ libdevice.isfinited(y * 3e4)",
        F16,
        lambda x, y: (x * 3e4).isinf() ^ (y * 3e4).isfinite(),
    ),
    ("tl.umulhi(tl.abs(x) << 20, tl.abs(y) << 20)", I32, lambda x, y: (x * y).abs() << 8),
    ("tl.sum(x, 1)", I8, lambda x, y: x.sum(1, dtype=I32)),
    ("tl.sum(x > y)", F32, lambda x, y: (x > y).sum(dtype=I32)),
    ("x - tl.max(x, 0, keep_dims=True)", F16, lambda x, y: x.float() - x.amax(0)),
    ("tl.min(x.T, 1)", F32, lambda x, y: x.amin(0)),
    ("tl.argmax(x // 4, 1)", I32, lambda x, y: x.div(4, rounding_mode="trunc").argmax(1).int()),
    ("tl.argmin(x, None)", BF16, lambda x, y: x.argmin().int()),
    ("tl.softmax(x, 1)", F32, lambda x, y: x.softmax(1)),
    ("tl.cumsum(x, 1, reverse=True)", F32, lambda x, y: x.flip(1).cumsum(1).flip(1)),
    ("tl.associative_scan(x, 0, larger)", I32, lambda x, y: x.cummax(0).values),
    ("tl.reduce(x, 1, larger)", F16, lambda x, y: x.amax(1)),
    ("tl.sort(x, 1, descending=True)", F32, lambda x, y: x.sort(1, descending=True).values),
    ("tl.histogram(tl.ravel(x & 3), 4)", I32, lambda x, y: (x & 3).flatten().bincount().int()),
    ("x.reshape(3, 2, C).permute(2, 0, 1)", F16, lambda x, y: x.view(3, 2, -1).permute(2, 0, 1)),
    ("tl.flip(tl.interleave(x, y), 0)", F32, lambda x, y: torch.stack([x, y], -1).flip(0)),
    ("tl.split(tl.join(x, y))[1]", I32, lambda x, y: y),
    ("tl.gather(x, tl.abs(y) % C, 1)", I32, lambda x, y: x.gather(1, y.abs().long() % 20)),
    ("extension.extract_slice(x, (1, 3), (2, 8), (3, 2))", F32, lambda x, y: x[1:5:3, 3:19:2]),
    ("y + extension.get_element(x, (4, 7))", F16, lambda x, y: y + x[4, 7]),
    ("tl.dot(x, y.T)", I8, lambda x, y: x.int() @ y.int().t()),
    ("tl.dot(x.T, y * 2, out_dtype=tl.float16)", F16, lambda x, y: x.t() @ (y * 2)),
    ("tl.dot(x.reshape(2, 3, C), y.reshape(2, C, 3))", F32, lambda x, y: x.view(2, 3, 20) @ y.view(2, 20, 3)),
]


@pytest.mark.parametrize(("formula", "dtype", "reference"), FORMULAS, ids=[row[0] for row in FORMULAS])
def test_formula(triton_module, formula, dtype, reference):
    x, y = (torch.randn(2, 6, 20) * (2 if dtype.is_floating_point else 20)).to(dtype)
    expected = reference(x, y).flatten()
    out = torch.zeros_like(expected).npu()
    triton_module(FORMULA.format(formula)).kernel[1,](x.npu(), y.npu(), out, 6, 20)
    assert_close(out.cpu(), expected)


@triton.jit
def philox(out, normal):
    words = tl.randint4x(0, tl.arange(0, 1))
    for i in tl.static_range(4):
        tl.store(out + i + tl.arange(0, 1), words[i])
    tl.store(normal + tl.arange(0, 2048), tl.randn(7, tl.arange(0, 2048)))


def test_random_numbers_are_philox():
    out, normal = torch.zeros(4, dtype=torch.int64).npu(), torch.zeros(2048).npu()
    philox[1,](out, normal)
    assert out.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # the known answer for a key and count of 0
    assert abs(normal.mean()) < 0.1 and abs(normal.std() - 1) < 0.1


@triton.jit
def matmul(a, b, c, m, n, k, WRAPS: tl.constexpr, BLOCK: tl.constexpr):
    rows, columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    depth = tl.arange(0, BLOCK)
    left = a + (rows % m if WRAPS else rows)[:, None] * k + depth
    right = b + depth[:, None] * n + (columns % n if WRAPS else columns)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for done in range(0, k, BLOCK):
        x = tl.load(left, (depth < k - done)[None, :] & (WRAPS or rows[:, None] < m))
        y = tl.load(right, (depth < k - done)[:, None] & (WRAPS or columns[None, :] < n))
        total += tl.dot(x, y)
        left += BLOCK
        right += BLOCK * n
    tl.store(c + rows[:, None] * n + columns, total, (rows[:, None] < m) & (columns < n))


@pytest.mark.parametrize("via", ["ir", "ascendc"])
@pytest.mark.parametrize(("wraps", "m", "n"), [(False, 70, 50), (True, 64, 96), (True, 70, 50)])
def test_a_product_stays_on_the_cube_core_unless_its_columns_wrap(new_session, via, wraps, m, n):
    new_session(via=via)
    a, b, c = (torch.randn(shape).half().npu() for shape in ((m, 100), (100, n), (m, n)))
    compiled = matmul[triton.cdiv(m, 32), triton.cdiv(n, 32)](a, b, c, m, n, 100, wraps, 32)
    assert_close(c, a @ b, atol=1e-2, rtol=1e-2)
    assert ("on vector" in compiled.prepare().lowered.text()) == (wraps and n % 32 != 0)


@triton.jit
def attention(q, k, v, out, n, D: tl.constexpr, BLOCK: tl.constexpr):
    start = tl.program_id(0) * BLOCK
    keys = tl.make_block_ptr(k, (D, n), (1, D), (0, 0), (D, BLOCK), (0, 1))
    values = tl.make_block_ptr(v, (n, D), (D, 1), (0, 0), (BLOCK, D), (1, 0))
    queries = tl.load(tl.make_block_ptr(q, (n, D), (D, 1), (start, 0), (BLOCK, D), (1, 0)), boundary_check=(0,))
    best, weight = tl.full([BLOCK], -float("inf"), tl.float32), tl.zeros([BLOCK], tl.float32)
    total = tl.zeros([BLOCK, D], tl.float32)
    for first in range(0, start + 1, BLOCK):
        scores = tl.dot(queries, tl.load(keys, boundary_check=(1,))) * D**-0.5
        scores = tl.where(start + tl.arange(0, BLOCK)[:, None] >= first + tl.arange(0, BLOCK), scores, -float("inf"))
        old, best = best, tl.maximum(best, tl.max(scores, 1))
        powers, fade = tl.exp(scores - best[:, None]), tl.exp(old - best)
        weight = weight * fade + tl.sum(powers, 1)
        total = tl.dot(powers.to(tl.float16), tl.load(values, boundary_check=(0,)), total * fade[:, None])
        keys, values = tl.advance(keys, (0, BLOCK)), tl.advance(values, (BLOCK, 0))
    result = tl.make_block_ptr(out, (n, D), (D, 1), (start, 0), (BLOCK, D), (1, 0))
    tl.store(result, total / weight[:, None], boundary_check=(0,))


def test_causal_attention_gives_the_same_bits_through_both_doors(new_session):
    q, k, v, *outs = torch.randn(5, 150, 64).half().npu()
    for via, out in zip(("ir", "ascendc"), outs, strict=True):
        assert new_session(via=via).slow_paths == {}
        attention[5,](q, k, v, out, 150, 64, 32)
    assert_close(outs[0], torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True), atol=2e-3, rtol=0)
    assert torch.equal(*outs)


@triton.jit
def repeat_product(counts, a, out):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
    total = tl.zeros((16, 16), tl.float32)
    for step in range(3):
        for _ in range(tl.max(tl.load(counts + step * 4 + tl.arange(0, 4)))):
            total = tl.dot(tl.load(a + at), tl.load(a + at), total)
    tl.store(out + at, total)


def test_a_reduction_can_steer_the_cube_core():
    counts, a, out = torch.tensor([0, 2, 1, 0, 0, 0, 0, 0, 3, 1, 1, 1]).int().npu(), *torch.randn(2, 16, 16).npu()
    repeat_product[1,](counts, a, out)
    assert_close(out, 5 * a @ a, atol=1e-4, rtol=1e-4)


@triton.jit
def sign_of(x):
    if x > 0:
        return 1, x
    if x == 0:
        return 0, 100
    return -1, -x


@triton.jit
def collatz(starts, out):
    me = tl.program_id(0)
    sign, n = sign_of(tl.load(starts + me))
    if n == 5:
        return
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += sign
    tl.store(out + me, steps)


def test_returns_and_while_loops():
    out = torch.full((5,), 99).npu()
    collatz[5,](torch.tensor([27, -6, 0, 5, 1]).int().npu(), out)
    assert out.tolist() == [111, -8, 0, 99, 0]


def test_unpacking_ignores_surplus_values(triton_module):
    source = "import triton\n@triton.jit\ndef kernel(p):\n    a, b = 3, 4, 5\n    (p + a).store(b)\n"
    triton_module(source).kernel[1,](out := torch.zeros(4).npu())
    assert out.tolist() == [0, 0, 0, 4]


@triton.jit
def fill_rows(out, n):
    rows = tl.zeros((4, 16), tl.float32)
    for i in range(n, 0, -1):
        rows = extension.insert_slice(rows, tl.full((1, 16), i, tl.float32), (i, 0), (1, 16), (1, 1))
    tl.store(out + tl.arange(0, 64), tl.ravel(rows))


def test_slices_are_inserted_at_run_time_offsets():
    out = torch.ones(4, 16).npu()
    fill_rows[1,](out, 2)
    assert torch.equal(out.cpu(), torch.tensor([0.0, 1, 2, 0])[:, None].expand(4, 16))


# Programs from a seed, which hand blocks, indices and scalars through loops and branches. Their text is also Python.

STEPS = [
    "{x} = {y} + {z}",
    "{x} = maximum({y}, {z} * 0.5) - 1",
    "{x}, {y} = {y}, {x}",
    "{x} = {y}",
    "{x} = where({i} < {s} + 9, {y}, {z})",
    "{x} = {y} - load(source + ({i} & 63))",
    "{x} = {y} + load(pointers)",
    "{x} = flip({y}, 0) + {x}",
    "{x} = {y} + {s}",
    "{s} = {t} + 1",
    "{s} = ({s} + {t}) % 7",
    "{s} = ({x} > {y}).sum()",
    "{i} = {j} + {s}",
    "{i} += 2",
    "{i} = {j} * 2 % 31",
    "pointers += 3",
    "pointers = pointers + {s} % 3",
]
PROGRAM = """
def body(source, pointers, a, b, c, i, j, s, t, load, where, maximum, flip):
{}
    return a + b * 2 + c * 3 + i + j * 2 + s + t * 2 + load(pointers)

import triton
import triton.language as tl

traced = triton.jit(body)

@triton.jit
def kernel(source, out, s, t):
    i = tl.arange(0, 24)
    a, b, c = tl.load(source + i), tl.load(source + 24 + i), tl.zeros([24], tl.float32)
    tl.store(out + i, traced(source, source + i, a, b, c, i, i * 2, s, t, tl.load, tl.where, tl.maximum, tl.flip))
"""


def random_block(rng, depth):
    lines = []
    for _ in range(rng.randint(2, 4)):
        names = dict(zip("xyzijst", [*rng.sample("abc", 3), *rng.sample("ij", 2), *rng.sample("st", 2)], strict=True))
        openings = [f"for _ in range({rng.choice(['3', 's % 3', 't % 4, 0, -2'])}):", f"if {names['s']} % 2 == 0:"]
        if depth < 3 and rng.random() < 0.4:
            lines += [opening := rng.choice(openings), *random_block(rng, depth + 1)]
            lines += ["else:", *random_block(rng, depth + 1)] if opening.startswith("if") and rng.random() < 0.5 else []
        else:
            lines.append(rng.choice(STEPS).format(**names))
    return [f"    {line}" for line in lines]


FIRST, LAST = map(int, os.environ.get("JUMAR_SEEDS", "0:30").split(":"))


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_any_program(seed, triton_module):
    text = "\n".join(random_block(random.Random(seed), 1) + random_block(random.Random(-seed), 1))
    # PyTorch's `+=` would change a block that another name shares.
    module = triton_module(PROGRAM.format(text))
    plain = triton_module(PROGRAM.format(re.sub(r"(\w+) \+=", r"\1 = \1 +", text)))
    source, out, i = torch.randint(-8, 8, (2000,)).float(), torch.zeros(24).npu(), torch.arange(24)
    module.kernel[1,](source.npu(), out, 2, 5)
    a, b, c = source[:24], source[24:48], torch.zeros(24)
    tools = source.__getitem__, torch.where, torch.maximum, lambda x, axis: x.flip(axis)
    assert torch.equal(out.cpu(), plain.body(0, i, a, b, c, i, i * 2, 2, 5, *tools)), text
