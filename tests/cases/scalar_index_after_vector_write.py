# expect: pass
# The scalar unit reads row numbers that a vector instruction has just written and uses them to gather rows.
import tilelang
import tilelang.language as T
import torch

PAGE, PICKS, WIDTH = 20, 8, 32


@tilelang.jit(out_idx=[2])
def build():
    @T.prim_func
    def main(
        Table: T.Tensor((2 * PAGE, WIDTH), "float16"),
        Index: T.Tensor((2 * PICKS,), "int32"),
        Out: T.Tensor((2 * PICKS, WIDTH), "float16"),
    ):
        with T.Kernel(1, is_npu=True) as (_, vid):
            index_ub = T.alloc_ub((PICKS,), "int32")
            rows_ub = T.alloc_ub((PICKS, WIDTH), "float16")
            with T.Scope("V"):
                T.copy(Index[vid * PICKS], index_ub)
                T.set_flag("mte2", "v", 1)
                T.wait_flag("mte2", "v", 1)
                T.tile.add(index_ub, index_ub, PAGE)
                T.set_flag("v", "s", 1)
                T.wait_flag("v", "s", 1)
                for p in T.serial(PICKS):
                    row = index_ub[p]
                    T.copy(Table[row, :], rows_ub[p, :])
                T.set_flag("mte2", "mte3", 1)
                T.wait_flag("mte2", "mte3", 1)
                T.copy(rows_ub, Out[vid * PICKS, 0])

    return main


torch.manual_seed(7)
table = torch.randn(2 * PAGE, WIDTH).half()
index = torch.randint(0, PAGE, (2 * PICKS,), dtype=torch.int32)
want = table[index.long() + PAGE]
torch.testing.assert_close(build()(table.npu(), index.npu()).cpu(), want, rtol=0, atol=0)
