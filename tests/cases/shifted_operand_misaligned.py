# expect: misaligned
# A difference of neighbours reads a vector operand that starts 4 bytes past a 32-byte boundary.
import tilelang
import tilelang.language as T
import torch

WIDTH = 64


@tilelang.jit(out_idx=[1])
def build():
    @T.prim_func
    def main(X: T.Tensor((2, WIDTH + 8), "float32"), Delta: T.Tensor((2, WIDTH), "float32")):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_ub = T.alloc_ub((WIDTH + 8,), "float32")
            delta_ub = T.alloc_ub((WIDTH,), "float32")
            with T.Scope("V"):
                T.copy(X[vid, :], x_ub)
                T.barrier_all()
                T.tile.sub(delta_ub, x_ub[1 : WIDTH + 1], x_ub[0:WIDTH])  # here
                T.barrier_all()
                T.copy(delta_ub, Delta[vid, :])

    return main


build()(torch.randn(2, WIDTH + 8).npu())
torch.npu.synchronize()
