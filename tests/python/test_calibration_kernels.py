"""The kernels that the timing model is fitted to are real: on small shapes, right values and no hazard."""

from dataclasses import replace

import pytest
import torch
from jumar import _core

from calibration import recipes
from calibration.kernels.add import CLEAR_OF_CONFLICTS, TWO_SLOTS, repeated_add, streamed_add
from calibration.kernels.attention import attention
from calibration.kernels.loads import loads
from calibration.kernels.matmul import Rectangles, matmul
from calibration.kernels.rope import rope
from calibration.kernels.top_k import COLUMNS, PITCH, top_k

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}


def run(text, *inputs):
    executable = _core.Executable(_core.parse_kernel(text))
    binding = executable.bind([(str(x.dtype).removeprefix("torch."), x.shape) for x in inputs])
    given = iter(inputs)
    tensors = [
        next(given) if it.role == "input" else torch.empty(it.shape, dtype=getattr(torch, it.dtype))
        for it in binding.tensors
    ]
    result = executable.launch(binding, [x.data_ptr() for x in tensors], _core.LaunchOptions(threads=1))
    assert [str(d) for d in binding.diagnostics + result.diagnostics] == []
    return [x for x, it in zip(tensors, binding.tensors, strict=True) if it.role == "output"]


@pytest.mark.parametrize(
    "options",
    [
        {"tile": 4096, "pipe": "s"},
        {"tile": 4096},
        {"tile": 16384, "slots": TWO_SLOTS, "uncached": True},
        {"tile": 16256, "slots": CLEAR_OF_CONFLICTS},
    ],
)
def test_streamed_add(options):
    x, y = torch.randn(2, 13, 8192).half()
    assert torch.equal(run(streamed_add(13, 8192, 2, **options), x, y)[0], x + y)


@pytest.mark.parametrize("layout", recipes.BANK_LAYOUTS)
def test_repeated_add(layout):
    _, y_at, z_at, (block, repeat) = layout
    x, y = torch.randint(100, (2, 4096)).float()
    read = x.as_strided((64, 8, 8), (8 * repeat, 8 * block, 1)).flatten()
    assert torch.equal(run(repeated_add(*layout, trips=3), x, y)[0], y + read * (3 if z_at == y_at else 1))


@pytest.mark.parametrize("memory", ["ub", "l1"])
@pytest.mark.parametrize(
    "options", [{}, {"passes": 2, "strips": 4}, {"walk": "all rows"}, {"walk": "all rows, staggered"}]
)
def test_loads_read_the_rows_that_they_should(memory, options):
    x = torch.randn(96, 320).half()
    copies = torch.zeros(3, *x.shape).half()
    run(loads(memory, x.shape, (16, 48), 3, echo=True, **options), x, copies)
    reads = torch.ones(3, 96) if "walk" in options else torch.eye(3).repeat_interleave(32, 1)
    assert torch.equal(copies, x * reads[:, :, None].half())


def shrunk(spec):
    """Two cores with several tiles each, and the same tails."""
    (m, n, _), (tile_m, tile_n, tile_k), walk = spec.shape, spec.tile, spec.walk
    if isinstance(walk, Rectangles):
        walk = replace(walk, rows=2 * tile_m, columns=tile_n + walk.columns % tile_n)
        m, n = walk.rows * walk.rounds, 2 * walk.columns
    else:
        m, n = min(m, 2 * tile_m), 4 * tile_n + n % tile_n
    return replace(spec, shape=(m, n, 3 * max(*spec.steps, 2) * tile_k), cores=2, walk=walk)


@pytest.mark.parametrize("spec", list(dict.fromkeys(map(shrunk, recipes.MATMULS.values()))))
def test_matmul(spec):
    m, n, k = spec.shape
    a, b = torch.randint(-1, 2, (m, k)).float(), torch.randint(-1, 2, (k, n)).float()
    stored = {"rows": b, "transposed": b.T}.get(spec.b_layout)
    if stored is None:
        stored = b.reshape(k, n // 16, 16).transpose(0, 1)
    (c,) = run(matmul(spec), a.to(DTYPES[spec.dtype]), stored.flatten().to(DTYPES[spec.dtype]))
    expected = torch.nn.functional.gelu(a @ b, approximate="tanh") if spec.gelu else a @ b
    torch.testing.assert_close(c.float(), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("dtype", "keep"), [("f32", 1000), ("f16", 1008)])
def test_top_k(dtype, keep):
    x = torch.stack([torch.randperm(PITCH) for _ in range(16)]).to(DTYPES[dtype])
    values, indices = run(top_k(16, keep, dtype, 2), x, torch.arange(COLUMNS).to(torch.uint32))
    expected = x[:, :COLUMNS].topk(keep)
    assert torch.equal(values, expected.values)
    assert torch.equal(indices.long(), expected.indices)


@pytest.mark.parametrize(
    ("tokens", "heads", "width", "dtype", "interleaved"),
    [(1, 32, 128, "f16", False), (50, 16, 512, "bf16", False), (2, 64, 128, "f16", True)],
)
def test_rope(tokens, heads, width, dtype, interleaved):
    x = torch.randn(tokens, heads, width).to(DTYPES[dtype])
    sin, cos = torch.randn(2, tokens, width).to(x.dtype)
    pairs, axis = (x.float().unflatten(2, (-1, 2)), 3) if interleaved else (x.float().unflatten(2, (2, -1)), 2)
    first, second = pairs.unbind(axis)
    expected = x.float() * cos[:, None] + torch.stack([-second, first], axis).flatten(2) * sin[:, None]
    run(rope(tokens, heads, width, dtype, interleaved=interleaved), x.view(-1, width), sin, cos)
    assert torch.equal(x, expected.to(x.dtype))


def test_attention():
    queries, (keys, values) = torch.randn(1, 2048, 128).half(), torch.randn(2, 2048, 128).half()
    expected = (queries.float() @ keys.float().T * 128**-0.5).softmax(-1) @ values.float()
    (result,) = run(attention(1, 2048, 2), queries, keys, values)
    torch.testing.assert_close(result.float(), expected, rtol=0, atol=1e-3)
