"""A kernel for each cause of slowness. A comment names the cause on a line that the profile must point at."""

import tilelang
import tilelang.language as T
import torch

BLOCKS, CORES = 24, 48
AUTO = {tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True}


def run(function, x, switches=AUTO):
    return tilelang.compile(function, out_idx=[-1], pass_configs=switches)(x)


def on_chip(work, tile=4096, blocks=BLOCKS, second_at=32768 + 256):
    """Loads one tile for each core, runs the macro `work` on it, and stores it."""

    @T.prim_func
    def kernel(X: T.Tensor((2 * blocks, tile), "float32"), Y: T.Tensor((2 * blocks, tile), "float32")):
        with T.Kernel(blocks, is_npu=True) as (cid, vid):
            a = T.alloc_ub((tile,), "float32")
            b = T.alloc_ub((tile,), "float32")
            c = T.alloc_ub((tile,), "float32")
            T.annotate_address({a: 0, b: second_at, c: 131072})
            T.copy(X[2 * cid + vid, :], a)
            T.tile.fill(b, 1)
            T.tile.fill(c, 0)
            work(a, b, c)
            T.copy(c, Y[2 * cid + vid, :])

    return run(kernel, torch.ones(2 * blocks, tile))


@T.macro
def many_sums(a, b, c):
    for _ in T.serial(200):
        T.tile.add(c, a, b)  # vector, bank-conflicts


def vector():
    on_chip(many_sums, tile=8192)


def bank_conflicts():
    on_chip(many_sums, tile=8192, second_at=32768)


def idle_cores():
    on_chip(many_sums, tile=8192, blocks=2)


def scalar():
    @T.macro
    def one_by_one(a, b, c):
        for i in T.serial(2048):
            c[i] = a[i] + b[i]  # scalar

    on_chip(one_by_one, tile=2048)


def branches():
    @T.macro
    def by_cases(a, b, c):
        for i in T.serial(8192):
            if i & 4095 == 1:
                T.tile.add(c, a, b)  # branches
            elif i & 4095 == 2:
                T.tile.sub(c, a, b)  # branches
            elif i & 4095 == 3:
                T.tile.mul(c, a, b)  # branches
            elif i & 4095 == 4:
                T.tile.max(c, a, b)  # branches

    on_chip(by_cases, tile=64)


def launch():
    @T.macro
    def little(a, b, c):
        T.tile.add(c, a, b)

    on_chip(little, tile=64)


def streamed(tile, steps, slots=2, sync="flags", passes=1):
    """Y = exp(...exp(X)), with one slot or two, ordered by flags or barriers."""

    @T.prim_func
    def kernel(X: T.Tensor((CORES * steps, tile), "float32"), Y: T.Tensor((CORES * steps, tile), "float32")):
        with T.Kernel(BLOCKS, is_npu=True) as (cid, vid):
            x = T.alloc_ub((slots, tile), "float32")
            with T.Scope("V"):
                for slot in T.serial(slots):
                    T.set_flag("mte3", "mte2", slot)
                for step in T.serial(steps):
                    slot = step % slots
                    row = (2 * cid + vid) * steps + step
                    T.wait_flag("mte3", "mte2", slot)
                    T.copy(X[row, :], x[slot, :])  # bandwidth, unused-ub
                    if sync == "barriers":
                        T.barrier_all()  # barriers
                    T.set_flag("mte2", "v", slot)
                    T.wait_flag("mte2", "v", slot)  # serial-pipes
                    for _ in T.serial(passes):
                        T.tile.exp(x[slot, :], x[slot, :])
                    T.set_flag("v", "mte3", slot)
                    T.wait_flag("v", "mte3", slot)
                    T.copy(x[slot, :], Y[row, :])
                    T.set_flag("mte3", "mte2", slot)
                    if sync == "barriers":
                        T.barrier_all()  # barriers
                    if sync == "chip":
                        T.sync_all("AIVOnly")  # cross-core-waits
                for slot in T.serial(slots):
                    T.wait_flag("mte3", "mte2", slot)

    return run(kernel, torch.zeros(CORES * steps, tile), switches={})


def bandwidth():
    streamed(16384, 8)


def unused_ub():
    streamed(512, 128)


def serial_pipes():
    streamed(16384, 8, slots=1, passes=10)


def barriers():
    streamed(16384, 8, sync="barriers", passes=10)


def cross_core_waits():
    streamed(16384, 8, sync="chip", passes=10)


def small_transfers():
    @T.prim_func
    def kernel(X: T.Tensor((CORES * 2048, 16), "float32"), Y: T.Tensor((CORES * 2048, 16), "float32")):
        with T.Kernel(BLOCKS, is_npu=True) as (cid, vid):
            x = T.alloc_ub((2048, 16), "float32")
            first = (2 * cid + vid) * 2048
            for row in T.serial(2048):
                T.copy(X[first + row, :], x[row, :])  # small-transfers
            T.copy(x, Y[first : first + 2048, :])

    run(kernel, torch.ones(CORES * 2048, 16))


def strided_transfers():
    @T.prim_func
    def kernel(X: T.Tensor((4000, CORES * 8), "float32"), Y: T.Tensor((4000, CORES * 8), "float32")):
        with T.Kernel(BLOCKS, is_npu=True) as (cid, vid):
            x = T.alloc_ub((4000, 8), "float32")
            T.copy(X[0, (2 * cid + vid) * 8], x)  # strided-transfers
            T.copy(x, Y[0, (2 * cid + vid) * 8])

    run(kernel, torch.ones(4000, CORES * 8))


def repeated_copies():
    @T.prim_func
    def kernel(W: T.Tensor((CORES, 16384), "float32"), Y: T.Tensor((CORES, 64), "float32")):
        with T.Kernel(BLOCKS, is_npu=True) as (cid, vid):
            w = T.alloc_ub((16384,), "float32")
            total = T.alloc_ub((64,), "float32")
            T.tile.fill(total, 0)
            for step in T.serial(32):
                T.copy(W[2 * cid + vid, :], w)  # repeated-copies
                T.tile.add(total, total, w[step * 64 : step * 64 + 64])
            T.copy(total, Y[2 * cid + vid, :])

    run(kernel, torch.ones(CORES, 16384))


def cube():
    @T.prim_func
    def kernel(A: T.Tensor((128, 128), "float16"), C: T.Tensor((BLOCKS * 128, 128), "float32")):
        with T.Kernel(BLOCKS, is_npu=True) as (cid, _):
            a = T.alloc_L1((128, 128), "float16")
            left = T.alloc_L0A((128, 128), "float16")
            right = T.alloc_L0B((128, 128), "float16")
            c = T.alloc_L0C((128, 128), "float32")
            with T.Scope("C"):
                T.copy(A, a)
                T.copy(a, left)
                T.copy(a, right)
                for k in T.serial(100):
                    T.mma(left, right, c, init=(k == 0))  # cube
                T.copy(c, C[cid * 128, 0])

    run(kernel, torch.ones(128, 128).half())


def doubling(n):
    @T.prim_func
    def kernel(X: T.Tensor((n,), "float32"), Y: T.Tensor((n,), "float32")):
        with T.Kernel(n // 8192, is_npu=True) as (cid, vid):
            x = T.alloc_ub((4096,), "float32")
            T.copy(X[(2 * cid + vid) * 4096], x)
            T.tile.add(x, x, x)
            T.copy(x, Y[(2 * cid + vid) * 4096])

    return tilelang.compile(kernel, out_idx=[-1], pass_configs=AUTO)
