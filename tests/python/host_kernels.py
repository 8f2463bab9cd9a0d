"""Small kernels for the tests of the host side."""

import tilelang
import tilelang.language as T

AUTO_SYNC = {tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True}


def scale_program(length, tile=64, factor=2.0):
    @T.prim_func
    def scale(X: T.Tensor((length,), "float32"), Y: T.Tensor((length,), "float32")):
        with T.Kernel(length // (2 * tile), is_npu=True) as (cid, vid):
            x_ub = T.alloc_ub((tile,), "float32")
            start = (cid * 2 + vid) * tile
            with T.Scope("V"):
                T.copy(X[start : start + tile], x_ub)
                T.tile.mul(x_ub, x_ub, factor)
                T.copy(x_ub, Y[start : start + tile])

    return scale


scale = tilelang.jit(out_idx=[-1], pass_configs=AUTO_SYNC)(scale_program)
scale_into = tilelang.jit(pass_configs=AUTO_SYNC)(scale_program)
racy_scale = tilelang.jit(out_idx=-1)(scale_program)


@tilelang.jit
def hang():
    @T.prim_func
    def main(X: T.Tensor((8,), "float32")):
        with T.Kernel(1, is_npu=True) as (_, _), T.Scope("V"):
            T.wait_flag("mte2", "v", 0)  # jumar: ignore[deadlock]

    return main


@tilelang.jit(out_idx=[1])
def excused_copy():
    @T.prim_func
    def main(X: T.Tensor((2, 8), "float32"), Y: T.Tensor((2, 8), "float32")):
        with T.Kernel(1, is_npu=True) as (_, vid):
            x_ub = T.alloc_ub((8,), "float32")
            with T.Scope("V"):
                T.copy(X[vid, :], x_ub)
                T.copy(x_ub, Y[vid, :])  # jumar: ignore[portability, race]

    return main
