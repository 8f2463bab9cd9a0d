"""Softmax and RMS norm of float16 rows, computed in float32. Each vector core takes every 48th strip of rows."""

import tilelang
import tilelang.language as T
import torch

from .common import AUTOMATIC, CORES, Pair, await_free, hand_over, mark_free, share_of

STRIP, WIDTH = 8, 1024
EPSILON = 1e-6


@T.macro
def softmax(x, _weights):
    of_row = T.alloc_ub((STRIP,), "float32")
    T.reduce_max(x, of_row, dim=-1)
    for i, j in T.Parallel(STRIP, WIDTH):
        x[i, j] = T.exp(x[i, j] - of_row[i])
    T.reduce_sum(x, of_row, dim=-1)
    for i, j in T.Parallel(STRIP, WIDTH):
        x[i, j] = x[i, j] * (1 / of_row[i])


@T.macro
def rms_norm(x, weights):
    squares = T.alloc_ub((STRIP, WIDTH), "float32")
    of_row = T.alloc_ub((STRIP,), "float32")
    T.tile.mul(squares, x, x)
    T.reduce_sum(squares, of_row, dim=-1)
    for i, j in T.Parallel(STRIP, WIDTH):
        x[i, j] = x[i, j] * (1 / T.sqrt(of_row[i] * (1 / WIDTH) + EPSILON)) * weights[j]


def pair(name, compute, has_weights, reference):
    @tilelang.jit(out_idx=[2], pass_configs=AUTOMATIC)
    def automatic(M, cores=CORES):
        @T.prim_func
        def rows(
            X: T.Tensor((M, WIDTH), "float16"), W: T.Tensor((WIDTH,), "float16"), Y: T.Tensor((M, WIDTH), "float16")
        ):
            with T.Kernel(cores, is_npu=True) as (core, half):
                narrow = T.alloc_ub((STRIP, WIDTH), "float16")
                x = T.alloc_ub((STRIP, WIDTH), "float32")
                narrow_weights = T.alloc_ub((WIDTH,), "float16")
                weights = T.alloc_ub((WIDTH,), "float32")
                if has_weights:
                    T.copy(W, narrow_weights)
                    T.copy(narrow_weights, weights)
                for strip in T.serial(share_of(M // STRIP, 2 * core + half, 2 * cores)):
                    row = (2 * (strip * cores + core) + half) * STRIP
                    T.copy(X[row, 0], narrow)
                    T.copy(narrow, x)
                    compute(x, weights)
                    T.copy(x, narrow)
                    T.copy(narrow, Y[row, 0])

        return rows

    @tilelang.jit(out_idx=[2])
    def manual(M, cores=CORES):
        @T.prim_func
        def rows(
            X: T.Tensor((M, WIDTH), "float16"), W: T.Tensor((WIDTH,), "float16"), Y: T.Tensor((M, WIDTH), "float16")
        ):
            with T.Kernel(cores, is_npu=True) as (core, half), T.Scope("V"):
                loaded = T.alloc_ub((2, STRIP, WIDTH), "float16")
                stored = T.alloc_ub((2, STRIP, WIDTH), "float16")
                x = T.alloc_ub((STRIP, WIDTH), "float32")
                narrow_weights = T.alloc_ub((WIDTH,), "float16")
                weights = T.alloc_ub((WIDTH,), "float32")
                if has_weights:
                    T.copy(W, narrow_weights)
                    hand_over("mte2", "v", 2)
                    T.copy(narrow_weights, weights)
                mark_free("v", "mte2", 2)
                mark_free("mte3", "v", 2)
                strips = share_of(M // STRIP, 2 * core + half, 2 * cores)
                for step in T.serial(strips + 1):
                    row = (2 * (step * cores + core) + half) * STRIP
                    if step < strips:  # one trip ahead
                        T.wait_flag("v", "mte2", step % 2)
                        T.copy(X[row, 0], loaded[step % 2, :, :])
                        T.set_flag("mte2", "v", step % 2)
                    if step > 0:
                        slot = (step + 1) % 2
                        T.wait_flag("mte2", "v", slot)
                        T.copy(loaded[slot, :, :], x)
                        T.set_flag("v", "mte2", slot)
                        compute(x, weights)
                        T.wait_flag("mte3", "v", slot)
                        T.copy(x, stored[slot, :, :])
                        hand_over("v", "mte3", slot)
                        T.copy(stored[slot, :, :], Y[row - 2 * cores * STRIP, 0])
                        T.set_flag("mte3", "v", slot)
                await_free("v", "mte2", 2)
                await_free("mte3", "v", 2)

        return rows

    return Pair(name, automatic, manual, lambda M, cores=CORES: ((M, WIDTH), (WIDTH,)), reference, (24576,), (72, 1))


SOFTMAX = pair("softmax", softmax, False, lambda x, _: x.softmax(-1))
RMS_NORM = pair("RMS norm", rms_norm, True, lambda x, w: torch.nn.functional.rms_norm(x, (WIDTH,), w, EPSILON))
