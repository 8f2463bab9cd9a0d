"""Every instruction against its NumPy model: values, footprint and SIMD levels."""

import os
import subprocess
import sys
import zlib

import numpy as np
import pytest
from instruction_models import CASTS, MEMORY_BYTES, MODELS, TABLE, Case, cast, storage
from jumar import _core

COMPUTING = [name for name, row in TABLE.items() if not row["control"]]
ROWS = [(name, dtype) for name in COMPUTING if name != "vcast" for dtype in TABLE[name]["dtypes"]]


@pytest.fixture(autouse=True)
def quiet_and_restored():
    level = _core.simd_level()
    with np.errstate(all="ignore"):
        yield
    _core.use_simd_level(level)


def run(case, memories):
    memories = {name: memory.copy() for name, memory in memories.items()}
    violations, spans = _core.run_instruction(case.name, case.operands, case.fields, memories, **case.options)
    assert violations == []
    return memories, spans


def same(a, b):
    return all(np.array_equal(a[name], b[name]) for name in a)


def check_values(case, memories):
    if not case.ulps:
        assert same(memories, case.after)
        return
    got, wanted = (memory["UB"].view(f"u{case.size}").astype(np.int64) for memory in (memories, case.after))
    assert np.abs(got - wanted).max() <= case.ulps


def check_footprint(case, spans):
    reads, writes = {}, {}
    for operand, access, address, size, count, stride in spans:
        assert size > 0 and count > 0 and (count == 1 or stride > size)
        declared = TABLE[case.name]["operands"][operand]["access"]
        assert access == ("write" if operand == 0 and case.fields.get("init") else declared)
        at = address + np.arange(count)[:, None] * stride + np.arange(size)
        for log in {"read": [reads], "write": [writes], "update": [reads, writes]}[access]:
            log.setdefault(operand, np.zeros(MEMORY_BYTES, bool))[at] = True
    if case.options.get("atomic") and 0 in writes:
        reads[0] = writes[0]
    for found, modelled in ((reads, case.reads), (writes, case.writes)):
        assert found.keys() == {operand for operand, touched in modelled.items() if touched.any()}
        assert same(found, modelled)


def check_nothing_else_matters(case, memories):
    """Inverting every byte that is not read changes nothing that is written, and the rest stays inverted."""
    inverted = {name: ~memory for name, memory in case.before.items()}
    for operand, read in case.reads.items():
        name = case.operands[operand][0]
        inverted[name][read] = case.before[name][read]
    again, _ = run(case, inverted)
    for written in case.writes.values():
        name = case.operands[0][0]
        inverted[name][written] = memories[name][written]
    assert same(again, inverted)


def check(case):
    """Gives whether the case wrote anything."""
    try:
        results = [run(case, case.before) for level in _core.simd_levels() if _core.use_simd_level(level)]
        memories, spans = results[0]
        check_values(case, memories)
        assert all(same(memories, other) for other, _ in results)
        check_footprint(case, spans)
        check_nothing_else_matters(case, memories)
    except AssertionError as error:
        raise AssertionError(f"{case.name} {case.operands} {case.fields} {case.options}") from error
    return any(written.any() for written in case.writes.values())


def seeded(*words):
    return np.random.default_rng(zlib.crc32(" ".join(words).encode()))


def test_every_row_has_a_model():
    assert sorted(MODELS) == sorted(COMPUTING)


@pytest.mark.parametrize(("name", "dtype"), ROWS)
def test_instruction(name, dtype):
    rng, wrote = seeded(name, dtype), 0
    while wrote < 16:
        case = Case(name, dtype, rng)
        MODELS[name](case)
        wrote += check(case)


@pytest.mark.parametrize(("source", "target"), CASTS)
def test_cast(source, target):
    rng = seeded(source, target)
    for mode in _core.cast_roundings(source, target):
        wrote = 0
        while wrote < 5:
            case = Case("vcast", source, rng)
            cast(case, target, mode)
            wrote += check(case)


def apply(name, values, target=None):
    target = target or values.dtype.name
    start = values.size * storage(target).itemsize
    memory = np.concatenate([np.zeros(start, np.uint8), values.view(np.uint8)])
    operands = [("UB", target, 0), ("UB", values.dtype.name, start)]
    assert _core.run_instruction(name, operands, {"mask": values.size}, {"UB": memory})[0] == []
    return memory[:start].view(storage(target))


