"""A test suite as for a card. `pytest --jumar examples/pytest` runs it without one, and fails a test on any hazard."""

import pytest
import tilelang
import tilelang.language as T
import torch


@tilelang.jit(out_idx=[1], pass_configs={tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True})
def build(N, tile=1024):
    @T.prim_func
    def relu(X: T.Tensor((N,), "float32"), Y: T.Tensor((N,), "float32")):
        with T.Kernel(T.ceildiv(N, 2 * tile), is_npu=True) as (cid, vid), T.Scope("V"):
            x = T.alloc_ub((tile,), "float32")
            T.copy(X[(cid * 2 + vid) * tile], x)
            T.tile.relu(x, x)
            T.copy(x, Y[(cid * 2 + vid) * tile])

    return relu


@pytest.mark.parametrize("size", [2048, 5001])
def test_relu(size):
    x = torch.randn(size, device="npu")
    torch.testing.assert_close(build(size)(x), x.relu())
