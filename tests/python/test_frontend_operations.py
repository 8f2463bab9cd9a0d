"""What each dialect's operations become in tile IR. The buffers are those of `frontend_tools.HEADER`."""

import re

import pytest
from frontend_tools import kernel_with, statements
from jumar._tilelang import PassConfigKey, reference
from scripts_in_process import ROOT

ASCENDC = r"""
>>> T.copy(A[cid * 8, 0], a)
copy a, A[cid * 8:+8, 0:+64]; 0.0 with clip

>>> T.copy(A[cid * 8 : (cid + 1) * 8, 64:], a, pad_value=-1)
copy a, A[cid * 8:+8, 64:+64]; -1.0 with clip

>>> T.copy(a, B[cid * 8, 0])
copy B[cid * 8:+8, 0:+64], a with clip

>>> T.copy(A[n, :64], a[3, :])
copy a[3:+1, 0:+64], A[n:+1, 0:+64]; 0.0 with clip

>>> T.copy(A[n, 0], row)
copy row, A[n, 0:+64]; 0.0 with clip

>>> T.copy(V[0:8], column)
copy column[0:+8, 0], V[0:+8]; 0.0 with clip

>>> T.copy(V[:], a)
copy a.1, V; 0.0 with clip

>>> T.copy(V[n], row)
copy row, V[n:+64]; 0.0 with clip

>>> T.copy(H[1, 0:8, :], half)
copy half, H[1, 0:+8, 0:+64]; 0.0f16 with clip

>>> T.copy(H[0:4, 5, :], half[0:4, :])
copy half[0:+4, 0:+64], H[0:+4, 5, 0:+64]; 0.0f16 with clip

>>> T.copy(A[0:n, 0:64], a)
copy a, A[0:+n, 0:+64]; 0.0 with clip

>>> T.copy(H[0, 0:16, :], l1[0:16, :])
copy l1, H[0, 0:+16, 0:+64]; 0.0f16 with clip

>>> T.copy(H[0, 0:16, :], l1[16:32, :])
copy l1[16:+16, 0:+64], H[0, 0:+16, 0:+64] with clip

>>> T.copy(l0c, H[0, 0, 0], enable_relu=True)
copy H[0, 0:+64, 0:+64], l0c with clip, relu

>>> T.copy(a, half)
copy half, a

>>> x = T.alloc_L0B((32, 16), "float16")
>>> T.copy(l1[16, 0], x, transpose=True)
copy x, l1[16:+16, 0:+32] with transpose

>>> T.tile.atomic_add(B[0, 0], a)
copy B[0:+8, 0:+64], a with clip, atomic

>>> T.gemm_v0(l1, l1, l0c, transpose_B=True, init=n == 0)
gemm l0c, l1, l1; n == 0 with transpose_b

>>> T.tile.add(a, a, b)
map as_written (i0 < 8, i1 < 64) a[i0, i1] = a[i0, i1] + b[i0, i1]

>>> T.tile.add(a[2, :], row, 1)
map as_written (i0 < 64) a[2, i0] = row[i0] + 1.0

>>> T.tile.mul(a, b, column[3, 0])
barrier all
map as_written (i0 < 8, i1 < 64) a[i0, i1] = b[i0, i1] * column[3, 0]

>>> T.tile.div(a, b, 4)
map as_written (i0 < 8, i1 < 64) a[i0, i1] = b[i0, i1] * 0.25

>>> x = T.alloc_ub((512,), "float32")
>>> T.tile.exp(x, a)
map as_written (i0 < 512) x[i0] = exp(a.1[i0])

>>> T.tile.axpy(a, b, 2)
map as_written (i0 < 8, i1 < 64) a[i0, i1] = mul_add(b[i0, i1], 2.0, a[i0, i1])

>>> T.tile.cast(ints, a, "CAST_NONE", 512)
map as_written (i0 < 8, i1 < 64) ints[i0, i1] = i32(a[i0, i1], rint)

>>> T.tile.cast(half, a, "CAST_FLOOR", 100)
map as_written (i0 < 100) half.1[i0] = f16(a.1[i0], floor)

>>> T.set_deq_scale(0.5)
>>> T.tile.cast(half, ints, "CAST_RINT", 512)
set_deq_scale value=0.5
vcast half.1, ints.1, mask=512, mode=cast_rint

>>> T.tile.broadcast(a, row)
map (i0 < 8, i1 < 64) a[i0, i1] = row[i1]

>>> T.tile.broadcast(a, column)
map (i0 < 8, i1 < 64) a[i0, i1] = column[i0, 0]

>>> T.tile.createvecindex(ints, 5)
map (i0 < 512) ints.1[i0] = i0 + 5

>>> T.tile.gather(a, row, ints, 8)
map (i0 < 8, i1 < 64) a[i0, i1] = row[(ints[i0, i1] + 8) / 4]

>>> x = T.alloc_ub((64, 8), "float32")
>>> T.tile.transpose(x, a)
map (i0 < 64, i1 < 8) x[i0, i1] = a[i1, i0]

>>> T.tile.row_expand_mul(a, a, column)
map (i0 < 8, i1 < 64) a[i0, i1] = a[i0, i1] * column[i0, 0]

>>> T.reduce_max(a, column)
reduce_max column, a

>>> T.reduce_sum(a, row, 0, False)
reduce_sum row.1, a with accumulate

>>> T.reduce_min(a, row, dim=-1, real_shape=[4, 10])
reduce_min row.1[0:+4, 0:+1], a[0:+4, 0:+10]

>>> T.reduce_sum(row, column[2, :])
reduce_sum column[2:+1, 0], row

>>> m = T.alloc_ub((64,), "uint8")
>>> T.tile.compare(m, a, 0.0, "GE")
>>> T.tile.select(a, m, a, b, "VSEL_TENSOR_TENSOR_MODE")
compare_bits m, a; ge, 0.0
select_bits a, m, a, b

>>> T.tile.topk(a, row, 4, 60)
sort a.1, row; 60, 4

>>> T.tile.gather_mask(b, a, "P1010")
vgathermask b.1, a.1, repeat=8, mode=p1010
barrier v

>>> T.tile.gather_mask(column, row[0:16], "P1010")
map (i0 < 8) column.1[i0] = row[i0 * 2 + 1]
barrier v

>>> T.tile.merge_sort(a, b[0, :], row)
vmerge a.1, b.1, row, b.1, b.1, length0=32, length1=32, ways=2
barrier v

>>> T.tile.wholereducemax(row, a, 64, 8, 1, 1, 8)
vcmax row, a.1, mask_mode=lanes, mask=64, repeat=8, mode=order_value_index

>>> T.set_flag("mte2", "v", n % 2)
>>> T.set_cross_flag("FIX", 3)
set_flag mte2 -> v, n % 2
cross_set fix -> block, 3

>>> T.init_flag({"MTE1": {"MTE2": [0, 1]}})
set_flag mte1 -> mte2, 0
set_flag mte1 -> mte2, 1

>>> T.reinterpretcast(ints, a, "int32_t")
>>> T.tile.fill(ints, 1)
map as_written (i0 < 8, i1 < 64) a.1[i0, i1] = 1

>>> T.printf("%s %d%%", "block", cid)
print "block %d%%", cid
"""

