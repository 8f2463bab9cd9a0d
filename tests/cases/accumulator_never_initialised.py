# expect: uninitialized
# No trip passes init=True, so the first product is added to whatever was left in L0C.
import tilelang
import tilelang.language as T
import torch

SIDE, TRIPS = 32, 2


@tilelang.jit(out_idx=[2])
def build():
    @T.prim_func
    def main(
        X: T.Tensor((SIDE, TRIPS * SIDE), "float16"),
        W: T.Tensor((TRIPS * SIDE, SIDE), "float16"),
        Y: T.Tensor((SIDE, SIDE), "float32"),
    ):
        with T.Kernel(1, is_npu=True) as (_cid, _vid):
            x_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            w_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            acc = T.alloc_L0C((SIDE, SIDE), "float32")
            with T.Scope("C"):
                for t in T.serial(TRIPS):
                    T.copy(X[0, t * SIDE], x_l1)
                    T.copy(W[t * SIDE, 0], w_l1)
                    T.barrier_all()
                    T.gemm_v0(x_l1, w_l1, acc)  # here
                    T.barrier_all()
                T.copy(acc, Y[0, 0])  # here

    return main


build()(torch.randn(SIDE, TRIPS * SIDE).half().npu(), torch.randn(TRIPS * SIDE, SIDE).half().npu())
torch.npu.synchronize()
