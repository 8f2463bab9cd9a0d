"""Operations that the front end composes from others, run and compared with PyTorch."""

import pytest
import tilelang
import tilelang.language as T
import torch

AUTOMATIC = dict.fromkeys(["tl.ascend_auto_sync", "tl.ascend_auto_cv_combine"], True)


def run(main, outputs, *inputs, **options):
    out_idx = list(range(len(inputs), len(inputs) + outputs))
    return tilelang.compile(main, out_idx=out_idx, **(options or {"pass_configs": AUTOMATIC}))(*inputs)


@pytest.mark.parametrize(
    ("mode", "axis", "dtype", "dialect_mode"),
    [
        ("max_with_index_left", 1, "float32", "Expert"),
        ("max_with_index_right", 0, "float16", "Developer"),
        ("min_with_index_left", 0, "int32", "Expert"),
        ("min_with_index_right", 1, "float16", "Developer"),
    ],
)
def test_a_reduction_with_indices_breaks_ties_to_its_side(monkeypatch, mode, axis, dtype, dialect_mode):
    monkeypatch.setenv("TILELANG_ASCEND_MODE", dialect_mode)
    shape, kept = (13, 70), (13, 1) if axis else (1, 70)

    @T.prim_func
    def main(X: T.Tensor(shape, dtype), Best: T.Tensor(kept, dtype), Where: T.Tensor(kept, "int32")):
        with T.Kernel(1, is_npu=True):
            x, best, where = T.alloc_ub(shape, dtype), T.alloc_ub(kept, dtype), T.alloc_ub(kept, "int32")
            T.copy(X, x)
            T.reduce(x, best, [axis], mode, indices=where)
            T.copy(best, Best)
            T.copy(where, Where)

    x = torch.randint(-4, 4, shape).to(getattr(torch, dtype))
    if dtype == "float32":
        x[2, 5] = x[2, 9] = torch.nan
    best, where = run(main, 2, x, target="npuir")
    from_right = mode.endswith("right")
    values, indices = getattr(x.flip(axis) if from_right else x, mode[:3])(axis, keepdim=True)
    torch.testing.assert_close(best, values, equal_nan=True)
    assert torch.equal(where.long(), shape[axis] - 1 - indices if from_right else indices)


