"""A @ B, alone and followed by GELU. Each core works through every 24th tile of the result."""

import math

import tilelang
import tilelang.language as T
import torch

from .common import AUTOMATIC, CORES, Pair, await_free, hand_over, mark_free, share_of

ROWS, COLUMNS, DEPTH = 128, 256, 256  # of a tile in L1
L0_DEPTH = 64
STRIP = 32  # rows that a vector core takes at a time
FULL, FREE = 0, 1


def corner(tile, N):
    return tile // (N // COLUMNS) * ROWS, tile % (N // COLUMNS) * COLUMNS


def tiles_of(core, M, N, cores):
    return share_of(M // ROWS * (N // COLUMNS), core, cores)


@T.macro
def multiply(A, B, c, row, column, K):
    a = T.alloc_L1((ROWS, DEPTH), "float16")
    b = T.alloc_L1((DEPTH, COLUMNS), "float16")
    for k in T.Pipelined(K // DEPTH, num_stages=2):
        T.copy(A[row, k * DEPTH], a)
        T.copy(B[k * DEPTH, column], b)
        T.gemm_v0(a, b, c, init=k == 0)


@T.macro
def fetch(A, B, a, b, row, column, k):
    T.wait_flag("mte1", "mte2", k % 2)
    T.copy(A[row, k * DEPTH], a[k % 2, :, :])
    T.copy(B[k * DEPTH, column], b[k % 2, :, :])
    T.set_flag("mte2", "mte1", k % 2)


@T.macro
def multiply_with_flags(A, B, c, row, column, K):
    """Loads each tile of L1 one trip ahead. Ends with the product ready for the Fixpipe, which is to free it."""
    a = T.alloc_L1((2, ROWS, DEPTH), "float16")
    b = T.alloc_L1((2, DEPTH, COLUMNS), "float16")
    left = T.alloc_L0A((2, ROWS, L0_DEPTH), "float16")
    right = T.alloc_L0B((2, L0_DEPTH, COLUMNS), "float16")
    fetch(A, B, a, b, row, column, 0)
    T.wait_flag("fix", "m", 0)
    for k in T.serial(K // DEPTH):
        if k + 1 < K // DEPTH:
            fetch(A, B, a, b, row, column, k + 1)
        T.wait_flag("mte2", "mte1", k % 2)
        for piece in T.serial(DEPTH // L0_DEPTH):
            T.wait_flag("m", "mte1", piece % 2)
            T.copy(a[k % 2, 0, piece * L0_DEPTH], left[piece % 2, :, :])
            T.copy(b[k % 2, piece * L0_DEPTH, 0], right[piece % 2, :, :])
            hand_over("mte1", "m", piece % 2)
            T.mma(left[piece % 2, :, :], right[piece % 2, :, :], c, init=k + piece == 0)
            T.set_flag("m", "mte1", piece % 2)
        T.set_flag("mte1", "mte2", k % 2)
    hand_over("m", "fix", 0)


@T.macro
def for_cube_buffers(action):
    action("mte1", "mte2", 2)
    action("m", "mte1", 2)
    action("fix", "m", 1)


@tilelang.jit(out_idx=[2], pass_configs=AUTOMATIC)
def plain(M, N, K, cores=CORES):
    @T.prim_func
    def matmul(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), C: T.Tensor((M, N), "float16")):
        with T.Kernel(cores, is_npu=True) as (core, _):
            c = T.alloc_L0C((ROWS, COLUMNS), "float32")
            for tile in T.serial(tiles_of(core, M, N, cores)):
                row, column = corner(tile * cores + core, N)
                multiply(A, B, c, row, column, K)
                T.copy(c, C[row, column])

    return matmul


@tilelang.jit(out_idx=[2])
def plain_with_flags(M, N, K, cores=CORES):
    @T.prim_func
    def matmul(A: T.Tensor((M, K), "float16"), B: T.Tensor((K, N), "float16"), C: T.Tensor((M, N), "float16")):
        with T.Kernel(cores, is_npu=True) as (core, _), T.Scope("C"):
            c = T.alloc_L0C((ROWS, COLUMNS), "float32")
            for_cube_buffers(mark_free)
            for tile in T.serial(tiles_of(core, M, N, cores)):
                row, column = corner(tile * cores + core, N)
                multiply_with_flags(A, B, c, row, column, K)
                T.copy(c, C[row, column])
                T.set_flag("fix", "m", 0)
            for_cube_buffers(await_free)

    return matmul


@T.macro
def gelu(x, gate):
    """x *= sigmoid(2 sqrt(2 / pi) (x + 0.044715 x^3)), which is the tanh form."""
    T.tile.mul(gate, x, x)
    T.tile.mul(gate, gate, -2 * math.sqrt(2 / math.pi) * 0.044715)
    T.tile.add(gate, gate, -2 * math.sqrt(2 / math.pi))
    T.tile.mul(gate, gate, x)
    T.tile.exp(gate, gate)
    T.tile.add(gate, gate, 1.0)
    T.tile.div(gate, x, gate)


@tilelang.jit(out_idx=[2], workspace_idx=[3], pass_configs=AUTOMATIC)
def with_gelu(M, N, K, cores=CORES):
    @T.prim_func
    def matmul_gelu(
        A: T.Tensor((M, K), "float16"),
        B: T.Tensor((K, N), "float16"),
        C: T.Tensor((M, N), "float16"),
        workspace: T.Tensor((cores, ROWS, COLUMNS), "float32"),
    ):
        with T.Kernel(cores, is_npu=True) as (core, half):
            c = T.alloc_L0C((ROWS, COLUMNS), "float32")
            x = T.alloc_ub((STRIP, COLUMNS), "float32")
            gate = T.alloc_ub((STRIP, COLUMNS), "float32")
            y = T.alloc_ub((STRIP, COLUMNS), "float16")
            for tile in T.serial(tiles_of(core, M, N, cores)):
                row, column = corner(tile * cores + core, N)
                multiply(A, B, c, row, column, K)
                T.copy(c, workspace[core, 0, 0])
                for strip in T.serial(ROWS // 2 // STRIP):
                    first = half * (ROWS // 2) + strip * STRIP
                    T.copy(workspace[core, first, 0], x)
                    gelu(x, gate)
                    T.copy(gate, y)
                    T.copy(y, C[row + first, column])

    return matmul_gelu


@tilelang.jit(out_idx=[2], workspace_idx=[3])
def with_gelu_and_flags(M, N, K, cores=CORES):
    @T.prim_func
    def matmul_gelu(
        A: T.Tensor((M, K), "float16"),
        B: T.Tensor((K, N), "float16"),
        C: T.Tensor((M, N), "float16"),
        workspace: T.Tensor((cores, 2, ROWS, COLUMNS), "float32"),
    ):
        with T.Kernel(cores, is_npu=True) as (core, half):
            c = T.alloc_L0C((ROWS, COLUMNS), "float32")
            x = T.alloc_ub((2, STRIP, COLUMNS), "float32")
            gate = T.alloc_ub((STRIP, COLUMNS), "float32")
            y = T.alloc_ub((2, STRIP, COLUMNS), "float16")
            tiles = tiles_of(core, M, N, cores)
            with T.Scope("C"):
                for_cube_buffers(mark_free)
                for tile in T.serial(tiles):
                    row, column = corner(tile * cores + core, N)
                    multiply_with_flags(A, B, c, row, column, K)
                    if tile >= 2:
                        T.wait_cross_flag(FREE)
                    T.copy(c, workspace[core, tile % 2, 0, 0])
                    T.set_flag("fix", "m", 0)
                    T.set_cross_flag("FIX", FULL)
                for_cube_buffers(await_free)

            with T.Scope("V"):
                mark_free("v", "mte2", 2)
                mark_free("mte3", "v", 2)
                for tile in T.serial(tiles):
                    row, column = corner(tile * cores + core, N)
                    T.wait_cross_flag(FULL)
                    for strip in T.serial(ROWS // 2 // STRIP):
                        first, slot = half * (ROWS // 2) + strip * STRIP, strip % 2
                        T.wait_flag("v", "mte2", slot)
                        T.copy(workspace[core, tile % 2, first, 0], x[slot, :, :])
                        hand_over("mte2", "v", slot)
                        gelu(x[slot, :, :], gate)
                        T.set_flag("v", "mte2", slot)
                        T.wait_flag("mte3", "v", slot)
                        T.copy(gate, y[slot, :, :])
                        hand_over("v", "mte3", slot)
                        T.copy(y[slot, :, :], C[row + first, column])
                        T.set_flag("mte3", "v", slot)
                    if tile + 2 < tiles:
                        T.set_cross_flag("MTE2", FREE)
                await_free("v", "mte2", 2)
                await_free("mte3", "v", 2)

    return matmul_gelu


def shapes(M, N, K, cores=CORES):
    return (M, K), (K, N)


PLAIN = Pair("GEMM", plain, plain_with_flags, shapes, torch.matmul, (4096, 3072, 4096), (384, 256, 768, 2))
WITH_GELU = Pair(
    "GEMM and GELU",
    with_gelu,
    with_gelu_and_flags,
    shapes,
    lambda a, b: torch.nn.functional.gelu(a @ b, approximate="tanh"),
    (8192, 3072, 512),
    (896, 256, 256, 2),
)
