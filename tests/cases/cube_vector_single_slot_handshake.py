# expect: pass
# The cube and both vector cores reuse one workspace slot under balanced ready and free flags, which is not a race.
import tilelang
import tilelang.language as T
import torch

ROUNDS, SIDE, HALF = 3, 32, 16
READY, FREE = 0, 1


@tilelang.jit(out_idx=[3])
def build():
    @T.prim_func
    def main(
        X: T.Tensor((ROUNDS * SIDE, SIDE), "float16"),
        W: T.Tensor((SIDE, SIDE), "float16"),
        Slot: T.Tensor((SIDE, SIDE), "float32"),
        Y: T.Tensor((ROUNDS * SIDE, SIDE), "float32"),
    ):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            w_l1 = T.alloc_L1((SIDE, SIDE), "float16")
            acc = T.alloc_L0C((SIDE, SIDE), "float32")
            y_ub = T.alloc_ub((HALF, SIDE), "float32")
            with T.Scope("C"):
                T.copy(W[0, 0], w_l1)
                for r in T.serial(ROUNDS):
                    T.copy(X[r * SIDE, 0], x_l1)
                    T.barrier_all()
                    T.gemm_v0(x_l1, w_l1, acc, init=True)
                    T.barrier_all()
                    T.wait_cross_flag(FREE)
                    T.copy(acc, Slot[0, 0])
                    T.set_cross_flag("FIX", READY)
                T.wait_cross_flag(FREE)
            with T.Scope("V"):
                T.set_cross_flag("MTE2", FREE)
                for r in T.serial(ROUNDS):
                    T.wait_cross_flag(READY)
                    T.copy(Slot[vid * HALF, 0], y_ub)
                    T.set_cross_flag("MTE2", FREE)
                    T.barrier_all()
                    T.tile.relu(y_ub, y_ub)
                    T.barrier_all()
                    T.copy(y_ub, Y[r * SIDE + vid * HALF, 0])
                    T.barrier_all()

    return main


torch.manual_seed(6)
x, w = torch.randn(ROUNDS * SIDE, SIDE).half(), torch.randn(SIDE, SIDE).half()
want = (x.float() @ w.float()).relu()
got = build()(x.npu(), w.npu(), torch.zeros(SIDE, SIDE).npu())
torch.testing.assert_close(got.cpu(), want, rtol=1e-3, atol=1e-3)
