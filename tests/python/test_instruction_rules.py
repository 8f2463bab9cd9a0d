"""The rules that one instruction can break, and the forms close to them that are legal."""

import runpy

import numpy as np
import pytest
from jumar import _core
from scripts_in_process import ROOT

LANES = {"mask_mode": 1, "mask": 64}
TWICE = {**LANES, "repeat": 2, "dst_repeat": 0}


def violations(name, operands, fields):
    """Operands are `memory:dtype@address`, with UB, float32 and a place of its own as defaults."""
    parsed = []
    for index, text in enumerate(operands.split()):
        text, _, address = text.partition("@")
        memory, _, dtype = text.rpartition(":")
        parsed.append((memory or "UB", dtype.strip("_") or "float32", int(address or 16384 * index)))
    memories = {memory: np.zeros(1 << 17, np.uint8) for memory, _, _ in parsed}
    cube = fields.get("cube", any(memory.startswith("L") for memory in memories))
    fields = {key: value for key, value in fields.items() if key != "cube"}
    return _core.run_instruction(name, parsed, fields, memories, cube=cube)[0]


FAULTS = [
    ("illegal-path", "from L0C to UB: the chip has no such path", "fixpipe", "_ L0C:", {}),
    ("illegal-path", "from UB to L1", "dma", "L1: _", {}),
    ("illegal-path", "needs `src0` in UB, but it is in GM", "vadd", "_ GM: _", {}),
    ("illegal-path", "uses UB on a cube core", "vadd", "_ _ _", {"cube": True}),
    ("illegal-path", "uses L1 on a vector core", "dma", "L1: GM:", {"cube": False}),
    ("illegal-path", "transposes only from L1", "load2d", "L0A:half GM:half", {"transpose": 1}),
    ("illegal-path", "needs `src` in GM or UB", "get_value", "L1:", {}),
    ("misaligned", "`src1` aligned to 32 bytes, but it starts 4 bytes past", "vadd", "_ _ @4100", {"mask": 8}),
    ("misaligned", "`dst` aligned to 512 bytes", "load2d", "L0A:@32 L1:", {}),
    ("misaligned", "`dst` aligned to 1,024 bytes", "mmad", "L0C:@512 L0A: L0B:", {}),
    ("misaligned", "`dst` aligned to 8 bytes", "vcmax", "@4 _", {"mode": 1}),
    ("misaligned", "`dst` aligned to 16 bytes", "vcgadd", "half@8 half", {}),
    ("misaligned", "`src` aligned to 4 bytes", "dma", "_ GM:@2", {}),
    ("misaligned", "base of 3 bytes", "vgather", "_ _ uint32", {"base": 3}),
    ("unsupported-dtype", "Add does not take bfloat16", "vadd", "bfloat16 bfloat16 bfloat16", {}),
    ("unsupported-dtype", "needs `src1` to be float32, but it is float16", "vadd", "_ _ half", {}),
    ("unsupported-dtype", "from int8 to float32 does not exist", "vcast", "_ int8", {}),
    ("unsupported-dtype", "does not take CAST_NONE", "vcast", "bfloat16 _", {}),
    ("unsupported-dtype", "has only EQ, not LT", "vcmp", "uint8 int32 int32", {}),
    ("unsupported-dtype", "of float16 cannot give int32", "mmad", "L0C:int32 L0A:half L0B:half", {}),
    ("unsupported-dtype", "of int32 cannot give bfloat16", "fixpipe", "GM:bfloat16 L0C:int32", {}),
    ("unsupported-dtype", "transposes only 16-bit", "load2d", "L0A: L1:", {"transpose": 1}),
    ("unsupported-dtype", "does not take uint8", "set_atomic", "", {"mode": 1, "dtype": 2}),
    ("field-range", "holds 0 to 255; the chip would take it as 44", "vdup", "_", {**LANES, "repeat": 300}),
    ("field-range", "`src0_repeat` = -1", "vabs", "_ _", {**LANES, "src0_repeat": -1}),
    ("field-range", "mask of 128 lanes, but a repeat has 64", "vcast", "half _", {**LANES, "mask": 128}),
    ("field-range", "count of -5", "vabs", "_ _", {"mask": -5}),
    ("field-range", "`dst_block` = 0", "vabs", "_ _", {**LANES, "dst_block": 0}),
    ("field-range", "`mode` = 9", "vcast", "half _", {"mode": 9}),
    ("field-range", "`ways` = 5", "vmerge", "_ _ _ _ _", {"ways": 5}),
    ("field-range", "four adjacent queues", "vmerge", "_ _ _ _ _", {"length0": 4, "repeat": 2}),
    ("field-range", "no whole number of float32", "dma_in", "_ GM:", {"length": 7}),
    ("field-range", "`right_pad` = 9 elements (36 bytes)", "dma_in", "_ GM:", {"length": 4, "right_pad": 9}),
    ("field-range", "only with 0", "dma_in", "int64 GM:int64", {"is_pad": 1, "left_pad": 1, "pad_value": 3}),
    ("field-range", "shifts by 17 bits", "vshl", "int16 int16", {"scalar": 17}),
    ("out-of-bounds", "moves 67,108,864 bytes", "nd2nz", "L1: GM:", {"rows": 4096, "columns": 4096}),
    ("dropped-tail", "(52 bytes) drops the last 20 bytes", "dma", "_ GM:", {"elements": 13}),
    ("dropped-tail", "of 100 elements skips the last 36", "vcmps", "uint8 _", {"mask": 100}),
    ("overlap", "address 32, but not lane for lane", "vabs", "_ @32", {"mask": 64}),
    ("overlap", "repeat 1 reads after", "vabs", "@256 @0", {"mask": 128}),
    ("overlap", "not lane for lane", "vcast", "_ half@0", {"mask": 64}),
    ("overlap", "not lane for lane", "vcast", "_ half@480", {"mask": 256}),
    ("overlap", "not lane for lane", "vmul", "_ _ @0", {**LANES, "src1_block": 0}),
    ("overlap", "repeat 1 reads after", "vadd", "_ @0 _", {**TWICE, "src0_repeat": 0}),
    ("overlap", "repeat 1 reads after", "vdiv", "_ _ @0", {**TWICE, "src1_repeat": 0}),
    ("overlap", "repeat 1 reads after", "vcadd", "@256 @0", {"mask": 128}),
    ("overlap", "`mask` share", "vsels", "_ uint8@32 _", {"mask": 64}),
    ("overlap", "cannot work in place", "vbrcb", "_ @224", {}),
    ("overlap", "cannot work in place", "vgather", "_ @0 uint32", {"mask": 8}),
    ("overlap", "`offsets` share", "vgather", "@32 _ uint32@0", {"mask": 64}),
    ("overlap", "cannot work in place", "vmerge", "_ _ @8 _ _", {"length0": 4, "length1": 4}),
    ("overlap", "overwrites before reading", "dma", "@32 @0", {"length": 2}),
]

