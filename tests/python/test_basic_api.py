"""Ascend C's basic API: the values that its calls give, and a faulty kernel for each code. Auto-sync is off."""

import contextlib
import platform
from pathlib import Path

import jumar
import pytest
import torch
from programs import line_marked
from scripts_in_process import ROOT

FOLDER = ROOT / "tests" / "operators" / "basic_api"
KERNEL = FOLDER / "op_kernel"


@pytest.fixture(scope="module")
def operator():
    return jumar.load_op(FOLDER)


def raw(tensor):
    return tensor.contiguous().flatten().view(torch.uint8)


@pytest.fixture
def check(operator, session):
    def run(name, expected, x, y=None, sizes=(), blocks=1, start=None):
        out = raw(torch.empty_like(expected, device="meta") if start is None else start.clone())
        z = operator(raw(x), raw(x if y is None else y), name=name, sizes=list(sizes), blocks=blocks, out=out)
        assert session.diagnostics == []
        torch.testing.assert_close(z.view(expected.dtype), expected.flatten(), rtol=0, atol=0)

    return run


def whole(*shape, dtype=torch.float32, limit=9):
    """Small integers, so that every order of adding gives the same bits."""
    return torch.randint(-limit, limit + 1, shape).to(dtype)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("AddRelu", lambda x, y: (x + y).relu()),
        ("SubRelu", lambda x, y: (x - y).relu()),
        ("FusedMulAdd", lambda x, y: x * x + y),
        ("MulAddRelu", lambda x, y: (x * x + y).relu()),
        ("named scalar type", lambda x, y: 2 * x),
        ("pointer", lambda x, y: x + 1),
        ("scalar read", lambda x, y: x[1].repeat(200)),
        ("operator", lambda x, y: x * y),
        ("limit", lambda x, y: torch.full_like(x, torch.finfo(x.dtype).min)),
        ("counter", lambda x, y: x + y[:8].repeat(25)),
        ("ReduceSum", lambda x, y: x.sum()),
        ("sum register", lambda x, y: torch.stack([x.sum(), y.sum()])),
    ],
)
def test_a_call_over_a_count(check, name, model):
    x, y = whole(200), whole(200)
    check(name, model(x, y), x, y, [200])


def test_products_of_half_are_added_to_float(check):
    x, y = whole(200), whole(200, dtype=torch.float16)
    check("Axpy", x + 3 * y, x, y, [200])
    check("MulAddDst", x + y * y, x, y, [200])


def test_masks_and_strides(check):
    x, y = whole(2, 64), whole(2, 64)
    check("lanes", torch.where(torch.arange(64) < 10, x + y[0], 0), x, y)
    check("bits", torch.where(torch.arange(64) % 2 == 0, x - y, x), x, y, [128])
    check("Select", torch.where(x > 0, x, y), x, y, [128])
    check("PairReduceSum", x.view(-1, 2).sum(1), x, sizes=[128])


@pytest.mark.parametrize("columns", [8, 152])
def test_copy_counts_each_repeat_in_counter_mode(check, columns):
    x = whole(5, 160)
    check("counted Copy", x[:, :columns], x, sizes=[5, columns, 160])


@pytest.mark.parametrize("count", [1, 64, 65, 5000])
def test_a_maximum_has_its_first_index(check, count):
    x = whole(count, limit=300)
    check("ReduceMax", torch.stack([x.max().view(torch.int32), x.argmax().int()]), x, sizes=[count])


def after_count(kept):
    return torch.cat([torch.tensor([kept.numel()]), torch.zeros(7, dtype=torch.int64), kept.flatten()]).int()


@pytest.mark.parametrize(("pattern", "first", "step"), [(1, 0, 2), (2, 1, 2), (3, 0, 4), (6, 3, 4), (7, 0, 1)])
def test_gather_mask_by_pattern(check, pattern, first, step):
    x = whole(3, 80, dtype=torch.int32)
    check("GatherMask", after_count(x[:, first:75:step]), x, sizes=[75, 3, 80, pattern])


@pytest.mark.parametrize("name", ["GatherMask bits", "vreducev2"])
def test_gather_mask_by_bits(check, name):
    x, bits = whole(203, dtype=torch.int32), torch.randint(256, (32,), dtype=torch.uint8)
    keeps = (bits[:, None] >> torch.arange(8) & 1).flatten()[:203].bool()
    check(name, after_count(x[keeps]), x, bits, [203])


@pytest.mark.parametrize("kind", ["of tensors", "of addresses", "in UB", "in registers"])
def test_transposing_lists(check, kind):
    x = torch.randn(16, 32).half()
    check(f"lists {kind}", x.T, x)


@pytest.mark.parametrize("channels", [1, 3, 16])
def test_transposing_channels(check, channels):
    x = torch.randn(2, channels, 144).half()
    check("channels last", x.mT, x, sizes=[2, channels, 144])
    check("channels first", x, x.mT, sizes=[2, channels, 144])


def packed(values):
    pairs = values.int().view(-1, 2) & 15
    return (pairs[:, 0] | pairs[:, 1] << 4).to(torch.uint8)


@pytest.mark.parametrize(("mode", "rounded"), [(0, torch.round), (2, torch.floor), (5, torch.trunc)])
def test_casting_to_int4(check, mode, rounded):
    x = (whole(2500, limit=40) / 4).half()
    check("to int4", packed(rounded(x.float()).clamp(-8, 7)), x, sizes=[2500, 0, 0, mode])


