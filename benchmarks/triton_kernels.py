"""Triton kernels at realistic sizes. Run as a script, it times them with whichever `triton` it finds."""

import json
import time

import torch
import triton.language as tl
from torch.nn import functional

import triton


@triton.jit
def swiglu(gate, up, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(gate + at, at < n).to(tl.float32)
    tl.store(out + at, x * tl.sigmoid(x) * tl.load(up + at, at < n), at < n)


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + columns
    row = tl.load(x + at, columns < n, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), columns < n)


@triton.jit
def rms_norm(x, weight, out, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    row = tl.load(x + at).to(tl.float32)
    tl.store(out + at, row * tl.rsqrt(tl.sum(row * row, 0) / N + 1e-6) * tl.load(weight + tl.arange(0, N)))


@triton.jit
def embedding(table, ids, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    tokens, columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, WIDTH)
    rows = tl.load(table + tl.load(ids + tokens)[:, None] * WIDTH + columns)
    tl.store(out + tokens[:, None] * WIDTH + columns, rows)


@triton.jit
def matmul(a, b, out, N: tl.constexpr, BLOCK: tl.constexpr):
    span = tl.arange(0, BLOCK)
    rows, columns = tl.program_id(0) * BLOCK + span[:, None], tl.program_id(1) * BLOCK + span
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, N, BLOCK):
        total += tl.dot(tl.load(a + rows * N + k + span), tl.load(b + (k + span[:, None]) * N + columns))
    tl.store(out + rows * N + columns, total)


@triton.jit
def attention(q, k, v, out, N: tl.constexpr, D: tl.constexpr, BLOCK: tl.constexpr):
    head = tl.program_id(1) * N * D + tl.arange(0, BLOCK)[:, None] * D + tl.arange(0, D)
    queries = tl.load(q + head + tl.program_id(0) * BLOCK * D)
    best, weight = tl.full([BLOCK], -float("inf"), tl.float32), tl.zeros([BLOCK], tl.float32)
    total = tl.zeros([BLOCK, D], tl.float32)
    for first in range(0, N, BLOCK):
        scores = tl.dot(queries, tl.trans(tl.load(k + head + first * D))) * D**-0.5
        new_best = tl.maximum(best, tl.max(scores, 1))
        powers, fade = tl.exp(scores - new_best[:, None]), tl.exp(best - new_best)
        weight = weight * fade + tl.sum(powers, 1)
        total = total * fade[:, None] + tl.dot(powers.to(tl.float16), tl.load(v + head + first * D))
        best = new_best
    tl.store(out + head + tl.program_id(0) * BLOCK * D, total / weight[:, None])


def cases():
    """A title, a launch that takes the tensors and the output, the tensors, and the float32 reference."""
    torch.manual_seed(0)
    x, y = torch.randn(2, 2048, 4096).half()
    yield (
        "SwiGLU, 2048 x 4096",
        lambda *tensors: swiglu[x.numel() // 4096,](*tensors, x.numel(), 4096),
        (x, y),
        functional.silu(x.float()) * y,
    )
    yield (
        "RMS norm, 2048 x 4096",
        lambda *tensors: rms_norm[2048,](*tensors, 4096),
        (x, y[0]),
        functional.rms_norm(x.float(), [4096], y[0].float(), 1e-6),
    )
    scores = torch.randn(2048, 3000)
    yield "softmax, 2048 x 3000", lambda *tensors: softmax[2048,](*tensors, 3000, 4096), (scores,), scores.softmax(1)
    table, ids = x.view(-1, 1024), torch.randint(8192, (8192,))
    yield (
        "embedding, 8192 x 1024",
        lambda *tensors: embedding[512,](*tensors, 1024, 16),
        (table, ids),
        table[ids].float(),
    )
    a, b = torch.randn(2, 1024, 1024).half()
    yield "GEMM, 1024 cubed", lambda *tensors: matmul[8, 8](*tensors, 1024, 128), (a, b), a.float() @ b.float()
    qkv = torch.randn(3, 8, 1024, 64).half()
    yield (
        "attention, 8 x 1024 x 64",
        lambda *tensors: attention[8, 8](*tensors, 1024, 64, 128),
        tuple(qkv),
        functional.scaled_dot_product_attention(*qkv.float()),
    )


def measure(device, rounds):
    """The least processor time of each case, whose values are checked. Jumar's first launch also compiles."""
    seconds = {}
    for title, launch, inputs, expected in cases():
        tensors = [
            tensor.to(device, copy=True) for tensor in (*inputs, torch.zeros_like(expected, dtype=inputs[0].dtype))
        ]
        for _ in range(rounds):
            started = time.process_time()
            launch(*tensors)
            seconds[title] = min(seconds.get(title, float("inf")), time.process_time() - started)
        torch.testing.assert_close(
            tensors[-1].cpu().float(), expected, rtol=1e-2, atol=expected.abs().mean().item() / 100
        )
    return seconds


if __name__ == "__main__":
    print(json.dumps(measure("cpu", rounds=2)))
