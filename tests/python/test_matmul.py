"""Ascend C's Matmul object and its host tiling. Inputs are small integers, so every sum is exact."""

import itertools
import random
from pathlib import Path

import jumar
import pytest
import torch
import torch.nn.functional as F
from scripts_in_process import ROOT

# The dtypes of A and B, and of C.
TYPES = {
    "float16": (torch.float16, torch.float32),
    "bfloat16": (torch.bfloat16, torch.bfloat16),
    "float32": (torch.float32, torch.float32),
    "int8": (torch.int8, torch.int32),
    "int8 scaled": (torch.int8, torch.float16),
    "int4": (torch.int8, torch.int32),
    "float16 NZ": (torch.float16, torch.float32),
    "float16 aligned": (torch.float16, torch.float32),
    "int8 NZ": (torch.int8, torch.int32),
}
FREE = (-1, -1, -1)


def in_strips(matrix, width):
    return matrix.unflatten(1, (-1, width)).transpose(0, 1)


def stored(matrix, name, transposed):
    matrix = (matrix.T if transposed else matrix).to(TYPES[name][0])
    if name == "int4":
        return matrix[:, ::2] & 15 | matrix[:, 1::2] << 4
    return in_strips(matrix, 32 // matrix.element_size()) if name.endswith("NZ") else matrix


@pytest.fixture(scope="module")
def operator():
    return jumar.load_op(ROOT / "tests" / "operators" / "product")


@pytest.fixture
def check(operator, session):
    def run(how, shape, name="float16", base=FREE, flags=(0, 0, 1, 0), cores=1, expect=None):
        m, n, k = shape
        rows = 3 * m if how == "batches" else m
        a, b, bias = (torch.randint(-8, 8, size).double() for size in ((rows, k), (k, n), (n,)))
        scales = 2.0 ** torch.randint(-6, -2, (n,))
        product, added = a @ b, bias * flags[2]
        expected = expect(product, added) if expect else product + added
        expected = (expected * scales if name == "int8 scaled" else expected).to(TYPES[name][1])
        expected = in_strips(expected, 16) if name.endswith("NZ") else expected
        expected = F.pad(expected, (0, -n % 8)) if name.endswith("aligned") else expected
        inputs = (
            stored(a, name, flags[0]),
            stored(b, name, flags[1]),
            bias.to(torch.int32 if name.startswith("int") else torch.float32),
            scales.view(torch.int32).long(),
        )
        raw = (tensor.contiguous().flatten().view(torch.uint8) for tensor in inputs)
        c = operator(*raw, how=how, type=name, shape=shape, base=base, flags=flags, cores=cores, bytes=expected.nbytes)
        assert torch.equal(c.view(expected.dtype), expected.flatten()), (how, shape, base, flags, cores)
        assert session.diagnostics == []

    return run


def fault_of(check, *args, **kwargs):
    with pytest.raises(jumar.DiagnosticError) as raised:
        check(*args, **kwargs)
    fault = raised.value.args[0]
    return fault, [Path(it.loc.file).read_text().splitlines()[it.loc.line - 1] for it in fault.labels]


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "int8", "int8 scaled", "int4"])
def test_random_shapes_tilings_and_transposes(check, name):
    rng = random.Random(name)
    for left, right, _ in itertools.product([0] if name == "int4" else [0, 1], [0, 1], range(6)):
        shape = [rng.choice([1, 17, rng.randint(1, 100), rng.randint(100, 400)]) for _ in range(3)]
        shape = [size + size % 2 * (name == "int4") for size in shape]
        base = rng.choice([FREE, (64, 64, 64), (32, 128, -1)])
        flags = (left, right, rng.randint(0, 1), rng.randint(0, 1))
        check(rng.choice(["direct", "all", "tiles"]), shape, name, base, flags, rng.choice([1, 2, 5, 24]))


@pytest.mark.parametrize("name", ["float16 NZ", "int8 NZ"])
@pytest.mark.parametrize("transposed", [(0, 0), (1, 1)])
def test_fractal_formats(check, name, transposed):
    check("direct", (96, 160, 352), name, (64, 64, 64), (*transposed, 1, 0))


def test_aligned_rows_are_stored_with_their_padding(check):
    check("direct", (40, 75, 50), "float16 aligned", (32, 32, -1))


def test_rows_too_far_apart_for_one_copy(check):
    check("direct", (3, 2, 70_000), flags=(0, 1, 0, 0))


def test_partial_sums_and_atomic_stores(check):
    check("twice", (60, 90, 200), cores=2, expect=lambda product, bias: 2 * product + bias)
    check("atomic", (60, 90, 200), cores=2, expect=lambda product, bias: 2 * (product + bias))


def test_operands_and_results_in_ub(check):
    check("through UB", (80, 96, 112), base=(32, 64, -1))
    check("streamed", (320, 256, 64), base=(32, 32, -1), cores=4)
    check("awaited", (40, 48, 56), cores=2)


def test_batches_that_share_one_b(check):
    check("batches", (20, 40, 72), flags=(0, 1, 0, 0))


def test_a_second_buffer_in_l1_overlaps_loading_with_multiplying(check, session):
    for how in ("all", "shallow"):
        check(how, (256, 256, 2048), flags=(0, 0, 0, 0))
    double, single = (launch.estimated_us for launch in session.launches)
    assert double < 0.9 * single


def test_reading_an_asynchronous_result_too_soon_is_a_race(check):
    fault, lines = fault_of(check, "unawaited", (32, 32, 32))
    assert fault.code == "race"
    assert {line.rpartition("// ")[2] for line in lines} == {"the asynchronous product", "its first use"}


def test_a_vector_core_that_never_registers_hangs_the_cube(check):
    fault, lines = fault_of(check, "absent", (32, 32, 32))
    assert fault.code == "deadlock" and "REGIST_MATMUL_OBJ" in lines[0] and "REGIST_MATMUL_OBJ" in fault.help


def test_tiles_that_do_not_fit(check):
    fault, lines = fault_of(check, "oversized", (256, 256, 32))
    assert fault.code == "capacity" and "262,144 bytes of L0C" in fault.message and "the plain product" in lines[0]
    fault, _ = fault_of(check, "all", (256, 256, 32), base=(256, 256, -1))
    assert "tiling" in fault.message


def test_the_cube_only_example(jumar_run):
    outcome = jumar_run(ROOT / "examples" / "matmul.asc")
    assert (outcome.status, outcome.out, outcome.diagnostics) == (0, "matmul matches the host\n", [])
