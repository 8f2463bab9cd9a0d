"""Layer norm in the NPUIR dialect, in Expert mode, where the kernel names its memories.

Against the Ascend C dialect: the destination comes last, axes of extent 1 broadcast, flags within a core are automatic,
and a block of vector code runs once. Copies are not cut at a tensor's end, so the kernel works out its own tail.
"""

import os

import tilelang
import tilelang.language as T
import torch

os.environ["TILELANG_ASCEND_MODE"] = "Expert"


@tilelang.jit(out_idx=[3], target="npuir")
def build(M, N, eps, rows=16):
    @T.prim_func
    def layer_norm(
        X: T.Tensor((M, N), "float32"),
        Gain: T.Tensor((1, N), "float32"),
        Shift: T.Tensor((1, N), "float32"),
        Y: T.Tensor((M, N), "float32"),
    ):
        with T.Kernel(T.ceildiv(M, rows), is_npu=True) as (cid, _):
            x = T.alloc_ub((rows, N), "float32")
            squares = T.alloc_ub((rows, N), "float32")
            per_row = T.alloc_ub((rows, 1), "float32")
            gain = T.alloc_ub((1, N), "float32")
            shift = T.alloc_ub((1, N), "float32")

            # Rows of x past `count` hold garbage. Computing on it is harmless as long as it is not stored.
            row = cid * rows
            count = T.min(rows, M - row)
            T.copy(X[row : row + count, 0:N], x[0:count, 0:N])
            T.copy(Gain, gain)
            T.copy(Shift, shift)

            T.reduce_sum(x, per_row, dim=1)
            T.vmul(per_row, 1 / N, per_row)
            T.vsub(x, per_row, x)

            T.vmul(x, x, squares)
            T.reduce_sum(squares, per_row, dim=1)
            T.vmul(per_row, 1 / N, per_row)
            T.vadd(per_row, eps, per_row)
            T.vsqrt(per_row, per_row)
            T.vdiv(x, per_row, x)

            T.vmul(x, gain, x)
            T.vadd(x, shift, x)
            T.copy(x[0:count, 0:N], Y[row : row + count, 0:N])

    return layer_norm


M, N, EPS = 100, 384, 1e-5
torch.manual_seed(0)
x, gain, shift = torch.randn(M, N), torch.randn(1, N), torch.randn(1, N)
y = build(M, N, EPS)(x.npu(), gain.npu(), shift.npu())
torch.testing.assert_close(y.cpu(), torch.nn.functional.layer_norm(x, (N,), gain[0], shift[0], EPS))
print("npuir_layer_norm matches PyTorch")
