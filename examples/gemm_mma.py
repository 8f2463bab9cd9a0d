"""C = A @ B with what `T.gemm_v0` hides: L0 buffers, `T.mma` and the cube core's four pipes.

    GM --MTE2--> L1 --MTE1--> L0A, L0B --M--> L0C --FIX--> GM

L1 and L0 each have two slots, with "full" and "free" flags as in double_buffer.py, so the first three pipes can all be
busy at once.
"""

import tilelang
import tilelang.language as T
import torch

SLOTS = 2


@tilelang.jit(out_idx=[2])
def build(M, N, K, tile_m=128, tile_n=256, tile_k=64):
    across = N // tile_n

    @T.prim_func
    def gemm_mma(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), C: T.Tensor((M, N), "float16")):
        with T.Kernel(M // tile_m * across, is_npu=True) as (cid, _):
            row = cid // across * tile_m
            col = cid % across * tile_n
            a_l1 = T.alloc_L1((SLOTS, tile_m, tile_k), "float16")
            b_l1 = T.alloc_L1((SLOTS, tile_k, tile_n), "float16")
            a_l0 = T.alloc_L0A((SLOTS, tile_m, tile_k), "float16")
            b_l0 = T.alloc_L0B((SLOTS, tile_k, tile_n), "float16")  # all 64 KB of L0B
            c = T.alloc_L0C((tile_m, tile_n), "float32")  # all 128 KB of L0C
            with T.Scope("C"):
                for slot in T.serial(SLOTS):
                    T.set_flag("mte1", "mte2", slot)
                    T.set_flag("m", "mte1", slot)

                for k in T.serial(K // tile_k):
                    slot = k % SLOTS

                    T.wait_flag("mte1", "mte2", slot)  # L1 is free
                    T.copy(A[row, k * tile_k], a_l1[slot, :, :])
                    T.copy(B[k * tile_k, col], b_l1[slot, :, :])
                    T.set_flag("mte2", "mte1", slot)

                    T.wait_flag("mte2", "mte1", slot)  # L1 is full
                    T.wait_flag("m", "mte1", slot)  # L0 is free
                    T.copy(a_l1[slot, 0, 0], a_l0[slot, :, :])
                    T.copy(b_l1[slot, 0, 0], b_l0[slot, :, :])
                    T.set_flag("mte1", "mte2", slot)
                    T.set_flag("mte1", "m", slot)

                    T.wait_flag("mte1", "m", slot)  # L0 is full
                    T.mma(a_l0[slot, :, :], b_l0[slot, :, :], c, init=(k == 0))
                    T.set_flag("m", "mte1", slot)

                T.set_flag("m", "fix", 0)
                T.wait_flag("m", "fix", 0)
                T.copy(c, C[row, col])

                for slot in T.serial(SLOTS):
                    T.wait_flag("mte1", "mte2", slot)
                    T.wait_flag("m", "mte1", slot)

    return gemm_mma


M, N, K = 256, 512, 320
torch.manual_seed(0)
a, b = torch.randn(M, K).half(), torch.randn(K, N).half()
c = build(M, N, K)(a.npu(), b.npu())
torch.testing.assert_close(c.cpu(), (a.float() @ b.float()).half(), rtol=1e-3, atol=1e-3)
print("gemm_mma matches PyTorch")
