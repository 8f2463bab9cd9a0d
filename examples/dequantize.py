"""Y[i, j] = Q[i, j] * Scale[i] + Shift[j]: element formulas under `T.Parallel`.

The compiler turns such a loop into vector instructions. The indices say what is broadcast: `scale[i]` along a row, and
`shift[j]` down a column. A copy between UB buffers of different dtypes converts.
"""

import tilelang
import tilelang.language as T
import torch


@tilelang.jit(out_idx=[3], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def build(M, N, rows=32):
    @T.prim_func
    def dequantize(
        Q: T.Tensor((M, N), "int16"),
        Scale: T.Tensor((M,), "float32"),
        Shift: T.Tensor((N,), "float32"),
        Y: T.Tensor((M, N), "float32"),
    ):
        with T.Kernel(M // (2 * rows), is_npu=True) as (cid, vid):
            row = (cid * 2 + vid) * rows
            q = T.alloc_ub((rows, N), "int16")
            y = T.alloc_ub((rows, N), "float32")
            scale = T.alloc_ub((rows,), "float32")
            shift = T.alloc_ub((N,), "float32")
            with T.Scope("V"):
                T.copy(Q[row, 0], q)
                T.copy(Scale[row], scale)
                T.copy(Shift, shift)
                T.copy(q, y)
                for i, j in T.Parallel(rows, N):
                    y[i, j] = y[i, j] * scale[i]
                for i, j in T.Parallel(rows, N):
                    y[i, j] = y[i, j] + shift[j]
                T.copy(y, Y[row, 0])

    return dequantize


torch.manual_seed(0)
q, scale, shift = torch.randint(-2048, 2048, (256, 128), dtype=torch.int16), torch.rand(256), torch.randn(128)
y = build(*q.shape)(q.npu(), scale.npu(), shift.npu())
torch.testing.assert_close(y.cpu(), q * scale[:, None] + shift)
print("dequantize matches PyTorch")
