"""relu(A @ B) in the NPUIR dialect, in Expert mode, on both kinds of core.

The kernel splits the work into scopes, and hands the product over in global memory. `T.rs` names the pipe that a signal
belongs to: the cube core signals when FIX has stored, and the vector cores wait before MTE2 loads.
"""

import os

import tilelang
import tilelang.language as T
import torch

os.environ["TILELANG_ASCEND_MODE"] = "Expert"
PRODUCT_READY = 0


@tilelang.jit(target="npuir")
def build(M, N, K, tile_m=64, tile_k=64):
    rows = tile_m // 2

    @T.prim_func
    def matmul_relu(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), C: T.Tensor((M, N), "float32")):
        with T.Kernel(M // tile_m, is_npu=True) as (cid, vid):
            with T.Scope("Cube"):
                a = T.alloc_L1((tile_m, tile_k), "float16")
                b = T.alloc_L1((tile_k, N), "float16")
                product = T.alloc_L0C((tile_m, N), "float32")
                for k in T.serial(K // tile_k):
                    T.load_nd2nz(A[cid * tile_m, k * tile_k], a, [tile_m, tile_k])
                    T.load_nd2nz(B[k * tile_k, 0], b, [tile_k, N])
                    T.gemm(a, b, product, initC=(k == 0), size=[tile_m, tile_k, N])
                with T.rs("PIPE_FIX"):
                    T.store_fixpipe(product, C[cid * tile_m, 0], size=[tile_m, N], enable_nz2nd=True)
                    T.sync_block_set(PRODUCT_READY)

            with T.Scope("Vector"):
                c = T.alloc_ub((rows, N), "float32")
                row = cid * tile_m + vid * rows
                with T.rs("PIPE_MTE2"):
                    T.sync_block_wait(PRODUCT_READY)
                    T.copy(C[row : row + rows, 0:N], c)
                T.vrelu(c, c)
                T.copy(c, C[row : row + rows, 0:N])

    return matmul_relu


M, N, K = 256, 128, 192
torch.manual_seed(0)
a, b, c = torch.randn(M, K).half(), torch.randn(K, N).half(), torch.empty(M, N).npu()
build(M, N, K)(a.npu(), b.npu(), c)  # without `out_idx`, the caller passes the output
torch.testing.assert_close(c.cpu(), (a.float() @ b.float()).relu(), rtol=1e-4, atol=1e-4)
print("npuir_matmul_relu matches PyTorch")
