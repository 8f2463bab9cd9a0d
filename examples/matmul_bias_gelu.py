"""gelu(X @ W + bias) in one launch, on both kinds of core.

A block has one cube core, which multiplies matrices, and two vector cores, which do the rest. They share no on-chip
memory, so the product passes through a workspace in global memory. The kernel is one straight program: the
`pass_configs` below have the compiler split it between the cores and place every flag.
"""

import math

import tilelang
import tilelang.language as T
import torch

AUTOMATIC = {
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_COMBINE: True,  # split the program between cube and vector cores
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_SYNC: True,  # flags between them, for tensors named `workspace...`
    tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True,  # flags within each core
    tilelang.PassConfigKey.TL_ASCEND_MEMORY_PLANNING: True,  # buffers that are not live together may share memory
}


@T.macro
def gelu(x, gate):
    """x *= sigmoid(2 sqrt(2 / pi) (x + 0.044715 x^3)), which is the tanh form of GELU."""
    T.tile.mul(gate, x, x)
    T.tile.mul(gate, gate, 0.044715)
    T.tile.add(gate, gate, 1.0)
    T.tile.mul(gate, gate, x)
    T.tile.mul(gate, gate, -2 * math.sqrt(2 / math.pi))
    T.tile.exp(gate, gate)
    T.tile.add(gate, gate, 1.0)
    T.tile.div(x, x, gate)


@tilelang.jit(out_idx=[3], workspace_idx=[4], pass_configs=AUTOMATIC)
def build(M, N, K, tile_m=128, tile_n=128, tile_k=128):
    across, half_m = N // tile_n, tile_m // 2
    blocks = M // tile_m * across

    @T.prim_func
    def matmul_bias_gelu(
        X: T.Tensor((M, K), "float16"),
        W: T.Tensor((K, N), "float16"),
        Bias: T.Tensor((N,), "float32"),
        Y: T.Tensor((M, N), "float16"),
        workspace: T.Tensor((blocks, tile_m, tile_n), "float32"),
    ):
        with T.Kernel(blocks, is_npu=True) as (cid, vid):
            row = cid // across * tile_m
            col = cid % across * tile_n
            x_l1 = T.alloc_L1((tile_m, tile_k), "float16")
            w_l1 = T.alloc_L1((tile_k, tile_n), "float16")
            product = T.alloc_L0C((tile_m, tile_n), "float32")
            bias = T.alloc_ub((tile_n,), "float32")
            y = T.alloc_ub((half_m, tile_n), "float32")
            gate = T.alloc_ub((half_m, tile_n), "float32")
            y_half = T.alloc_ub((half_m, tile_n), "float16")

            # The cube core computes the tile.
            for k in T.serial(K // tile_k):
                T.copy(X[row, k * tile_k], x_l1)
                T.copy(W[k * tile_k, col], w_l1)
                T.gemm_v0(x_l1, w_l1, product, init=(k == 0))
            T.copy(product, workspace[cid, 0, 0])

            # Each vector core finishes half of its rows.
            T.copy(Bias[col], bias)
            T.copy(workspace[cid, vid * half_m, 0], y)
            for i, j in T.Parallel(half_m, tile_n):
                y[i, j] = y[i, j] + bias[j]
            gelu(y, gate)
            T.copy(y, y_half)
            T.copy(y_half, Y[row + vid * half_m, col])

    return matmul_bias_gelu


M, N, K = 512, 768, 512
torch.manual_seed(0)
x, w, bias = torch.randn(M, K).half(), (torch.randn(K, N) / math.sqrt(K)).half(), torch.randn(N)
y = build(M, N, K)(x.npu(), w.npu(), bias.npu()).cpu().float()

expected = torch.nn.functional.gelu(x.float() @ w.float() + bias, approximate="tanh")
torch.testing.assert_close(y, expected, rtol=1e-3, atol=1e-4)
print(
    f"gelu(X @ W + bias), {M} x {N} x {K} in float16, matches PyTorch: largest error {(y - expected).abs().max():.1e}"
)
