"""C = A @ B on the cube core, with `T.gemm_v0`.

Operands go from global memory to L1, and their product accumulates in float32 in L0C. `T.gemm_v0` orders itself against
the copies around it, so this kernel needs neither flags nor switches. The last copy converts to float16 on its way out.
"""

import tilelang
import tilelang.language as T
import torch


@tilelang.jit(out_idx=[2])
def build(M, N, K, tile_m=128, tile_n=256, tile_k=64):
    down, across = T.ceildiv(M, tile_m), T.ceildiv(N, tile_n)

    @T.prim_func
    def gemm(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), C: T.Tensor((M, N), "float16")):
        with T.Kernel(down * across, is_npu=True) as (cid, _):
            row = cid // across * tile_m
            col = cid % across * tile_n
            a = T.alloc_L1((tile_m, tile_k), "float16")
            b = T.alloc_L1((tile_k, tile_n), "float16")
            c = T.alloc_L0C((tile_m, tile_n), "float32")
            with T.Scope("C"):
                for k in T.serial(T.ceildiv(K, tile_k)):
                    T.copy(A[row, k * tile_k], a)  # a tail is padded with 0, which adds nothing to the product
                    T.copy(B[k * tile_k, col], b)
                    T.gemm_v0(a, b, c, init=(k == 0))  # the first product replaces what L0C held
                T.copy(c, C[row, col])

    return gemm


M, N, K = 300, 500, 200
torch.manual_seed(0)
a, b = torch.randn(M, K).half(), torch.randn(K, N).half()
c = build(M, N, K)(a.npu(), b.npu())
torch.testing.assert_close(c.cpu(), (a.float() @ b.float()).half(), rtol=1e-3, atol=1e-3)
print("gemm matches PyTorch")
