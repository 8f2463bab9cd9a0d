"""The k greatest scores of each row, and where they are: sorting, and two outputs.

`T.tile.topk` gives value, index, value, index and so on, with each index as a number of the values' dtype.
`T.tile.gather_mask` takes them apart: its pattern marks the positions to keep, reading from the right.
"""

import tilelang
import tilelang.language as T
import torch


@tilelang.jit(out_idx=[1, 2], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def build(M, N, k, rows=4):
    @T.prim_func
    def top_k(
        Scores: T.Tensor((M, N), "float32"),
        Values: T.Tensor((M, k), "float32"),
        Indices: T.Tensor((M, k), "int32"),
    ):
        with T.Kernel(M // (2 * rows), is_npu=True) as (cid, vid):
            scores = T.alloc_ub((N,), "float32")
            pairs = T.alloc_ub((2 * k,), "float32")
            values = T.alloc_ub((k,), "float32")
            positions = T.alloc_ub((k,), "float32")
            indices = T.alloc_ub((k,), "int32")
            with T.Scope("V"):
                for i in T.serial(rows):
                    row = (cid * 2 + vid) * rows + i
                    T.copy(Scores[row, :], scores)
                    T.tile.topk(pairs, scores, k, N)
                    T.tile.gather_mask(values, pairs, "P0101")
                    T.tile.gather_mask(positions, pairs, "P1010")
                    T.tile.cast(indices, positions, "CAST_RINT", k)
                    T.copy(values, Values[row, :])
                    T.copy(indices, Indices[row, :])

    return top_k


M, N, K = 32, 1024, 32
torch.manual_seed(0)
scores = torch.randperm(M * N).view(M, N).float()  # no ties, so there is one right answer
values, indices = build(M, N, K)(scores.npu())

expected = scores.topk(K)
assert torch.equal(values.cpu(), expected.values)
assert torch.equal(indices.cpu().long(), expected.indices)
print("top_k matches PyTorch")
