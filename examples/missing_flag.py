"""Wrong on purpose: nothing makes the store wait for `exp`. A card may pass it for weeks; Jumar reports the race."""

import tilelang
import tilelang.language as T
import torch


@T.prim_func
def exp(X: T.Tensor((2, 256), "float32"), Y: T.Tensor((2, 256), "float32")):
    with T.Kernel(1, is_npu=True) as (_, vid), T.Scope("V"):
        x = T.alloc_ub((256,), "float32")
        y = T.alloc_ub((256,), "float32")
        T.copy(X[vid, :], x)
        T.set_flag("mte2", "v", 0)
        T.wait_flag("mte2", "v", 0)
        T.tile.exp(y, x)
        T.copy(y, Y[vid, :])


tilelang.compile(exp, out_idx=[1])(torch.randn(2, 256).npu())
