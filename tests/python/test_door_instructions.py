"""Every row of the instruction table gives the same bits through both doors."""

import random

import numpy as np
import pytest
from doors import SHORT, Doors, numpy_dtype, parse
from jumar import _core

TABLE = {row["name"]: row for row in _core.instruction_table()}
BYTES = 8192  # of each operand's buffer
# The emitter does not write these.
HAND_WRITTEN = {"vgatherbits", "vtranspose_lists", "load3d", "load_table", "mmad_bias", "fixpipe_scaled"}
HAND_WRITTEN |= {"vmadd", "vmaddrelu", "vaddrelu", "vsubrelu", "vcpadd"}
ALL = "barrier all"
READ_BACK = f"{ALL}\ndma %d, %t, elements=1024"


def vector_case(row, dtype, mask_mode, rng, dst_dtype=None, mode=None):
    """One instruction whose fields all differ, so that any two that are swapped change its result."""
    fields = {field["name"]: field for field in row["fields"]}
    operands = []
    for index, operand in enumerate(row["operands"]):
        own = (
            dtype
            if not operand["dtypes"] or operand["access"] == "update"
            else dst_dtype or rng.choice(operand["dtypes"])
        )
        buffer = "offsets" if operand["name"] == "offsets" else "dabcc"[index]
        operands.append(f"%{buffer}_{SHORT[own]}[{rng.randrange(2) * 32}]")
    lanes = 256 // max(numpy_dtype(dtype).itemsize, numpy_dtype(dst_dtype or dtype).itemsize)
    given = {}
    if mask_mode == "count":
        given = {"mask": 2 * lanes if "Compare" in row["ascend_c"] else lanes + 11}
    elif mask_mode == "lanes":
        given = {"mask_mode": "lanes", "mask": lanes - 5}
    elif mask_mode == "bits":
        low, high = rng.getrandbits(min(lanes, 64)), rng.getrandbits(63) if lanes > 64 else 0
        given = {"mask_mode": "bits", "mask": f"i64({low}u64)", "mask_high": f"{high}i64"}
    if mask_mode != "count":
        blocks, repeats = rng.sample([1, 2, 3], 3), rng.sample([24, 25, 27], 3)
        given["repeat"] = "%two"
        for name, block, repeat in zip(("dst", "src0", "src1"), blocks, repeats, strict=True):
            given |= {f"{name}_block": block, f"{name}_repeat": repeat}
    given |= {"scalar": f"{SHORT[dtype]}(%two + 1)" if mask_mode == "lanes" else 5, "base": 64}
    if row["name"] == "vmerge":
        given = {"length0": 5, "length1": "%two", "length2": 7, "length3": 3, "ways": rng.choice([2, 3, 4])}
    if "mode" in fields:
        compares_integers = "Compare" in row["ascend_c"] and dtype == "int32"
        given["mode"] = mode or ("eq" if compares_integers else rng.choice(fields["mode"]["choices"]))
    text = operands + [f"{name}={value}" for name, value in given.items() if name in fields]
    return f"{row['name']} {', '.join(text)}"


def vector_cases():
    rng = random.Random(1)
    for row in TABLE.values():
        if row["pipes"] != ["V"] or row["name"] in ("vcast", *HAND_WRITTEN):
            continue
        masked = any(field["name"] == "mask_mode" for field in row["fields"])
        modes = next((field["choices"] for field in row["fields"] if field["name"] == "mode"), [])
        for dtype in row["dtypes"]:
            for mask_mode in ("count", "lanes", "bits") if masked else (None,):
                yield vector_case(row, dtype, mask_mode, rng)
        for mode in modes:
            yield vector_case(row, "float32", "lanes" if masked else None, rng, mode=mode)
    for source in SHORT:
        for target in SHORT:
            for rounding in _core.cast_roundings(source, target):
                yield vector_case(TABLE["vcast"], source, rng.choice(["count", "lanes", "bits"]), rng, target, rounding)


