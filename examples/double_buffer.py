"""Y = relu(X) with flags by hand, and two slots so that loading, computing and storing overlap.

A core's pipes run side by side: MTE2 loads, V computes and MTE3 stores. `set_flag(a, b, id)` fires when pipe a's
earlier work is done, and `wait_flag(a, b, id)` holds pipe b until then. Each slot of a buffer needs two flags:
"full" from its writer to its reader, and "free" back again. Delete any flag below, and see what Jumar says.
"""

import tilelang
import tilelang.language as T
import torch

SLOTS = 2


@tilelang.jit(out_idx=[1])
def build(N, blocks=4, tile=2048):
    steps = N // (2 * blocks * tile)

    @T.prim_func
    def relu(X: T.Tensor((N,), "float32"), Y: T.Tensor((N,), "float32")):
        with T.Kernel(blocks, is_npu=True) as (cid, vid):
            x = T.alloc_ub((SLOTS, tile), "float32")
            y = T.alloc_ub((SLOTS, tile), "float32")
            with T.Scope("V"):
                for slot in T.serial(SLOTS):  # every slot starts free
                    T.set_flag("v", "mte2", slot)
                    T.set_flag("mte3", "v", slot)

                for step in T.serial(steps):
                    slot = step % SLOTS
                    start = ((cid * 2 + vid) * steps + step) * tile

                    T.wait_flag("v", "mte2", slot)  # x is free
                    T.copy(X[start : start + tile], x[slot, :])
                    T.set_flag("mte2", "v", slot)

                    T.wait_flag("mte2", "v", slot)  # x is full
                    T.wait_flag("mte3", "v", slot)  # y is free
                    T.tile.relu(y[slot, :], x[slot, :])
                    T.set_flag("v", "mte2", slot)
                    T.set_flag("v", "mte3", slot)

                    T.wait_flag("v", "mte3", slot)  # y is full
                    T.copy(y[slot, :], Y[start : start + tile])
                    T.set_flag("mte3", "v", slot)

                for slot in T.serial(SLOTS):  # a flag left set would be found by the next launch
                    T.wait_flag("v", "mte2", slot)
                    T.wait_flag("mte3", "v", slot)

    return relu


torch.manual_seed(0)
x = torch.randn(1 << 17)
y = build(len(x))(x.npu())
torch.testing.assert_close(y.cpu(), x.relu(), rtol=0, atol=0)
print("double_buffer matches PyTorch")
