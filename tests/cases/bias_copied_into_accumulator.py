# expect: illegal-path
# A bias is copied from global memory straight into L0C, a move that no pipe can make.
import tilelang
import tilelang.language as T
import torch

SIDE = 32


@tilelang.jit(out_idx=[3])
def build():
    @T.prim_func
    def main(
        X: T.Tensor((SIDE, SIDE), "float16"),
        W: T.Tensor((SIDE, SIDE), "float16"),
        Bias: T.Tensor((SIDE, SIDE), "float32"),
        Y: T.Tensor((SIDE, SIDE), "float32"),
    ):
        with T.Kernel(1, is_npu=True) as (_cid, _vid):
            x_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            w_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            acc = T.alloc_L0C((SIDE, SIDE), "float32")
            with T.Scope("C"):
                T.copy(X[0, 0], x_l1)
                T.copy(W[0, 0], w_l1)
                T.copy(Bias[0, 0], acc)  # here
                T.barrier_all()
                T.gemm_v0(x_l1, w_l1, acc)
                T.barrier_all()
                T.copy(acc, Y[0, 0])

    return main


x, w = torch.randn(SIDE, SIDE).half(), torch.randn(SIDE, SIDE).half()
build()(x.npu(), w.npu(), torch.randn(SIDE, SIDE).npu())
torch.npu.synchronize()
