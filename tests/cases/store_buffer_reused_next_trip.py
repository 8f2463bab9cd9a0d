# expect: race
# The next trip's vector instruction can overwrite the output buffer while this trip's store is still reading it.
import tilelang
import tilelang.language as T
import torch

STEPS, WIDTH = 3, 64


@tilelang.jit(out_idx=[1])
def build():
    @T.prim_func
    def main(X: T.Tensor((2 * STEPS, WIDTH), "float32"), Y: T.Tensor((2 * STEPS, WIDTH), "float32")):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_ub = T.alloc_ub((WIDTH,), "float32")
            y_ub = T.alloc_ub((WIDTH,), "float32")
            with T.Scope("V"):
                for step in T.serial(STEPS):
                    T.copy(X[vid * STEPS + step, :], x_ub)
                    T.set_flag("mte2", "v", step)
                    T.wait_flag("mte2", "v", step)
                    T.tile.mul(y_ub, x_ub, 2.0)  # here
                    T.set_flag("v", "mte2", step)
                    T.wait_flag("v", "mte2", step)
                    T.set_flag("v", "mte3", step)
                    T.wait_flag("v", "mte3", step)
                    T.copy(y_ub, Y[vid * STEPS + step, :])  # here

    return main


build()(torch.randn(2 * STEPS, WIDTH).npu())
torch.npu.synchronize()