NPUIR = r"""
>>> T.copy(A[0:n, 0:64], a)
copy a[0:+n, 0:+64], A[0:+n, 0:+64]

>>> T.copy(A[8, 0], a, size=[n, 32])
copy a[0:+n, 0:+32], A[8:+n, 0:+32]

>>> T.copy(l0c, H[1, :, :])
copy H[1, 0:+64, 0:+64], l0c

>>> T.store_fixpipe(l0c, B[0, 0], size=[n, 64], enable_nz2nd=True, pre_relu_mode="relu")
copy B[0:+n, 0:+64], l0c[0:+n, 0:+64] with relu

>>> T.atomic_add(V[n], row, [16])
copy V[n:+16], row[0:+16] with atomic

>>> T.gemm(l1, l1, l0c, size=[n, 32, 16], b_transpose=True, initC=True)
gemm l0c[0:+n, 0:+16], l1[0:+n, 0:+32], l1[0:+16, 0:+32]; true with transpose_b

>>> T.vsub(a, column, b)
map (i0 < 8, i1 < 64) b[i0, i1] = a[i0, i1] - column[i0, 0]

>>> T.npuir_mul(half[:, 8:16], 2, half[:, 0:8])
map (i0 < 8, i1 < 8) half[i0, i1] = half[i0, 8 + i1] * 2.0

>>> T.vadd(a, row, b)
map (i0 < 8, i1 < 64) b[i0, i1] = a[i0, i1] + row[i1]

>>> T.vcast(a, ints, round_mode="floor")
map (i0 < 8, i1 < 64) ints[i0, i1] = i32(a[i0, i1], floor)

>>> T.vbrc(-T.infinity("float32"), half)
map (i0 < 8, i1 < 64) half[i0, i1] = -inf

>>> m = T.alloc_ub((8, 64), "bool")
>>> T.vcmp(a, 0, m, "gt")
>>> T.vselect(m, a, b, b)
map (i0 < 8, i1 < 64) m[i0, i1] = a[i0, i1] > 0.0
map (i0 < 8, i1 < 64) b[i0, i1] = select(m[i0, i1], a[i0, i1], b[i0, i1])

>>> T.reduce(a, column, [1], "absmax", clear=False)
map (i0 < 8, i1 < 64) a[i0, i1] = abs(a[i0, i1])
reduce_max column, a with accumulate

>>> T.reduce_sum(half, column, dim=1)
map (i0 < 8, i1 < 64) half_float32[i0, i1] = f32(half[i0, i1])
reduce_sum column, half_float32

>>> x = T.alloc_ub((1, 64), "int32")
>>> T.reduce(ints, x, 0, "xori")
map (i0 < 64) x[0, i0] = 0
for step in 0..8 {
map (i0 < 64) x[0, i0] = x[0, i0] ^ ints[step, i0]
}

>>> T.cumsum(a, dim=0, reverse=True)
for step in 1..8 {
map (i0 < 64) a[7 - step, i0] = a[8 - step, i0] + a[7 - step, i0]
}

>>> T.arange(ints, [64, 1], n)
map (i0 < 8, i1 < 64) ints[i0, i1] = i0 * 64 + i1 + n

>>> T.flip(a, b, 1)
map (i0 < 8, i1 < 64) b[i0, i1] = a[i0, 63 - i1]

>>> T.gather(a, b, ints)
map (i0 < 8, i1 < 64) b[i0, i1] = a[i0, ints[i0, i1]]

>>> T.concat(a[0:2, :], a[2:8, :], b, 0)
map (i0 < 2, i1 < 64) b[i0, i1] = a[i0, i1]
map (i0 < 6, i1 < 64) b[2 + i0, i1] = a[2 + i0, i1]

>>> T.pad(a[:, 0:60], b, 0, [0, 1], [0, 3])
map (i0 < 8, i1 < 64) b[i0, i1] = 0.0
map (i0 < 8, i1 < 60) b[i0, 1 + i1] = a[i0, i1]

>>> T.interleave(a[:, 0:32], a[:, 32:64], b)
map (i0 < 8, i1 < 32) b[i0, i1 * 2] = a[i0, i1]
map (i0 < 8, i1 < 32) b[i0, i1 * 2 + 1] = a[i0, 32 + i1]

>>> T.deinterleave(a, b[:, 0:32], index_mode="CHANNEL_1")
map (i0 < 8, i1 < 32) b[i0, i1] = a[i0, i1 * 2 + 1]

>>> x = T.alloc_ub((64, 8), "float32")
>>> T.transpose(a, x, [1, 0])
map (i0 < 64, i1 < 8) x[i0, i1] = a[i1, i0]

>>> x = T.alloc_ub((512,), "float32")
>>> T.reshape(a, x)
>>> T.copy(x, V)
copy V, a.1

>>> T.vbitcast(a, "int32")
>>> T.vadd(a, 1, ints)
map (i0 < 8, i1 < 64) ints[i0, i1] = a.1[i0, i1] + 1

>>> with T.rs("PIPE_MTE2"): T.set_flag("PIPE_V", 1); T.wait_flag("PIPE_V"); T.subblock_barrier(2)
set_flag mte2 -> v, 1
wait_flag v -> mte2, 0
cross_set mte2 -> vector_pair, 2
cross_wait 2

>>> T.print(n, "n is")
print "n is %d\n", n
"""