@pytest.mark.parametrize("level", _core.simd_levels())
def test_every_float16_widens_and_narrows_as_in_numpy(level):
    assert _core.use_simd_level(level) and _core.simd_level() == level
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    singles = apply("vcast", halves, "float32")
    np.testing.assert_array_equal(singles, halves.astype(np.float32))
    ties = (singles + np.roll(singles, 1)) / 2
    around = np.concatenate([singles, ties, np.nextafter(ties, ties / 2), np.nextafter(ties, ties * 2)])
    np.testing.assert_array_equal(apply("vcast", around, "float16"), around.astype(np.float16))


@pytest.mark.parametrize(("name", "exact", "low", "high"), [("vexp", np.exp, -104, 88.7), ("vln", np.log, 0.3, 3)])
def test_exp_and_ln_are_within_about_one_ulp(name, exact, low, high):
    rng = seeded(name)
    values = rng.uniform(low, high, 1 << 18).astype(np.float32)
    if name == "vln":
        values[::2] = rng.integers(1, 0x7F800000, 1 << 17, np.uint32).view(np.float32)
    wanted = exact(values.astype(float))
    assert np.max(np.abs(apply(name, values) - wanted) / np.spacing(np.abs(wanted).astype(np.float32))) < 1.1


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_mmad_sums_in_one_order_on_every_level(dtype):
    case = Case("mmad", dtype, seeded(dtype))
    case.operand("float32", "L0C")
    case.operand(memory="L0A")
    case.operand(memory="L0B")
    case.fields.update(m=19, n=37, k=23)
    results = [run(case, case.before)[0] for level in _core.simd_levels() if _core.use_simd_level(level)]
    assert not same(results[0], case.before)
    assert all(same(results[0], other) for other in results)


def test_integer_mmad_saturates():
    memories = {name: np.full(1024, 127, np.uint8) for name in ("L0A", "L0B")}
    memories["L0C"] = np.full(256, 2**31 - 5, np.int32).view(np.uint8)
    operands = [("L0C", "int32", 0), ("L0A", "int8", 0), ("L0B", "int8", 0)]
    _core.run_instruction("mmad", operands, {"m": 16, "n": 16, "k": 32}, memories, cube=True)
    assert (memories["L0C"].view(np.int32) == 2**31 - 1).all()


def test_a_repeat_stride_of_zero_accumulates():
    rows = seeded("rows").integers(-9, 9, (6, 64)).astype(np.float32)
    memory = rows.copy()
    operands = [("UB", "float32", 0), ("UB", "float32", 256), ("UB", "float32", 0)]
    fields = {"mask_mode": 1, "mask": 50, "repeat": 5, "dst_repeat": 0, "src1_repeat": 0}
    assert _core.run_instruction("vadd", operands, fields, {"UB": memory.view(np.uint8).ravel()})[0] == []
    np.testing.assert_array_equal(memory[0], np.where(np.arange(64) < 50, rows.sum(0), rows[0]))


def test_the_environment_caps_the_simd_level():
    script = "from jumar import _core; print(_core.simd_level())"
    output = subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "JUMAR_SIMD": "baseline"})
    assert output.split() == [b"baseline"]


@pytest.mark.parametrize("level", _core.simd_levels())
def test_exp_does_not_depend_on_its_neighbours(level):
    """A vector with no extreme lane takes a shorter way."""
    assert _core.use_simd_level(level)
    values = seeded(level).uniform(-86, 86, 1 << 16).astype(np.float32)
    beside_extremes = values.copy()
    beside_extremes[::2] = -np.inf
    np.testing.assert_array_equal(apply("vexp", beside_extremes)[1::2], apply("vexp", values)[1::2])


@pytest.mark.parametrize("level", _core.simd_levels())
@pytest.mark.parametrize("dtype", ["float16", "float32", "int16", "int32"])
@pytest.mark.parametrize("step", [0, 1])
def test_one_block_serves_a_whole_repeat(level, dtype, step):
    assert _core.use_simd_level(level)
    values = seeded(dtype).integers(-999, 999, (4, 8, 32 // storage(dtype).itemsize)).astype(dtype)
    wanted = values[:3] - values[3, [0, step, 2 * step], None]
    operands = [("UB", dtype, address) for address in (0, 0, 3 * 256)]
    fields = {"mask_mode": 1, "mask": values[0].size, "repeat": 3, "src1_block": 0, "src1_repeat": step}
    assert _core.run_instruction("vsub", operands, fields, {"UB": values.reshape(-1).view(np.uint8)})[0] == []
    np.testing.assert_array_equal(values[:3], wanted)
