"""Let `tilelang.autotune` choose the tiles of a GEMM.

Each configuration supplies the arguments that the call leaves out. Every candidate is compiled, run and compared with
`ref_prog`; one that does not fit, has a hazard or gives wrong values is dropped. Here 256 x 256 is too much for L0C.
docs/usage.md says how the rest are ranked.
"""

import tilelang
import tilelang.language as T
import torch

TILINGS = [{"tile_m": m, "tile_n": n} for m in (64, 128, 256) for n in (128, 256)]


def reference(a, b):
    return (a.float() @ b.float()).half()


@tilelang.autotune(configs=TILINGS, ref_prog=reference)
@tilelang.jit(out_idx=[2])
def build(M, N, K, tile_m, tile_n, tile_k=64):
    across = N // tile_n

    @T.prim_func
    def tuned_gemm(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), C: T.Tensor((M, N), "float16")):
        with T.Kernel(M // tile_m * across, is_npu=True) as (cid, _):
            a = T.alloc_L1((tile_m, tile_k), "float16")
            b = T.alloc_L1((tile_k, tile_n), "float16")
            c = T.alloc_L0C((tile_m, tile_n), "float32")
            with T.Scope("C"):
                for k in T.serial(K // tile_k):
                    T.copy(A[cid // across * tile_m, k * tile_k], a)
                    T.copy(B[k * tile_k, cid % across * tile_n], b)
                    T.gemm_v0(a, b, c, init=(k == 0))
                T.copy(c, C[cid // across * tile_m, cid % across * tile_n])

    return tuned_gemm


M, N, K = 768, 512, 128
torch.manual_seed(0)
kernel = build(M, N, K)

a, b = torch.randn(M, K).half(), torch.randn(K, N).half()
torch.testing.assert_close(kernel(a.npu(), b.npu()).cpu(), reference(a, b), rtol=1e-3, atol=1e-3)
print(f"autotune chose {kernel.get_tuner_result()['config']}, which matches PyTorch")
