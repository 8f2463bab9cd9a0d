# expect: unsupported-dtype
# The A2 vector unit has no bfloat16 exponential, and T.tile operations do not widen their operands.
import tilelang
import tilelang.language as T
import torch

WIDTH = 128


@tilelang.jit(out_idx=[1])
def build():
    @T.prim_func
    def main(X: T.Tensor((2, WIDTH), "bfloat16"), Y: T.Tensor((2, WIDTH), "bfloat16")):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_ub = T.alloc_ub((WIDTH,), "bfloat16")
            y_ub = T.alloc_ub((WIDTH,), "bfloat16")
            with T.Scope("V"):
                T.copy(X[vid, :], x_ub)
                T.barrier_all()
                T.tile.exp(y_ub, x_ub)  # here
                T.barrier_all()
                T.copy(y_ub, Y[vid, :])

    return main


build()(torch.randn(2, WIDTH).bfloat16().npu())
torch.npu.synchronize()
