# expect: deadlock
# The first trip waits for a buffer-is-free flag that should have been set once before the loop.
import tilelang
import tilelang.language as T
import torch

STEPS, WIDTH = 3, 64


@tilelang.jit(out_idx=[1])
def build():
    @T.prim_func
    def main(X: T.Tensor((2 * STEPS, WIDTH), "float16"), Y: T.Tensor((2 * STEPS, WIDTH), "float16")):
        with T.Kernel(1, is_npu=True) as (_, vid):
            row_ub = T.alloc_ub((WIDTH,), "float16")
            with T.Scope("V"):
                for step in T.serial(STEPS):
                    T.wait_flag("mte3", "mte2", 1)  # here
                    T.copy(X[vid * STEPS + step, :], row_ub)
                    T.set_flag("mte2", "mte3", 1)
                    T.wait_flag("mte2", "mte3", 1)
                    T.copy(row_ub, Y[step * 2 + vid, :])
                    T.set_flag("mte3", "mte2", 1)
                T.wait_flag("mte3", "mte2", 1)

    return main


build()(torch.randn(2 * STEPS, WIDTH).half().npu())
torch.npu.synchronize()
