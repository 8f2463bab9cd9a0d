# expect: pass
# Memory planning must not hand a buffer's space to a later one while the next trip of the loop still reads it.
import tilelang
import tilelang.language as T
import torch

STEPS, WIDTH = 4, 128
CONFIG = {
    tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True,
    tilelang.PassConfigKey.TL_ASCEND_MEMORY_PLANNING: True,
}


@tilelang.jit(out_idx=[2], pass_configs=CONFIG)
def build():
    @T.prim_func
    def main(
        X: T.Tensor((2 * STEPS, WIDTH), "float32"),
        Gain: T.Tensor((WIDTH,), "float32"),
        Y: T.Tensor((2 * STEPS, WIDTH), "float32"),
    ):
        with T.Kernel(1, is_npu=True) as (_, vid):
            gain_ub = T.alloc_ub((WIDTH,), "float32")
            carry_ub = T.alloc_ub((WIDTH,), "float32")
            x_ub = T.alloc_ub((WIDTH,), "float32")
            term_ub = T.alloc_ub((WIDTH,), "float32")
            size_ub = T.alloc_ub((WIDTH,), "float32")
            y_ub = T.alloc_ub((WIDTH,), "float32")
            with T.Scope("V"):
                T.copy(Gain[0], gain_ub)
                T.tile.fill(carry_ub, 0.0)
                for step in T.serial(STEPS):
                    T.copy(X[vid * STEPS + step, :], x_ub)
                    T.tile.mul(term_ub, x_ub, gain_ub)
                    T.tile.add(carry_ub, carry_ub, term_ub)
                    T.tile.abs(size_ub, carry_ub)
                    T.tile.add(y_ub, size_ub, 3.0)
                    T.copy(y_ub, Y[vid * STEPS + step, :])

    return main


torch.manual_seed(4)
x, gain = torch.randn(2 * STEPS, WIDTH), torch.randn(WIDTH)
want = (x * gain).view(2, STEPS, WIDTH).cumsum(1).abs().reshape(2 * STEPS, WIDTH) + 3.0
torch.testing.assert_close(build()(x.npu(), gain.npu()).cpu(), want)
