"""The kernels that the benchmarks time, compiled anew at each call. Outputs are arguments, so none is allocated."""

import tilelang
import tilelang.language as T
from schedules import attention, common

AUTOMATIC = {
    tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True,
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_COMBINE: True,
}


def gemm(height, size, rows=128, columns=256, depth=128):
    across = size // columns

    @T.prim_func
    def main(
        A: T.Tensor((height, size), "float16"),
        B: T.Tensor((size, size), "float16"),
        C: T.Tensor((height, size), "float16"),
    ):
        with T.Kernel(height // rows * across, is_npu=True) as (cid, _):
            a = T.alloc_L1((rows, depth), "float16")
            b = T.alloc_L1((depth, columns), "float16")
            c = T.alloc_L0C((rows, columns), "float32")
            for k in T.serial(size // depth):
                T.copy(A[cid // across * rows, k * depth], a)
                T.copy(B[k * depth, cid % across * columns], b)
                T.gemm_v0(a, b, c, init=k == 0)
            T.copy(c, C[cid // across * rows, cid % across * columns])

    return tilelang.compile(main, pass_configs=AUTOMATIC)


def add(blocks, trips, rows, width):
    """Each vector core adds `trips` tiles of `rows` whole rows."""
    shape = (blocks * 2 * trips * rows, width)

    @T.prim_func
    def main(A: T.Tensor(shape, "float32"), B: T.Tensor(shape, "float32"), C: T.Tensor(shape, "float32")):
        with T.Kernel(blocks, is_npu=True) as (cid, vid):
            a = T.alloc_ub((rows, width), "float32")
            b = T.alloc_ub((rows, width), "float32")
            for trip in T.serial(trips):
                first = ((cid * 2 + vid) * trips + trip) * rows
                T.copy(A[first, 0], a)
                T.copy(B[first, 0], b)
                T.tile.add(a, a, b)
                T.copy(a, C[first, 0])

    return tilelang.compile(main, pass_configs=AUTOMATIC)


def softmax(height, size, rows=4, trips=8):
    @T.prim_func
    def main(X: T.Tensor((height, size), "float32"), Y: T.Tensor((height, size), "float32")):
        with T.Kernel(height // (2 * rows * trips), is_npu=True) as (cid, vid):
            x = T.alloc_ub((rows, size), "float32")
            per_row = T.alloc_ub((rows,), "float32")
            for trip in T.serial(trips):
                first = ((cid * 2 + vid) * trips + trip) * rows
                T.copy(X[first, 0], x)
                T.reduce_max(x, per_row, dim=-1)
                for i, j in T.Parallel(rows, size):
                    x[i, j] = T.exp(x[i, j] - per_row[i])
                T.reduce_sum(x, per_row, dim=-1)
                for i, j in T.Parallel(rows, size):
                    x[i, j] = x[i, j] / per_row[i]
                T.copy(x, Y[first, 0])

    return tilelang.compile(main, pass_configs=AUTOMATIC)


def flash_attention(heads, length):
    main = attention.automatic.__wrapped__(heads, length)
    return tilelang.compile(main, workspace_idx=[4, 5, 6], pass_configs=common.AUTOMATIC)


def repeated_add(count):
    """One core runs `count` 64-element additions, each with the barrier that it needs."""

    @T.prim_func
    def main(X: T.Tensor((64,), "float32"), Y: T.Tensor((64,), "float32")):
        with T.Kernel(1, threads=1, is_npu=True) as _:
            x = T.alloc_ub((64,), "float32")
            total = T.alloc_ub((64,), "float32")
            T.copy(X, x)
            T.tile.fill(total, 0.0)
            for _trip in T.serial(count):
                T.tile.add(total, total, x)
            T.copy(total, Y)

    return tilelang.compile(main, pass_configs=AUTOMATIC)