def transfer_cases():
    for short in SHORT.values():
        dst, src, gm = f"%d_{short}", f"%a_{short}", f"%x_{short}"
        pad = "is_pad=1, left_pad=1, right_pad=2" + ("" if short in ("i64", "u64", "bool") else ", pad_value=3")
        yield f"dma {dst}[32], {gm}[3], elements=%two * 32"
        yield f"dma {dst}, {gm}, bursts=3, length=2, src_gap=1, dst_gap=4"
        yield f"dma {dst}, {src}, bursts=3, length=%two, src_gap=4, dst_gap=1"
        yield f"dma_in {dst}, {gm}[1], bursts=3, length=40, src_gap=8, dst_gap=2, {pad}"
        yield f"dma_in {dst}, {gm}[5], bursts=2, length=64"
        yield f"dma_out %t_{short}[1], {src}, bursts=3, length=40, src_gap=1, dst_gap=8\n{READ_BACK}"
        if short != "bool":
            yield f"{dst}[%two] = {src}[7]"
    for mode in ("add", "max", "min"):
        for dtype in ("int8", "int32", "float16", "bfloat16"):
            store = f"dma %t_{SHORT[dtype]}, %b_{SHORT[dtype]}, elements=64"
            yield f"set_atomic mode={mode}, dtype={dtype}\n{store}\nset_atomic\n{READ_BACK}"
    yield "set_deq_scale value=0.001\nvcast %d_f16, %a_i32, mask=64"
    yield f"%t_i32[3] = %x_i32[%two]\nclean_data_cache\n{READ_BACK}"


