"""Planned kernels against PyTorch. Each is planned at one size and run at others, with every hazard an error."""

import importlib.util
import itertools
import math
import random

import pytest
import torch
from jumar._design.errors import UnsupportedError
from jumar._design.plan import plan_function
from jumar._input.errors import InputError
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves, tree_map_only

r = torch.randn
_numbers = itertools.count()


def ints(high, *shape):
    return torch.randint(high, shape)


def load(source, folder):
    path = folder / f"planned_{next(_numbers)}.py"
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.planned


def assert_agrees(planned, function, arguments, dtype=torch.float32):
    """In one launch, and with no diagnostic of any severity."""
    arguments = tree_map_only(torch.Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, arguments)
    wide = tree_map_only(torch.Tensor, lambda x: x.float().clone() if x.is_floating_point() else x.clone(), arguments)
    with using(Session(Options(threads=1), quiet=True)) as session:
        got = planned(*tree_map_only(torch.Tensor, lambda x: x.npu(), arguments))
    assert [str(found) for found in session.diagnostics] == []
    assert len(session.launches) == 1
    tolerance = {torch.float32: 2e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}[dtype]
    for ours, theirs in zip(tree_leaves(got), tree_leaves(function(*wide)), strict=True):
        theirs = theirs.to(dtype) if theirs.is_floating_point() else theirs
        size = max(1, theirs.float().nan_to_num(0, 0, 0).abs().max().item())
        torch.testing.assert_close(
            ours.cpu(),
            theirs,
            rtol=tolerance,
            atol=tolerance * size if theirs.is_floating_point() else 0,
            equal_nan=True,
        )
    return session.launches[0]


def in_place(x, y):
    out = x.clone()
    out[:, 1:3] = y[:, :2]
    out[0] *= 2
    return out.add_(1)


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def pad(mode):
    return lambda x: F.pad(x, (2, 3, 1, 0), mode)


def resize(mode, **options):
    return lambda x, size: F.interpolate(x, size, mode=mode, **options)


def images(*sizes):
    return lambda: [(r(2, 3, 9, 11), sizes[0]), (r(1, 2, 20, 35), sizes[1])]