def cases(text, target):
    for case in text.strip().split("\n\n"):
        lines = case.splitlines()
        source = [line.removeprefix(">>> ") for line in lines if line.startswith(">>> ")]
        yield pytest.param(target, "\n".join(source), lines[len(source) :], id=f"{target}: {source[-1]}")


@pytest.fixture(autouse=True)
def expert_mode(monkeypatch):
    monkeypatch.delenv("TILELANG_ASCEND_MODE", raising=False)


@pytest.mark.parametrize(("target", "source", "expected"), [*cases(ASCENDC, "ascendc"), *cases(NPUIR, "npuir")])
def test_operation(target, source, expected):
    kernel = kernel_with(source)
    assert statements(kernel, target=target) == expected
    assert not kernel.warnings


def switches(**options):
    found = re.search(r"switches (.*)", kernel_with("pass").build(**options).text())
    return set(found[1].split(", ")) if found else set()


def test_pass_configs_choose_switches_by_key_or_string():
    assert switches() == set()
    configs = {PassConfigKey.TL_ASCEND_AUTO_SYNC: True, "tl.ascend_auto_cv_combine": True}
    assert switches(pass_configs=configs | {PassConfigKey.TL_ASCEND_MEMORY_PLANNING: False}) == {
        "auto_sync",
        "auto_split",
    }


def test_the_mode_is_read_at_each_build(monkeypatch):
    expert = {"auto_sync", "reuse_memory", "auto_split", "trim_cores"}
    assert switches(target="npuir") == expert
    monkeypatch.setenv("TILELANG_ASCEND_MODE", "Dev")
    assert switches(target="npuir") == expert | {"auto_cross_sync"}


def test_developer_mode_has_values_where_expert_mode_has_memory(monkeypatch):
    monkeypatch.setenv("TILELANG_ASCEND_MODE", "Developer")
    kernel = kernel_with("""
        x = T.alloc_ub((512,), "float32")
        T.reshape(a, x)
        T.copy(A[0, 0], half)
    """)
    assert statements(kernel, target="npuir") == ["map (i0 < 512) x[i0] = a.1[i0]", "copy half, A[0:+8, 0:+64]"]


def test_auto_sync_needs_no_barrier_before_an_element_operand():
    kernel = kernel_with("T.tile.mul(a, b, row[3])")
    assert len(statements(kernel, pass_configs={PassConfigKey.TL_ASCEND_AUTO_SYNC: True})) == 1


def test_the_language_reference_is_current():
    page = (ROOT / "docs" / "language.md").read_text()
    assert page == reference.updated(page), "run scripts/language-reference"