@pytest.mark.parametrize(("width", "mask_width"), [(64, 8), (24, 3), (64, 32)])
def test_compare_and_select_take_tiles_with_gaps(width, mask_width):
    shape = (8, 128)

    @T.prim_func
    def main(X: T.Tensor(shape), Y: T.Tensor(shape), Z: T.Tensor(shape)):
        with T.Kernel(1, is_npu=True):
            x, y = T.alloc_ub(shape, "float32"), T.alloc_ub(shape, "float32")
            mask = T.alloc_ub((8, mask_width), "uint8")
            T.copy(X, x)
            T.copy(Y, y)
            left, right, bits = x[:, 0:width], y[:, 32 : 32 + width], mask[:, 0 : width // 8]
            T.tile.compare(bits, left, right, "GT")
            T.tile.select(left, bits, left, right, "VSEL_TENSOR_TENSOR_MODE")
            T.copy(x, Z)

    x, y = torch.randn(shape), torch.randn(shape)
    expected = torch.cat([x[:, :width].maximum(y[:, 32 : 32 + width]), x[:, width:]], 1)
    assert torch.equal(run(main, 1, x, y), expected)


@pytest.mark.parametrize(("counted", "lanes", "pattern_stride"), [(False, 64, 1), (True, 70, 0), (True, 2, 1)])
def test_a_pattern_in_a_buffer_picks_lanes(counted, lanes, pattern_stride):
    @T.prim_func
    def main(X: T.Tensor((256,)), Pattern: T.Tensor((16,), "int32"), Y: T.Tensor((256,))):
        with T.Kernel(1, is_npu=True):
            x, y, pattern = T.alloc_ub((256,), "float32"), T.alloc_ub((256,), "float32"), T.alloc_ub((16,), "int32")
            T.copy(X, x)
            T.copy(Pattern, pattern)
            T.tile.fill(y, 0)
            T.tile.gathermask_experiment(y, x, pattern, counted, lanes * counted, [1, 2, 10, pattern_stride], 0)
            T.copy(y, Y)

    x, pattern = torch.randn(256), torch.randint(-(2**31), 2**31, (16,), dtype=torch.int32)
    bits = (pattern[:, None] >> torch.arange(32) & 1).flatten().bool()
    kept = torch.cat([x[80 * repeat :][:lanes][bits[256 * pattern_stride * repeat :][:lanes]] for repeat in range(2)])
    assert torch.equal(run(main, 1, x, pattern), torch.cat([kept, torch.zeros(256 - len(kept))]))


@pytest.mark.parametrize("count", [128, 300 * 64])
def test_an_initialised_sort_buffer_holds_records_that_sort_last(count):
    @T.prim_func
    def main(Y: T.Tensor((count + 64,))):
        with T.Kernel(1, is_npu=True):
            records = T.alloc_ub((count + 64,), "float32")
            T.tile.fill(records, 7)
            T.tile.init_sort_buf(records, count, count)
            T.copy(records, Y)

    y = run(main, 1)
    assert y[:count:2].eq(-torch.inf).all()
    assert y.view(torch.int32)[1:count:2].eq(-1).all()
    assert y[count:].eq(7).all()


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
def test_blocks_of_any_dtype_can_be_gathered(dtype):
    shape = (8, 32 // getattr(torch, dtype).itemsize)

    @T.prim_func
    def main(X: T.Tensor(shape, dtype), Offsets: T.Tensor((8,), "int32"), Y: T.Tensor(shape, dtype)):
        with T.Kernel(1, is_npu=True):
            x, y, offsets = T.alloc_ub(shape, dtype), T.alloc_ub(shape, dtype), T.alloc_ub((8,), "int32")
            T.copy(X, x)
            T.copy(Offsets, offsets)
            T.tile.gatherb(y, x, offsets, 1, 1, 8)
            T.copy(y, Y)

    x, order = torch.randint(100, shape).to(getattr(torch, dtype)), torch.randperm(8)
    assert torch.equal(run(main, 1, x, order.int() * 32), x[order])


def test_a_fill_with_a_bit_pattern_is_a_warning(session):
    @T.prim_func
    def main(Y: T.Tensor((16,), "int16")):
        with T.Kernel(1, is_npu=True):
            y = T.alloc_ub((16,), "int16")
            T.tile.fill(y, 0xFFFE)
            T.copy(y, Y)

    assert run(main, 1).eq(-2).all()
    assert [found.code for found in session.diagnostics] == ["bad-argument"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "int16", "int32"])
def test_floors_round_down(dtype):
    tensor = T.Tensor((4, 40), dtype)

    @T.prim_func
    def main(X: tensor, Y: tensor, Quotient: tensor, Floor: tensor):
        with T.Kernel(1, is_npu=True):
            x, y = T.alloc_ub(tensor.shape, dtype), T.alloc_ub(tensor.shape, dtype)
            T.copy(X, x)
            T.copy(Y, y)
            T.vfloordiv(x, y, y)
            T.npuir_floor(x, x)
            T.copy(y, Quotient)
            T.copy(x, Floor)

    x = (torch.randint(-200, 200, tensor.shape) / 4).to(getattr(torch, dtype))
    y = torch.tensor([-7, -2, 1, 3, 4], dtype=x.dtype).repeat(4, 8)
    quotient, floor = run(main, 2, x, y, target="npuir")
    assert torch.equal(quotient, x // y)
    assert torch.equal(floor, x.floor())


@pytest.mark.parametrize("cores", ["Mix", "AIVOnly"])
def test_a_barrier_shows_each_vector_core_what_the_others_stored(cores):
    @T.prim_func
    def main(X: T.Tensor((6, 16)), Shared: T.Tensor((6, 16)), Y: T.Tensor((6, 16))):
        with T.Kernel(3, is_npu=True) as (cid, vid):
            row, own = T.alloc_ub((16,), "float32"), cid * 2 + vid
            T.copy(X[own, :], row)
            T.copy(row, Shared[own, :])
            T.sync_all(cores)
            T.copy(Shared[5 - own, :], row)
            T.copy(row, Y[own, :])

    x = torch.randn(6, 16)
    assert torch.equal(run(main, 2, x)[1], x.flip(0))
