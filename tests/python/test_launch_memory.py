"""What a launch keeps to save time, or to run again, never shows in its results."""

import resource

import pytest
import tilelang
import tilelang.language as T
import torch

SYNCED = {tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True}


@pytest.mark.parametrize("may_use_a_file", [True, False])
def test_a_large_tensor_is_put_back_before_a_second_attempt(new_session, may_use_a_file):
    rows, width = 1700, 16384  # more than is kept in memory

    @T.prim_func
    def main(X: T.Tensor((rows, width), "int32")):
        with T.Kernel(rows + 1, threads=1, is_npu=True) as block:
            row = T.alloc_ub((width,), "int32")
            T.copy(X[block % rows, 0], row)  # only the last block shows that they are not independent
            T.tile.add(row, row, 1)
            T.copy(row, X[block % rows, 0])

    new_session(threads=2, hazards="off")
    kernel = tilelang.compile(main, pass_configs=SYNCED)
    x = torch.arange(rows * width, dtype=torch.int32).view(rows, width)
    wanted = x + 1
    wanted[0] += 1
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits if may_use_a_file else (1 << 20, limits[1]))
    try:
        kernel(x)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert torch.equal(x, wanted)


def test_a_repeated_instruction_sees_fresh_memory_and_its_own_scalar(new_session):
    @T.prim_func
    def main(Y: T.Tensor((5, 64), "int32"), step: T.int32):
        with T.Kernel(5, threads=1, is_npu=True) as block:
            total = T.alloc_ub((64,), "int32")
            for _ in T.serial(4):
                T.tile.add(total, total, step)  # from what an unwritten buffer holds: zeros
            T.copy(total, Y[block, 0])

    new_session(threads=1, hazards="off")
    kernel = tilelang.compile(main, out_idx=[0], pass_configs=SYNCED)
    for step in (3, 7):
        assert torch.equal(kernel(step).cpu(), torch.full((5, 64), 4 * step, dtype=torch.int32))