# A function, and its arguments: the first are the example, and all are run.
CASES = {
    "gelu": (lambda x: F.gelu(x) + F.gelu(x, approximate="tanh"), lambda: [(r(3, 50),), (r(70, 1001),), (r(1, 1),)]),
    "activations": (lambda x: F.mish(x) + F.elu(x) * F.hardswish(x) - F.softplus(x), lambda: [(r(300),), (r(7),)]),
    "angles": (lambda x, y: (torch.atan2(x, y), (x / 9).asin(), (x / 9).acos()), lambda: [(r(300), r(300))]),
    "running maximum": (lambda x: x.cummax(1), lambda: [(r(20, 30),), (r(3, 200),)]),
    "broadcast": (
        lambda x, y, z, a: torch.add(x, y, alpha=a) * z,
        lambda: [(r(4, 5, 6), r(5, 1), r(6), 2.0), (r(3, 70, 33), r(70, 1), r(33), -0.5)],
    ),
    "masks": (
        lambda x, m: (torch.where(m & (x > 0), x, -x), x < 1),
        lambda: [(r(5, 9), r(5, 9) > 0), (r(40, 77), r(40, 77) > 0)],
    ),
    "integers": (lambda a, b: (a * 3 + b) // 4 - a % 5, lambda: [(ints(99, 40).int() - 50, ints(9, 40).int())]),
    "bytes wrap": (lambda a: ((a + 200) > 100, a.char() // 2), lambda: [(ints(256, 3, 40).byte(),)]),
    "in place": (in_place, lambda: [(r(4, 6), r(4, 6)), (r(19, 40), r(19, 40))]),
    "swiglu": (lambda x: F.silu(x.chunk(2, -1)[0]) * x.chunk(2, -1)[1], lambda: [(r(8, 64),), (r(33, 202),)]),
    "softmax": (lambda x: x.softmax(-1), lambda: [(r(64, 100),), (r(3, 20001),), (r(1, 1),), (r(700, 9),)]),
    "softmax of columns": (lambda x: x.log_softmax(1), lambda: [(r(2, 30, 100),), (r(3, 900, 70),), (r(2, 5, 1),)]),
    "layer norm": (
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        lambda: [(r(2, 9, 70), r(70), r(70)), (r(1, 3, 9001), r(9001), r(9001))],
    ),
    "group norm": (F.group_norm, lambda: [(r(2, 8, 5, 6), 2, r(8), r(8)), (r(1, 12, 40, 70), 3, r(12), r(12))]),
    "norm by hand": (
        lambda x, g: (
            x.view(x.shape[0], g, x.shape[1] // g, -1).var((2, 3), keepdim=True) + x.view(x.shape[0], g, -1, 1)
        ).view_as(x),
        lambda: [(r(2, 8, 30), 2), (r(3, 9, 7), 3)],
    ),
    "apart axes": (lambda x: x.sum((0, 2)) + x.amax((0, 2)), lambda: [(r(5, 6, 70),), (r(90, 3, 200),)]),
    "shared reduction": (lambda x, y: x / F.mse_loss(x, y), lambda: [(r(300, 200), r(300, 200)), (r(2, 3), r(2, 3))]),
    "product of elements": (lambda x: x.prod(1), lambda: [(r(40, 5),), (r(3, 2),)]),
    "argmax": (lambda x: (x.argmax(1), x.min(0)), lambda: [(r(20, 30),), (r(3, 9000),)]),
    "losses": (
        lambda x, t: F.cross_entropy(x, t) + F.smooth_l1_loss(x, -x),
        lambda: [(r(20, 30), ints(30, 20)), (r(101, 7), ints(7, 101))],
    ),
    "scans": (
        lambda x: (x.cumsum(0), x.flip(1).cumsum(1), (x / 9 + 1).cumprod(1)),
        lambda: [(r(40, 50),), (r(130, 300),), (r(1, 3),)],
    ),
    "long scan": (lambda x: x.cumsum(0), lambda: [(r(100),), (r(9000),)]),
    "permute": (
        lambda x: x.permute(2, 0, 1).contiguous(),
        lambda: [(r(20, 30, 40),), (r(3, 100, 130),), (r(1, 1, 2),)],
    ),
    "reshaped transpose": (lambda x: x.t().reshape(6, -1) + 1, lambda: [(r(9, 4),), (r(15, 14),)]),
    "cat and split": (
        lambda x, y: torch.cat([x, y * 2], 1).split([3, x.shape[1] + y.shape[1] - 3], 1),
        lambda: [(r(5, 6), r(5, 7)), (r(40, 33), r(40, 1))],
    ),
    "repeat": (lambda x, n: (x.repeat(2, n), x.repeat_interleave(n, 1)), lambda: [(r(5, 20), 3), (r(17, 3), 2)]),
    **{
        f"pad {mode}": (pad(mode), lambda: [(r(2, 3, 8, 9),), (r(1, 2, 30, 70),)])
        for mode in ("constant", "reflect", "circular")
    },
    "triangle": (lambda x: x.triu(1) + x.tril(-2), lambda: [(r(9, 9),), (r(70, 50),)]),
    "embedding": (F.embedding, lambda: [(ints(9, 4, 5), r(9, 30)), (ints(50, 3, 40), r(50, 7))]),
    "gather": (
        lambda x, i: (x.gather(1, i), x.gather(0, i % x.shape[0])),
        lambda: [(r(9, 30), ints(30, 9, 12)), (r(2, 30000), ints(30000, 2, 50))],
    ),
    "index": (lambda x, i: x[:, i], lambda: [(r(4, 9), ints(9, 5) - 9), (r(30, 50), ints(50, 77))]),
    "scatter": (
        lambda x, i, s: (x.scatter(1, i, s), x.scatter_add(1, i, s)),
        lambda: [(r(4, 9), ints(9, 4, 5), r(4, 5)), (r(2, 9000), ints(9000, 2, 2100), r(2, 2100))],
    ),
    "histogram": (lambda x: torch.histc(x, 10), lambda: [(ints(64, 500) / 4,), (ints(64, 77) / 4,)]),
    "max pool": (lambda x, k: F.max_pool2d(x, k, 2, 1, ceil_mode=True), images(3, 2)),
    "average pool": (lambda x, k: F.avg_pool2d(x, k, 2, 1, count_include_pad=False), images(3, 4)),
    "adaptive pool": (F.adaptive_avg_pool2d, images([4, 5], [7, 6])),
    "nearest": (resize("nearest"), images([20, 15], [7, 70])),
    "bilinear": (resize("bilinear"), images([20, 15], [7, 70])),
    "bicubic": (resize("bicubic", align_corners=True), images([20, 15], [7, 70])),
    "matmul": (lambda a, b: a @ b, lambda: [(r(20, 30), r(30, 40)), (r(130, 300), r(300, 270)), (r(1, 5), r(5, 1))]),
    "transposed matmul": (lambda a, b: a.mT @ b.mT, lambda: [(r(2, 30, 20), r(2, 40, 30)), (r(3, 9, 70), r(3, 5, 9))]),
    "prologue and epilogue": (
        lambda x, w, b: F.linear(x.relu(), w, b).logsumexp(-1),
        lambda: [(r(2, 9, 30), r(40, 30), r(40)), (r(3, 50, 7), r(9, 7), r(9))],
    ),
    "einsum": (
        lambda a, b: torch.einsum("bij,kj->bki", a, b),
        lambda: [(r(2, 9, 30), r(40, 30)), (r(3, 20, 7), r(9, 7))],
    ),
    "attention": (attention, lambda: [(r(2, 2, 20, 16),) * 3, (r(1, 3, 70, 24), r(1, 3, 70, 24), r(1, 3, 70, 24))]),
    "conv1d": (
        lambda x, w: F.conv1d(x, w, None, 3, 0, 2),
        lambda: [(r(2, 3, 40), r(5, 3, 3)), (r(1, 7, 333), r(20, 7, 3))],
    ),
    "conv2d": (
        lambda x, w, b: F.conv2d(x, w, b, 2, (1, 2), 1, 2),
        lambda: [(r(2, 4, 9, 11), r(6, 2, 3, 2), r(6)), (r(1, 6, 20, 35), r(4, 3, 3, 2), r(4))],
    ),
    "conv3d": (F.conv3d, lambda: [(r(2, 3, 5, 6, 7), r(4, 3, 2, 3, 3)), (r(1, 2, 4, 9, 20), r(17, 2, 2, 3, 3))]),
    "depthwise": (
        lambda x, w: F.conv2d(x, w, padding=1, groups=w.shape[0]),
        lambda: [(r(2, 4, 9, 11), r(4, 1, 3, 3)), (r(1, 3, 20, 35), r(3, 1, 3, 3))],
    ),
    "transposed conv2d": (
        lambda x, w: F.conv_transpose2d(x, w, None, 1, 1, 0, 1, 2),
        lambda: [(r(2, 3, 5, 6), r(3, 4, 3, 2)), (r(1, 2, 9, 20), r(2, 5, 3, 2))],
    ),
    "transposed conv3d": (
        lambda x, w: F.conv_transpose3d(x, w, None, (2, 3, 2), 1, 1, 2, (1, 2, 1)),
        lambda: [(r(2, 4, 3, 4, 5), r(4, 3, 3, 3, 3)), (r(1, 2, 2, 5, 20), r(2, 2, 3, 3, 3))],
    ),
    "sort": (lambda x, k: (x.sort(0).values, x.topk(k).values), lambda: [(r(9, 40), 3), (r(33, 100), 17)]),
}
# Rounding to 16 bits makes ties, or changes which side of an edge a value is on.
EXACT_ONLY = ("argmax", "scatter", "running maximum")


@pytest.mark.parametrize("dialect", ["ascendc", "npuir"])
@pytest.mark.parametrize("name", CASES)
def test_a_planned_kernel_agrees_with_pytorch_at_other_sizes(name, dialect, tmp_path):
    torch.manual_seed(0)
    function, make = CASES[name]
    calls = make()
    if name in ("group norm", "embedding", "adaptive pool", "conv3d"):  # their own signatures will not do
        original = function
        function = lambda *args: original(*args)  # noqa: E731
    if (name, dialect) == ("sort", "npuir"):
        with pytest.raises(UnsupportedError, match="sort"):
            plan_function(function, calls[:1], name="planned", dialect=dialect)
        return
    planned = load(plan_function(function, calls[:1], name="planned", dialect=dialect), tmp_path)
    for arguments in calls:
        assert_agrees(planned, function, arguments)
    if name not in EXACT_ONLY:
        assert_agrees(planned, function, calls[0], torch.float16 if dialect == "npuir" else torch.bfloat16)


def test_one_kernel_serves_every_rank_with_the_same_structure():
    source = plan_function(lambda x: x.softmax(-1), [[r(4, 9)], [r(2, 3, 9)], [r(2, 2, 2, 9).half()]], name="planned")
    assert source.count("@tilelang.jit") == 1


def test_a_last_axis_of_one_gets_a_kernel_that_moves_whole_rows(tmp_path):
    def function(x):
        return x.permute(2, 1, 0).contiguous()

    one, two = (r(1, 200, 300),), (r(2, 200, 300),)
    planned = load(plan_function(function, [two, one], name="planned"), tmp_path)
    assert assert_agrees(planned, function, one).estimated_us < assert_agrees(planned, function, two).estimated_us / 2
    assert_agrees(load(plan_function(function, [one], name="planned"), tmp_path), function, two)


@pytest.mark.parametrize("tile", [(32,), (2, 16), (16, 32, 16)])
def test_tiles_can_be_bounded(tile, tmp_path):
    def function(a, b):
        return (a @ b).softmax(-1)

    arguments = (r(40, 50), r(50, 70))
    bounded, free = (load(plan_function(function, [arguments], name="planned", tile=t), tmp_path) for t in (tile, ()))
    assert (
        assert_agrees(bounded, function, arguments).estimated_us
        != assert_agrees(free, function, arguments).estimated_us
    )


def test_gelu_is_within_its_stated_error(tmp_path):
    x = torch.cat([torch.linspace(-12, 12, 20001), torch.tensor([-1e30, 1e30, math.inf])])
    got = load(plan_function(lambda x: F.gelu(x), [[x]], name="planned"), tmp_path)(x)
    exact = x.double() * torch.special.ndtr(x.double())
    torch.testing.assert_close(got.cpu().double(), exact, rtol=2e-7, atol=4e-6)


def test_a_function_that_fails_is_blamed_and_not_the_planner():
    with pytest.raises(InputError, match="example 1: the model fails"):
        plan_function(lambda x, y: x + y, [[r(3), r(4)]], name="planned")


def random_function(seed):
    """A few steps, each of which reads earlier values and gives one of the same shape."""
    draw = random.Random(seed)
    steps = [
        lambda a, b, axis: a + b.tanh(),
        lambda a, b, axis: (a * b).sigmoid() - a,
        lambda a, b, axis: a - b.mean(axis, keepdim=True),
        lambda a, b, axis: a / (b.abs().amax((axis, (axis + 1) % 3), keepdim=True) + 1),
        lambda a, b, axis: a.softmax(axis) + b,
        lambda a, b, axis: (a - a.mean(axis, keepdim=True)) * (a.var(axis, keepdim=True) + 1).rsqrt() * b[0, 0],
        lambda a, b, axis: a.flip(axis) * b.narrow(axis, 1, 1),
        lambda a, b, axis: a.cumsum(axis) / a.shape[axis] + b,
        lambda a, b, axis: a.transpose(axis, 0).reshape(a.shape) - b,
        lambda a, b, axis: a.roll(1, axis).maximum(b),
        lambda a, b, axis: (a @ b.mT).softmax(-1) @ b,
    ]
    chosen = [(draw.choice(steps), draw.randint(1, 2), draw.randint(1, n + 2), draw.randrange(3)) for n in range(5)]

    def function(x, y):
        values = [x, y]
        for step, first, second, axis in chosen:
            values.append(step(values[-first], values[-second], axis))
        return values[-1], values[-2]

    return function


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_agree_whether_or_not_their_rows_fit(seed, tmp_path):
    function, dialect = random_function(seed), ("ascendc", "npuir")[seed % 2]
    source = plan_function(function, [(r(6, 40, 70), r(6, 40, 70))], name="planned", dialect=dialect, tile=(16, 32))
    planned = load(source, tmp_path)
    for shape in ((3, 5, 12), (4, 19, 45)):
        assert_agrees(planned, function, (r(shape), r(shape)))


def test_tanh_keeps_its_relative_accuracy_near_zero_and_its_limits(tmp_path):
    sizes = torch.logspace(-30, 30, 4000)
    x = torch.cat([sizes, -sizes, torch.tensor([0, math.inf, -math.inf, math.nan])])
    planned = load(plan_function(lambda x: x.tanh(), [[x]], name="planned"), tmp_path)
    torch.testing.assert_close(planned(x.npu()).cpu(), x.tanh(), rtol=3e-5, atol=0, equal_nan=True)