LEGAL = [
    ("vadd", "_ @0 @0", {"mask": 1000}),
    ("vadd", "_ @0 _", {**LANES, "mask": 24, "repeat": 9, "dst_repeat": 3, "src0_repeat": 3}),
    ("vadd", "_ @0 @128", {**LANES, "mask": 32, "repeat": 9}),
    ("vmax", "_ _ @0", {**TWICE, "src1_repeat": 0}),
    ("vabs", "_ @256", {"mask": 1000}),
    ("vabs", "_ _", {"mask": 8, "repeat": 999}),
    ("vabs", "_ _", {**LANES, "mask": 8, "dst_block": 0}),
    ("vcast", "half @0", {"mask": 1000}),
    ("vcast", "_ half@512", {"mask": 256}),
    ("vcast", "_ half@416", {"mask": 200}),
    ("vcast", "half @0", {**LANES, "mask": 60, "repeat": 4, "dst_repeat": 4}),
    ("vcadd", "_ @0", {"mask": 1000}),
    ("vcadd", "@4 _", {"mask": 64}),
    ("vcmps", "uint8 @0", {"mask": 128}),
    ("vtranspose", "half half@0", {}),
    ("vgather", "_ _ uint32@0", {"mask": 64}),
    ("vmerge", "_ _ _ GM:@1 GM:@1", {"ways": 2, "length0": 4, "length1": 4}),
    ("dma", "_ @32", {"length": 2}),
]


@pytest.mark.parametrize(("code", "words", "name", "operands", "fields"), FAULTS)
def test_fault(code, words, name, operands, fields):
    [(found, message, advice)] = violations(name, operands, fields)
    assert found == code
    assert words in message
    assert advice


@pytest.mark.parametrize(("name", "operands", "fields"), LEGAL)
def test_legal(name, operands, fields):
    assert violations(name, operands, fields) == []


def test_overlap_agrees_with_a_lane_by_lane_account():
    rng = np.random.default_rng(0)
    faults = 0
    for _ in range(1500):
        lanes, repeats = int(rng.integers(1, 65)), int(rng.integers(1, 4))
        fields = {**LANES, "mask": lanes, "repeat": repeats}
        starts, places = rng.choice([0, 0, 1, 4, 8], 2) * 32, []
        strides = int(rng.integers(1, 3)), int(rng.integers(0, 17))
        for stream, start in zip(("dst", "src0"), starts, strict=True):
            block, repeat = strides if rng.random() < 0.6 else (1, int(rng.integers(0, 17)))
            fields |= {f"{stream}_block": block, f"{stream}_repeat": repeat}
            lane = np.arange(lanes)
            places.append(start + (np.arange(repeats)[:, None] * repeat + lane // 8 * block) * 32 + lane % 8 * 4)
        dst, src = places
        clashes = [np.isin(src[r], dst[:r]) | (np.isin(src[r], dst[r]) & (src[r] != dst[r])) for r in range(repeats)]
        faults += np.any(clashes)
        assert bool(violations("vabs", f"@{starts[0]} @{starts[1]}", fields)) == np.any(clashes), (starts, fields)
    assert 200 < faults < 1300


def test_the_reference_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "instruction_reference.py"))
    assert script["PAGE"].read_text() == script["current_page"](), "run scripts/instruction_reference.py"
