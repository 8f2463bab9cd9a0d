# expect: capacity
# Two 128 KB operands each fit the 192 KB unified buffer but are needed at the same time.
import tilelang
import tilelang.language as T
import torch
import torch_npu  # noqa: F401

ROWS, COLS = 128, 256


@tilelang.jit(target="npuir")
def build():
    @T.prim_func
    def main(X: T.Tensor((ROWS, COLS), "float32"), Gate: T.Tensor((ROWS, COLS), "float32")):
        with T.Kernel(1, is_npu=True) as (_cid, _vid):
            x_ub = T.alloc_ub((ROWS, COLS), "float32")  # here
            gate_ub = T.alloc_ub((ROWS, COLS), "float32")  # here
            T.copy(X, x_ub)
            T.copy(Gate, gate_ub)
            T.vmul(x_ub, gate_ub, x_ub)
            T.copy(x_ub, X)

    return main


build()(torch.randn(ROWS, COLS).npu(), torch.rand(ROWS, COLS).npu())
torch.npu.synchronize()