def test_other_composed_casts(check):
    small = torch.randint(-8, 8, (2500,)).half()
    check("from int4", small, packed(small), sizes=[2500])
    check("to int4 by repeats", packed(small[:384].view(3, 128)[:, :64].flatten()), small, sizes=[3])
    x, y = whole(1280, limit=20), whole(1280, limit=20)
    check("MulCast", (x * y).clamp(-128, 127).to(torch.int8), x.half(), y.half(), [1280])
    check("SubReluCast", (x - y).relu().half(), x, y, [1280])
    check("AddDeqRelu", ((x + y) / 4).relu().half(), x.int(), y.int(), [1280])


def test_copying_slices(check):
    x = torch.randn(6, 100).half()
    expected = torch.zeros_like(x)
    for columns in (slice(3, 19), slice(44, 60)):
        expected[1::2, columns] = x[1::2, columns]
    check("slices", expected, x, start=torch.zeros_like(x))


def test_copying_between_rows_and_fractals(check):
    x = torch.randn(20, 48).half()
    fractals = x.view(20, 3, 16).transpose(0, 1)
    check("to fractals", fractals, x, sizes=[20, 48])
    check("to rows", x[:, :41], fractals, sizes=[20, 41])


def test_two_fills_with_one_value_do_not_race(check):
    check("fills", torch.full((9021,), 2.0).half(), whole(8), sizes=[9000, 21])


def test_queues_order_a_loop_by_themselves(check):
    x = torch.randn(128 * 21).half()
    check("queues", x.abs(), x, sizes=[x.numel()], blocks=3)


def test_atomics_after_a_barrier(check):
    x = whole(5, 128, dtype=torch.float16)
    check("atomics", x.sum(0), x, blocks=5)
    check("atomics", x.amax(0).relu(), x, sizes=[0, 0, 0, 1], blocks=5)


def test_cores_take_turns(check):
    x, expected = whole(3, 16, dtype=torch.float16), torch.zeros(16).half()
    for row in [*x, *x]:
        expected = 2 * expected + row
    check("turns", expected, x, torch.zeros(24, dtype=torch.int32), blocks=3, start=torch.zeros(16).half())


@pytest.fixture
def commit(operator, new_session):
    def run(fault, out_bytes=256, blocks=1):
        session = new_session(hazards="warn")
        out = torch.empty(out_bytes, dtype=torch.uint8, device="meta")
        x = raw(torch.randn(64))
        with contextlib.suppress(jumar.DiagnosticError):  # the session has it too
            operator(x, x.clone(), name=fault, blocks=blocks, is_fault=True, out=out)
        return session.diagnostics

    return run


def test_the_kernel_is_sound_without_a_fault(commit):
    assert commit("none") == []


FAULTS = [
    ("early-use", "race", "error", "MTE2"),
    ("no-barrier", "race", "error", "an earlier V instruction"),
    ("scalar-write", "race", "error", "while S may still be writing"),
    ("two-fills", "race", "error", "V writes"),
    ("same-output", "race", "warning", "block 1"),
    ("no-set", "deadlock", "error", "MTE3"),
    ("no-wait", "flag-leak", "error", "still set"),
    ("shared-line", "stale-cache", "error", "line"),
    ("vast", "capacity", "error", "the chip has 196,608"),
    ("vast-unused", "capacity", "warning", "never used"),
    ("past-buffer", "out-of-bounds", "error", "32 bytes past the end of `work`"),
    ("past-tensor", "out-of-bounds", "error", "32 bytes past the end of `out`"),
    ("padding", "out-of-bounds", "warning", "31 bytes past the end of `out`"),
    ("raw-pointer", "out-of-bounds", "error", "`x`"),
    ("junk", "uninitialized", "error", "`z`"),
    ("unwritten", "unwritten-output", "warning", "`z`"),
    ("no-path", "illegal-path", "error", "L0A"),
    ("misaligned", "misaligned", "error", "4 bytes past"),
    ("bfloat16", "unsupported-dtype", "error", "bfloat16"),
    ("wide-mask", "field-range", "error", "65 lanes"),
    ("overlap", "overlap", "error", "Abs"),
    ("short-copy", "dropped-tail", "error", "16 bytes"),
    ("never-freed", "queue-leak", "warning", "`spare` is never freed"),
    ("left-queued", "queue-leak", "error", "left in `spare`"),
    ("freed-twice", "double-free", "error", "`inbound` is freed twice"),
    ("foreign", "double-free", "error", "came from no queue"),
    ("none-free", "queue-exhausted", "error", "`inbound` has no free buffer"),
    ("none-queued", "queue-exhausted", "error", "`spare` is empty"),
    ("ninth-flag", "queue-exhausted", "error", "all 8 flags"),
    ("no-memory", "invalid-kernel", "error", "InitBuffer"),
    ("old-sort", "unknown-api", "error", "RpSort16"),
    ("rounded-shift", "not-implemented", "error", "ShiftRight"),
    pytest.param(
        "no-divisor",
        "crash",
        "error",
        "by zero",
        marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="no trap"),
    ),
    ("assertion", "crash", "error", "GetBlockNum() == 0"),
]
OPTIONS = {
    "same-output": {"blocks": 2},
    "shared-line": {"blocks": 2, "out_bytes": 8},
    "past-tensor": {"out_bytes": 224},
    "padding": {"out_bytes": 225},
}


@pytest.mark.parametrize(("fault", "code", "severity", "words"), FAULTS)
def test_a_fault_is_reported_at_its_line(commit, fault, code, severity, words):
    found = commit(fault, **OPTIONS.get(fault, {}))
    assert {(diagnostic.code, diagnostic.severity) for diagnostic in found} == {(code, severity)}
    source = KERNEL / ("basic_api.cpp" if fault == "unwritten" else "faults.h")
    loc = found[0].labels[0].loc
    assert (Path(loc.file), loc.line) == (source, line_marked(source, fault))
    assert words in str(found[0])
