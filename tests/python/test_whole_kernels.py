"""Whole kernels that leave memories, cores and tiling to Jumar."""

import tilelang
import tilelang.language as T
import torch

AUTOMATIC = dict.fromkeys(
    ["tl.ascend_auto_sync", "tl.ascend_memory_planning", "tl.ascend_auto_cv_combine", "tl.ascend_auto_cross_core_sync"],
    True,
)
SIDE = 32


def test_cube_statements_may_be_listed_before_the_vector_code_that_feeds_them():
    @T.prim_func
    def main(
        X: T.Tensor((2 * SIDE, SIDE), "float32"),
        W: T.Tensor((SIDE, SIDE), "float16"),
        Y: T.Tensor((2 * SIDE, SIDE), "float32"),
    ):
        with T.Kernel(1, threads=2, is_npu=True) as _:
            wide = T.alloc_shared((SIDE, SIDE), "float32")
            narrow = T.alloc_shared((SIDE, SIDE), "float16")
            left = T.alloc_shared((SIDE, SIDE), "float16")
            right = T.alloc_shared((SIDE, SIDE), "float16")
            product = T.alloc_fragment((SIDE, SIDE), "float32")
            result = T.alloc_shared((SIDE, SIDE), "float32")
            T.copy(W, right)
            for i in T.serial(2):
                T.gemm_v0(left, right, product, init=True)
                T.copy(product, result)

                T.copy(X[i * SIDE, 0], wide)
                T.tile.relu(wide, wide)
                T.copy(wide, narrow)
                T.copy(narrow, left)
                T.copy(result, Y[i * SIDE, 0])

    x, w = torch.randn(2 * SIDE, SIDE), torch.randn(SIDE, SIDE).half()
    y = tilelang.compile(main, out_idx=[2], pass_configs=AUTOMATIC)(x, w)
    torch.testing.assert_close(y, x.relu().half().float() @ w.float())


def test_rows_picked_by_indices_in_ub_can_feed_a_product(monkeypatch):
    monkeypatch.setenv("TILELANG_ASCEND_MODE", "Developer")

    @T.prim_func
    def main(
        X: T.Tensor((100, SIDE), "float16"), Picks: T.Tensor((SIDE,), "int32"), Y: T.Tensor((SIDE, SIDE), "float32")
    ):
        with T.Kernel(1, is_npu=True) as (_, _vid):
            picks = T.alloc_shared((SIDE,), "int32")
            rows = T.alloc_shared((SIDE, SIDE), "float16")
            product = T.alloc_fragment((SIDE, SIDE), "float32")
            T.copy(Picks, picks)
            for i in T.serial(SIDE):
                row = picks[i]
                T.copy(X[row, 0:SIDE], rows[i, 0:SIDE])
            T.gemm(rows, rows, product, initC=True, b_transpose=True)
            T.copy(product, Y)

    x, picks = torch.randn(100, SIDE).half(), torch.randint(100, (SIDE,), dtype=torch.int32)
    y = tilelang.compile(main, out_idx=[2], target="npuir")(x, picks)
    torch.testing.assert_close(y, x[picks].float() @ x[picks].float().T)


def test_a_mixed_kernel_too_large_for_one_vector_core_uses_both(monkeypatch):
    monkeypatch.setenv("TILELANG_ASCEND_MODE", "Developer")

    @T.prim_func
    def main(X: T.Tensor((128, 16), "float16"), W: T.Tensor((16, 256), "float16"), Y: T.Tensor((128, 256), "float32")):
        with T.Kernel(1, is_npu=True) as (_, _vid):
            x = T.alloc_shared((128, 16), "float16")
            w = T.alloc_shared((16, 256), "float16")
            product = T.alloc_fragment((128, 256), "float32")
            size = T.alloc_fragment((128, 256), "float32")
            T.copy(X, x)
            T.copy(W, w)
            T.gemm(x, w, product, initC=True)
            T.vabs(product, size)
            T.vadd(product, size, size)
            T.copy(size, Y)

    x, w = torch.randn(128, 16).half(), torch.randn(16, 256).half()
    y = tilelang.compile(main, out_idx=[2], target="npuir")(x, w)
    torch.testing.assert_close(y, (x.float() @ w.float()).relu() * 2)


def test_the_bits_of_a_product_do_not_depend_on_how_k_is_tiled():
    def product(depth):
        @T.prim_func
        def main(X: T.Tensor((SIDE, 512), "float16"), Y: T.Tensor((SIDE, SIDE), "float32")):
            with T.Kernel(1, is_npu=True) as (_, _vid):
                x = T.alloc_L1((SIDE, depth), "float16")
                total = T.alloc_L0C((SIDE, SIDE), "float32")
                for k in T.serial(512 // depth):
                    T.copy(X[0, k * depth], x)
                    T.gemm_v0(x, x, total, transpose_B=True, init=k == 0)
                T.copy(total, Y)

        return tilelang.compile(main, out_idx=[1], pass_configs=AUTOMATIC)

    x = torch.randn(SIDE, 512).half()
    assert torch.equal(product(32)(x), product(512)(x))


def test_a_tensor_that_is_only_written_survives_a_rerun_on_one_thread(new_session):
    @T.prim_func
    def main(X: T.Tensor((8, 64), "float32"), Y: T.Tensor((2, 64), "float32")):
        with T.Kernel(8, threads=1, is_npu=True) as cid:
            x = T.alloc_ub((64,), "float32")
            T.copy(X[cid, :], x)
            T.copy(x, Y[0, :])

    x = torch.randn(8, 64)
    for threads in (1, 4):
        session, y = new_session(hazards="warn", threads=threads), torch.ones(2, 64)
        tilelang.compile(main, pass_configs=AUTOMATIC)(x, y)
        assert [diagnostic.code for diagnostic in session.diagnostics] == ["race"]
        assert torch.equal(y, torch.stack([x[7], torch.ones(64)]))
