# expect: unknown-api
# The logarithm is T.log inside T.Parallel but T.tile.ln on whole tiles, and this kernel guesses T.tile.log.
import tilelang
import tilelang.language as T
import torch

WIDTH = 64


@tilelang.jit(out_idx=[1])
def build():
    @T.prim_func
    def main(X: T.Tensor((2, WIDTH), "float32"), Y: T.Tensor((2, WIDTH), "float32")):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_ub = T.alloc_ub((WIDTH,), "float32")
            y_ub = T.alloc_ub((WIDTH,), "float32")
            with T.Scope("V"):
                T.copy(X[vid, :], x_ub)
                T.barrier_all()
                T.tile.log(y_ub, x_ub)  # here
                T.barrier_all()
                T.copy(y_ub, Y[vid, :])

    return main


build()((torch.rand(2, WIDTH) + 1).npu())
torch.npu.synchronize()
