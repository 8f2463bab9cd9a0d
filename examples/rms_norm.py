"""RMS norm over any number of rows: symbolic sizes.

A `T.symbolic` size is taken from the arguments of each call, so one compiled kernel serves them all. The grid and the
tensors may depend on it; buffers on the chip may not. The last tile is padded with rows of 0, which are never stored.
"""

import tilelang
import tilelang.language as T
import torch


@tilelang.jit(out_idx=[2], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def build(N, eps, rows=16):
    M = T.symbolic("M")

    @T.prim_func
    def rms_norm(X: T.Tensor((M, N), "float32"), Gain: T.Tensor((N,), "float32"), Y: T.Tensor((M, N), "float32")):
        with T.Kernel(T.ceildiv(M, 2 * rows), is_npu=True) as (cid, vid):
            row = (cid * 2 + vid) * rows
            x = T.alloc_ub((rows, N), "float32")
            squares = T.alloc_ub((rows, N), "float32")
            rms = T.alloc_ub((rows,), "float32")
            gain = T.alloc_ub((N,), "float32")
            with T.Scope("V"):
                T.copy(X[row, 0], x)
                T.copy(Gain, gain)
                T.tile.mul(squares, x, x)
                T.reduce_sum(squares, rms, dim=-1)
                T.tile.mul(rms, rms, 1 / N)
                T.tile.add(rms, rms, eps)
                T.tile.sqrt(rms, rms)
                for i, j in T.Parallel(rows, N):
                    x[i, j] = x[i, j] / rms[i]
                for i, j in T.Parallel(rows, N):
                    x[i, j] = x[i, j] * gain[j]
                T.copy(x, Y[row, 0])

    return rms_norm


N, EPS = 512, 1e-6
torch.manual_seed(0)
kernel, gain = build(N, EPS), torch.randn(N)
for tokens in (1, 32, 333):
    x = torch.randn(tokens, N)
    y = kernel(x.npu(), gain.npu())
    torch.testing.assert_close(y.cpu(), torch.nn.functional.rms_norm(x, (N,), gain, EPS))
print("rms_norm matches PyTorch")
