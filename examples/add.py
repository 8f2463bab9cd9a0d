"""C = A + B: blocks, tiles and tails.

The vector unit computes only on its own 192 KB buffer, UB. So each core copies a tile in from global memory, works on
it there and copies it out. A copy that reaches past a tensor's end is cut there, so no size has to divide by the tile.
"""

import tilelang
import tilelang.language as T
import torch


# `out_idx` makes the call allocate and return C. The switch has the compiler order the copies and the arithmetic.
@tilelang.jit(out_idx=[2], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def build(M, N, tile_m=32, tile_n=256):
    down, across = T.ceildiv(M, 2 * tile_m), T.ceildiv(N, tile_n)

    @T.prim_func
    def add(A: T.Tensor((M, N), "float32"), B: T.Tensor((M, N), "float32"), C: T.Tensor((M, N), "float32")):
        # `cid` numbers the blocks. Each has two vector cores, `vid` 0 and 1, and each of those takes a tile.
        with T.Kernel(down * across, is_npu=True) as (cid, vid):
            row = (cid // across * 2 + vid) * tile_m
            col = cid % across * tile_n
            a = T.alloc_ub((tile_m, tile_n), "float32")
            b = T.alloc_ub((tile_m, tile_n), "float32")
            with T.Scope("V"):
                T.copy(A[row, col], a)  # an element stands for the tile that starts there
                T.copy(B[row, col], b)
                T.tile.add(a, a, b)  # the destination comes first
                T.copy(a, C[row, col])

    return add


torch.manual_seed(0)
a, b = torch.randn(250, 1001), torch.randn(250, 1001)
c = build(*a.shape)(a.npu(), b.npu())
torch.testing.assert_close(c.cpu(), a + b, rtol=0, atol=0)
print("add matches PyTorch")
