"""Softmax of each row: reductions, broadcasts, casts and padding.

`T.tile.*` operations take operands of one size and one dtype, so a row's maximum and sum are broadcast to a whole
tile first. The rows here are narrower than the tile: padding them with -inf leaves the maximum and the sum unchanged.
"""

import tilelang
import tilelang.language as T
import torch


@tilelang.jit(out_idx=[1], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def build(M, N, rows=16):
    width = T.ceildiv(N, 64) * 64

    @T.prim_func
    def softmax(X: T.Tensor((M, N), "float16"), Y: T.Tensor((M, N), "float16")):
        with T.Kernel(M // (2 * rows), is_npu=True) as (cid, vid):
            row = (cid * 2 + vid) * rows
            x_half = T.alloc_ub((rows, width), "float16")
            x = T.alloc_ub((rows, width), "float32")
            per_row = T.alloc_ub((rows, 1), "float32")
            spread = T.alloc_ub((rows, width), "float32")
            with T.Scope("V"):
                T.copy(X[row, 0], x_half, pad_value=-T.infinity("float16"))
                T.tile.cast(x, x_half, "CAST_NONE", rows * width)

                T.reduce_max(x, per_row, dim=-1)
                T.tile.broadcast(spread, per_row)
                T.tile.sub(x, x, spread)
                T.tile.exp(x, x)

                T.reduce_sum(x, per_row, dim=-1)
                T.tile.broadcast(spread, per_row)
                T.tile.div(x, x, spread)

                T.tile.cast(x_half, x, "CAST_RINT", rows * width)
                T.copy(x_half, Y[row, 0])

    return softmax


torch.manual_seed(0)
x = (4 * torch.randn(256, 500)).half()
y = build(*x.shape)(x.npu())
torch.testing.assert_close(y.cpu(), x.float().softmax(-1).half())
print("softmax matches PyTorch")
