"""softmax(Q K^T / sqrt(d)) V without ever holding all the scores, with the cores and their signals written out.

A block keeps a tile of queries and walks along the keys. Its cube core makes the scores, its vector cores turn them
into weights, and the cube core multiplies those by V. The vector cores keep each row's running maximum and sum, and
scale down what they have so far whenever the maximum grows.

The two scopes run at the same time. Tiles cross through workspaces, each announced by a cross-core flag. The chain
from scores to weights to result also tells each writer that its last tile has been read, so none needs a "free" flag.
"""

import math

import tilelang
import tilelang.language as T
import torch

SCORES_READY, WEIGHTS_READY, PARTIAL_READY = 0, 1, 2


@tilelang.jit(out_idx=[3], workspace_idx=[4, 5, 6], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def build(heads, length, dim, tile_q=64, tile_k=128):
    per_head, steps, rows = length // tile_q, length // tile_k, tile_q // 2
    blocks = heads * per_head

    @T.prim_func
    def flash_attention(
        Q: T.Tensor((heads, length, dim), "float16"),
        K: T.Tensor((heads, length, dim), "float16"),
        V: T.Tensor((heads, length, dim), "float16"),
        Out: T.Tensor((heads, length, dim), "float16"),
        Scores: T.Tensor((blocks, tile_q, tile_k), "float32"),
        Weights: T.Tensor((blocks, tile_q, tile_k), "float16"),
        Partial: T.Tensor((blocks, tile_q, dim), "float32"),
    ):
        with T.Kernel(blocks, is_npu=True) as (cid, vid):
            head = cid // per_head
            first_query = cid % per_head * tile_q

            q_l1 = T.alloc_L1((tile_q, dim), "float16")
            k_l1 = T.alloc_L1((tile_k, dim), "float16")
            v_l1 = T.alloc_L1((tile_k, dim), "float16")
            weights_l1 = T.alloc_L1((tile_q, tile_k), "float16")
            scores_l0 = T.alloc_L0C((tile_q, tile_k), "float32")
            partial_l0 = T.alloc_L0C((tile_q, dim), "float32")

            scores = T.alloc_ub((rows, tile_k), "float32")
            weights = T.alloc_ub((rows, tile_k), "float16")
            partial = T.alloc_ub((rows, dim), "float32")
            out = T.alloc_ub((rows, dim), "float32")
            out_half = T.alloc_ub((rows, dim), "float16")
            peak = T.alloc_ub((rows,), "float32")
            total = T.alloc_ub((rows,), "float32")
            decay = T.alloc_ub((rows,), "float32")
            of_tile = T.alloc_ub((rows,), "float32")

            with T.Scope("C"):
                T.copy(Q[head, first_query, 0], q_l1)
                for step in T.serial(steps):
                    T.copy(K[head, step * tile_k, 0], k_l1)
                    T.gemm_v0(q_l1, k_l1, scores_l0, transpose_B=True, init=True)
                    T.copy(scores_l0, Scores[cid, 0, 0])
                    T.set_cross_flag("FIX", SCORES_READY)

                    T.copy(V[head, step * tile_k, 0], v_l1)
                    T.wait_cross_flag(WEIGHTS_READY)  # from both vector cores
                    T.copy(Weights[cid, 0, 0], weights_l1)
                    T.gemm_v0(weights_l1, v_l1, partial_l0, init=True)
                    T.copy(partial_l0, Partial[cid, 0, 0])
                    T.set_cross_flag("FIX", PARTIAL_READY)

            with T.Scope("V"):
                T.tile.fill(peak, -T.infinity("float32"))
                T.tile.fill(total, 0.0)
                T.tile.fill(out, 0.0)
                for _step in T.serial(steps):
                    T.wait_cross_flag(SCORES_READY)
                    T.copy(Scores[cid, vid * rows, 0], scores)
                    T.tile.mul(scores, scores, 1 / math.sqrt(dim))

                    T.copy(peak, decay)  # decay = exp(old peak - new peak)
                    T.reduce_max(scores, of_tile, dim=-1)
                    T.tile.max(peak, peak, of_tile)
                    T.tile.sub(decay, decay, peak)
                    T.tile.exp(decay, decay)

                    for i, j in T.Parallel(rows, tile_k):
                        scores[i, j] = scores[i, j] - peak[i]
                    T.tile.exp(scores, scores)
                    T.copy(scores, weights)
                    T.copy(weights, Weights[cid, vid * rows, 0])
                    T.set_cross_flag("MTE3", WEIGHTS_READY)

                    T.reduce_sum(scores, of_tile, dim=-1)  # while the cube core multiplies
                    T.tile.mul(total, total, decay)
                    T.tile.add(total, total, of_tile)
                    for i, j in T.Parallel(rows, dim):
                        out[i, j] = out[i, j] * decay[i]

                    T.wait_cross_flag(PARTIAL_READY)
                    T.copy(Partial[cid, vid * rows, 0], partial)
                    T.tile.add(out, out, partial)

                for i, j in T.Parallel(rows, dim):
                    out[i, j] = out[i, j] / total[i]
                T.copy(out, out_half)
                T.copy(out_half, Out[head, first_query + vid * rows, 0])

    return flash_attention


torch.manual_seed(0)
q, k, v = (torch.randn(2, 384, 64).half() for _ in range(3))
out = build(*q.shape)(q.npu(), k.npu(), v.npu())

expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float())
torch.testing.assert_close(out.cpu().float(), expected, rtol=1e-3, atol=1e-3)
print("flash_attention matches PyTorch")
