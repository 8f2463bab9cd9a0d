# expect: pass
# A three-stage T.Pipelined loop must equal the serial loop even when it has fewer trips than stages.
import tilelang
import tilelang.language as T
import torch

M, N, DEPTH = 32, 48, 32
CONFIG = {
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_COMBINE: True,
    tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True,
}


@tilelang.jit(out_idx=[2], pass_configs=CONFIG)
def build(trips):
    @T.prim_func
    def main(
        Left: T.Tensor((M, trips * DEPTH), "float16"),
        Right: T.Tensor((trips * DEPTH, N), "float16"),
        Out: T.Tensor((M, N), "float32"),
    ):
        with T.Kernel(1, is_npu=True) as (_cid, _vid):
            left_l1 = T.alloc_L1((M, DEPTH), "float16")
            right_l1 = T.alloc_L1((DEPTH, N), "float16")
            acc = T.alloc_L0C((M, N), "float32")
            for t in T.Pipelined(trips, num_stages=3):
                T.copy(Left[0, t * DEPTH], left_l1)
                T.copy(Right[t * DEPTH, 0], right_l1)
                T.gemm_v0(left_l1, right_l1, acc, init=(t == 0))
            T.copy(acc, Out[0, 0])

    return main


torch.manual_seed(5)
for count in (5, 3, 2, 1):
    left = torch.randn(M, count * DEPTH).half()
    right = torch.randn(count * DEPTH, N).half()
    want = left.float() @ right.float()
    got = build(count)(left.npu(), right.npu())
    torch.testing.assert_close(got.cpu(), want, rtol=1e-3, atol=1e-3)
