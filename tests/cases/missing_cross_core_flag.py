# expect: race
# In-core automatic synchronisation is on, but no cross-core flag makes the vector cores wait for the cube's product.
import tilelang
import tilelang.language as T
import torch

SIDE, HALF = 32, 16
CONFIG = {tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True}


@tilelang.jit(out_idx=[3], pass_configs=CONFIG)
def build():
    @T.prim_func
    def main(
        X: T.Tensor((SIDE, SIDE), "float16"),
        W: T.Tensor((SIDE, SIDE), "float16"),
        Product: T.Tensor((SIDE, SIDE), "float32"),
        Y: T.Tensor((SIDE, SIDE), "float32"),
    ):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            w_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            acc = T.alloc_L0C((SIDE, SIDE), "float32")
            y_ub = T.alloc_ub((HALF, SIDE), "float32")
            with T.Scope("C"):
                T.copy(X[0, 0], x_l1)
                T.copy(W[0, 0], w_l1)
                T.gemm_v0(x_l1, w_l1, acc, init=True)
                T.copy(acc, Product[0, 0])  # here
            with T.Scope("V"):
                T.copy(Product[vid * HALF, 0], y_ub)  # here
                T.tile.mul(y_ub, y_ub, 0.125)
                T.copy(y_ub, Y[vid * HALF, 0])

    return main


x, w = torch.randn(SIDE, SIDE).half(), torch.randn(SIDE, SIDE).half()
build()(x.npu(), w.npu(), torch.zeros(SIDE, SIDE).npu())
torch.npu.synchronize()