def run_on_a_vector_core(cases):
    """Gives each case a fresh `%d`, and keeps what it leaves there."""
    declarations = [
        f"input %x: gm u8[{5 * BYTES}]\ninput %t: gm u8[1024]\nscalar %two: i32",
        f"output %y: gm u8[{len(cases)}, {BYTES}]",
        *(f"local %{name}: ub u8[{BYTES}] at {i * BYTES}" for i, name in enumerate(["d", "a", "b", "c", "offsets"])),
    ]
    for name, size in [("x", 5 * BYTES), ("t", 1024), *((name, BYTES) for name in ("d", "a", "b", "c", "offsets"))]:
        for dtype, short in SHORT.items():
            declarations.append(f"view %{name}_{short}: {short}[{size // numpy_dtype(dtype).itemsize}] of %{name}")
    body = [
        f"dma %{name}, %x[{(i + 1) * BYTES}], elements={BYTES}" for i, name in enumerate(["a", "b", "c", "offsets"])
    ]
    for i, case in enumerate(cases):
        body += [f"dma %d, %x, elements={BYTES}", ALL, case, ALL, f"dma %y[{i * BYTES}], %d, elements={BYTES}", ALL]
    doors = Doors(parse("\n".join(declarations) + "\nvector_cores 1", "on vector {\n" + "\n".join(body) + "\n}"))

    rng = np.random.default_rng(1)
    numbers = rng.uniform(-4, 4, 2 * BYTES).astype(np.float16)  # in pairs, these are also moderate float32 values
    offsets = rng.integers(0, 64, BYTES // 4, np.uint32) * 32
    x = np.concatenate([numbers.view(np.uint8), offsets.view(np.uint8)])
    first, second = doors.both(x, x[-3 * BYTES :][:1024], 2)
    assert [str(d) for d in first.result.diagnostics + second.result.diagnostics] == []
    for case, expected, got in zip(cases, first.tensors["y"], second.tensors["y"], strict=True):
        assert (expected != x[:BYTES]).any(), f"does nothing: {case}"
        assert (got == expected).all(), case


CUBE = """
input %x: gm {0}[16384]
output %y: gm {1}[3, 4096]
local %l1: l1 {0}[128, 128] at 1024
local %a: l0a {0}[64, 128] at 512
local %b: l0b {0}[64, 128] at 0
local %c: l0c {2}[64, 64] at 2048
"""
CUBE_STEPS = [
    "dma %l1, %x, elements=16384",
    "nd2nz %l1, %x[5], matrices=2, rows=19, columns=37, src_matrix_stride=999, src_row_stride=41, dst_c0_stride=48,"
    " dst_row_stride=2, dst_matrix_stride=8192",
    "load2d %a, %x, repeat=16",
    "load2d %b, %l1, repeat=16",
    "load2d %a, %l1, start_index=3, repeat=4, src_stride=2, dst_gap=1, transpose={transpose}",
    "load2d_transposed %b, %l1, start_index=3, repeat=2, src_stride=1, dst_gap={gap}, dst_fractal_gap={fractal_gap}",
    "{fill}",
    "mmad %c, %a, %b, m=48, n=64, k=24, init=1, align_k={align}",
    "for %i in 0..2 {{\nmmad %c, %a, %b, m=48, n=32, k=32, init=i32(%i > 5)\nbarrier m\n}}",
    "for %i in 0..3 {{\nfixpipe %y[%i * 4096], %c, columns=64, rows=48, src_stride=48, dst_stride=64, relu=%i % 2",
    "barrier fix\nfixpipe %y[%i * 4096 + 3072], %c, columns=32, rows=32, src_stride=16, dst_stride=32\n}}",
]

BETWEEN_CORES = """
on cube {
  dma %l1, %x[%b * 16], elements=16
  set_flag mte2 -> mte3, %b % 2
  wait_flag mte2 -> mte3, %b % 2
  dma %w[%b * 16], %l1, elements=16
  cross_set mte3 -> block, 3
  sync_all vector_only=false
}
on vector {
  cross_wait 3
  sync_all vector_only=false
  dma %u, %w[(%b + 1) % 3 * 16], elements=16
  barrier all
  vadds %u, %u, mask=16, scalar=%v
  barrier all
  dma %y[(%b * VECTORS + %v) * 16], %u, elements=16
  print "block %d.%d\\n", %b, %v
}"""


def test_vector_instructions():
    run_on_a_vector_core(list(vector_cases()))


def test_transfers_and_scalar_instructions():
    run_on_a_vector_core(list(transfer_cases()))


@pytest.mark.parametrize(
    ("dtype", "result"), [("float16", "float16"), ("bfloat16", "bfloat16"), ("float32", "float32"), ("int8", "int32")]
)
def test_cube_instructions(dtype, result):
    halves = numpy_dtype(dtype).itemsize == 2
    steps = f"\n{ALL}\n".join(CUBE_STEPS).format(
        transpose=int(halves),
        gap=2 if halves else 3,
        fractal_gap=0 if halves else 1,
        align=int(dtype == "float32"),
        fill="" if dtype == "int8" else "init_const %a, repeat=2, length=1, gap=3, value=2",
    )
    declarations = CUBE.format(SHORT[dtype], SHORT[result], "i32" if dtype == "int8" else "f32")
    x = np.random.default_rng(2).uniform(-9, 9, 16384).astype(np.float32)
    x = (x.view(np.uint32) >> 16).astype(np.uint16) if dtype == "bfloat16" else x.astype(dtype)
    y = Doors(parse(declarations, f"on cube {{\n{steps}\n}}")).agree(x)["y"]
    assert len(np.unique(y)) > 100


@pytest.mark.parametrize("vectors", [1, 2])
def test_cores_of_a_mixed_block_meet(vectors):
    declarations = f"""input %x: gm i32[48]\nworkspace %w: gm i32[48]\noutput %y: gm i32[3, {vectors}, 16]
        local %l1: l1 i32[16, 16] at 0\nlocal %u: ub i32[16] at 0\nblocks 3 as %b\nvector_cores {vectors} as %v"""
    x = np.arange(48, dtype=np.int32) * 10
    y = Doors(parse(declarations, BETWEEN_CORES.replace("VECTORS", str(vectors)))).agree(x, threads=1)["y"]
    np.testing.assert_array_equal(y, np.roll(x.reshape(3, 1, 16), -1, 0) + np.arange(vectors)[:, None])


def test_the_cases_above_cover_the_table():
    text = "\n".join([*vector_cases(), *transfer_cases(), *CUBE_STEPS, BETWEEN_CORES, "init_const"])
    written = {line.split()[0] for line in text.splitlines() if line.strip()}
    assert set(TABLE) - written - HAND_WRITTEN == {"get_value", "set_value"}  # which are loads and stores in the IR
