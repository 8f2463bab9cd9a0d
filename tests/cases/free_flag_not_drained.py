# expect: flag-leak
# The last buffer-is-free flag is still set when the kernel ends, where a later launch would find it.
import tilelang
import tilelang.language as T
import torch

STEPS, WIDTH = 4, 64


@tilelang.jit(out_idx=[1])
def build():
    @T.prim_func
    def main(X: T.Tensor((2 * STEPS, WIDTH), "float32"), Total: T.Tensor((2, WIDTH), "float32")):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_ub = T.alloc_ub((WIDTH,), "float32")
            total_ub = T.alloc_ub((WIDTH,), "float32")
            with T.Scope("V"):
                T.tile.fill(total_ub, 0.0)
                T.set_flag("v", "mte2", 1)  # here
                for step in T.serial(STEPS):
                    T.wait_flag("v", "mte2", 1)
                    T.copy(X[vid * STEPS + step, :], x_ub)
                    T.set_flag("mte2", "v", 1)
                    T.wait_flag("mte2", "v", 1)
                    T.pipe_barrier("v")
                    T.tile.add(total_ub, total_ub, x_ub)
                    T.set_flag("v", "mte2", 1)  # here
                T.set_flag("v", "mte3", 1)
                T.wait_flag("v", "mte3", 1)
                T.copy(total_ub, Total[vid, :])

    return main


build()(torch.randn(2 * STEPS, WIDTH).npu())
torch.npu.synchronize()
