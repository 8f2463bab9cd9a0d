"""`T.Parallel` loops that fill L1, which upstream turns into copies of the whole tile."""

import pytest
import tilelang
import tilelang.language as T
import torch
from host_kernels import AUTO_SYNC

SIDE = 32


@tilelang.jit(out_idx=[2], pass_configs=AUTO_SYNC)
def product(depth, form):
    @T.prim_func
    def main(
        A: T.Tensor((SIDE, depth), "float16"),
        B: T.Tensor((depth, SIDE), "float16"),
        C: T.Tensor((SIDE, SIDE), "float32"),
    ):
        with T.Kernel(1, is_npu=True) as (_, _), T.Scope("C"):
            a = T.alloc_L1((SIDE, SIDE), "float16")
            b = T.alloc_L1((SIDE, SIDE), "float16")
            c = T.alloc_L0C((SIDE, SIDE), "float32")
            if form == "line":
                for i in T.Parallel(SIDE):
                    a[i, 0] = A[i, 0]
                    b[0, i] = B[0, i]
            elif form == "oversized":
                for i, j in T.Parallel(2 * SIDE, 2 * SIDE):
                    a[i, j] = A[i, j]
                    b[i, j] = B[i, j]
            else:
                T.copy(B, b)
                for i, j in T.Parallel(SIDE, SIDE // 2):
                    a[i, j + SIDE // 2] = A[i, j + SIDE // 2]
                for i, j in T.Parallel(SIDE, SIDE // 2):
                    a[i, j] = A[i, j]
            T.gemm_v0(a, b, c, init=True)
            T.copy(c, C)

    return main


@pytest.mark.parametrize(("form", "depth"), [("line", 1), ("oversized", 64), ("oversized", 20), ("halves", SIDE)])
def test_a_loop_fills_the_tile_and_no_more(form, depth, session):
    a, b = torch.randn(SIDE, depth).half(), torch.randn(depth, SIDE).half()
    torch.testing.assert_close(product(depth, form)(a, b), a[:, :SIDE].float() @ b[:SIDE].float())
    assert session.diagnostics == []
