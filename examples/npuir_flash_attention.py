"""The attention of flash_attention.py in the NPUIR dialect's Developer mode, where the kernel is only the mathematics.

No buffer names a memory and no statement names a core. The compiler places the buffers, splits cube from vector work,
and adds the workspaces and every flag. `jumar compile --dump-passes` shows it doing so.
"""

import math
import os

import tilelang
import tilelang.language as T
import torch

os.environ["TILELANG_ASCEND_MODE"] = "Developer"


@tilelang.jit(out_idx=[3], target="npuir")
def build(length, dim, tile_q=32, tile_k=128):
    shape = (length, dim)

    @T.prim_func
    def attention(
        Q: T.Tensor(shape, "float16"),
        K: T.Tensor(shape, "float16"),
        V: T.Tensor(shape, "float16"),
        Out: T.Tensor(shape, "float16"),
    ):
        with T.Kernel(length // tile_q, is_npu=True) as (cid, _):
            q = T.alloc_shared((tile_q, dim), "float16")
            k = T.alloc_shared((tile_k, dim), "float16")
            v = T.alloc_shared((tile_k, dim), "float16")
            scores = T.alloc_fragment((tile_q, tile_k), "float32")
            weights = T.alloc_fragment((tile_q, tile_k), "float16")
            out = T.alloc_fragment((tile_q, dim), "float32")
            out_half = T.alloc_shared((tile_q, dim), "float16")
            peak = T.alloc_fragment((tile_q, 1), "float32")
            total = T.alloc_fragment((tile_q, 1), "float32")
            decay = T.alloc_fragment((tile_q, 1), "float32")
            of_tile = T.alloc_fragment((tile_q, 1), "float32")

            T.copy(Q[cid * tile_q : (cid + 1) * tile_q, 0:dim], q)
            T.vbrc(-T.infinity("float32"), peak)
            T.clear(total)
            T.clear(out)

            for step in T.Pipelined(length // tile_k, num_stages=2):
                T.copy(K[step * tile_k : (step + 1) * tile_k, 0:dim], k)
                T.gemm(q, k, scores, initC=True, b_transpose=True)
                T.vmul(scores, 1 / math.sqrt(dim), scores)

                T.reduce_max(scores, of_tile, dim=1)
                T.vmax(peak, of_tile, of_tile)
                T.vsub(peak, of_tile, decay)  # decay = exp(old peak - new peak)
                T.vexp(decay, decay)
                T.vmax(peak, of_tile, peak)

                T.vsub(scores, peak, scores)
                T.vexp(scores, scores)
                T.reduce_sum(scores, of_tile, dim=1)
                T.vmul(total, decay, total)
                T.vadd(total, of_tile, total)

                T.vmul(out, decay, out)
                T.vcast(scores, weights, round_mode="rint")
                T.copy(V[step * tile_k : (step + 1) * tile_k, 0:dim], v)
                T.gemm(weights, v, out, initC=False)

            T.vdiv(out, total, out)
            T.vcast(out, out_half, round_mode="rint")
            T.copy(out_half, Out[cid * tile_q : (cid + 1) * tile_q, 0:dim])

    return attention


torch.manual_seed(0)
q, k, v = (torch.randn(384, 64).half() for _ in range(3))
out = build(*q.shape)(q.npu(), k.npu(), v.npu())

expected = (q.float() @ k.float().T / math.sqrt(64)).softmax(-1) @ v.float()
torch.testing.assert_close(out.cpu().float(), expected, rtol=1e-3, atol=1e-3)
print("npuir_flash_attention matches PyTorch")
