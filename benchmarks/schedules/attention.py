"""Flash attention with heads of 128. Each block works through every 24th tile of queries."""

import tilelang
import tilelang.language as T
import torch

from .common import AUTOMATIC, CORES, Pair, await_free, hand_over, mark_free, share_of

SIDE = 128  # queries and keys in a tile, and the size of a head
HALF = SIDE // 2
SCALE = SIDE**-0.5
LAG = 2  # trips from making scores to multiplying their weights by the values
SLOTS = LAG + 1
SCORES_FULL, WEIGHTS_FULL, PARTIAL_FULL = range(3)


@T.macro
def start(out, peak, total):
    T.tile.fill(out, 0.0)
    T.tile.fill(total, 0.0)
    T.tile.fill(peak, -T.infinity("float32"))


@T.macro
def weigh(scores, peak, decay):
    """Turns scores into weights, and says how much smaller those of earlier tiles have become."""
    new_peak = T.alloc_ub((HALF,), "float32")
    T.tile.mul(scores, scores, SCALE)
    T.reduce_max(scores, new_peak, dim=-1)
    T.tile.max(new_peak, new_peak, peak)
    T.tile.sub(decay, peak, new_peak)
    T.tile.exp(decay, decay)
    T.copy(new_peak, peak)
    for i, j in T.Parallel(HALF, SIDE):
        scores[i, j] = T.exp(scores[i, j] - new_peak[i])


@T.macro
def add_up(weights, total, decay):
    of_tile = T.alloc_ub((HALF,), "float32")
    T.reduce_sum(weights, of_tile, dim=-1)
    T.tile.mul(total, total, decay)
    T.tile.add(total, total, of_tile)


@T.macro
def normalise(out, total):
    for i, j in T.Parallel(HALF, SIDE):
        out[i, j] = out[i, j] * (1 / total[i])


@tilelang.jit(out_idx=[3], workspace_idx=[4, 5, 6], pass_configs=AUTOMATIC)
def automatic(heads, length, cores=CORES):
    tiles = length // SIDE
    matrices, slots = T.Tensor((heads, length, SIDE), "float16"), T.Tensor((cores, SIDE, SIDE), "float16")

    @T.prim_func
    def attention(Q: matrices, K: matrices, V: matrices, Out: matrices, Scores: slots, Weights: slots, Partial: slots):
        with T.Kernel(cores, is_npu=True) as (core, half):
            q = T.alloc_L1((SIDE, SIDE), "float16")
            k = T.alloc_L1((SIDE, SIDE), "float16")
            v = T.alloc_L1((SIDE, SIDE), "float16")
            weights = T.alloc_L1((SIDE, SIDE), "float16")
            product = T.alloc_L0C((SIDE, SIDE), "float32")
            narrow = T.alloc_ub((HALF, SIDE), "float16")
            wide = T.alloc_ub((HALF, SIDE), "float32")
            out = T.alloc_ub((HALF, SIDE), "float32")
            peak = T.alloc_ub((HALF,), "float32")
            total = T.alloc_ub((HALF,), "float32")
            decay = T.alloc_ub((HALF,), "float32")

            for task in T.serial(share_of(heads * tiles, core, cores)):
                head, first = (task * cores + core) // tiles, (task * cores + core) % tiles * SIDE
                T.copy(Q[head, first, 0], q)
                start(out, peak, total)
                for step in T.Pipelined(tiles, num_stages=SLOTS):
                    T.copy(K[head, step * SIDE, 0], k)
                    T.gemm_v0(q, k, product, transpose_B=True, init=True)
                    T.copy(product, Scores[core, 0, 0])

                    T.copy(Scores[core, half * HALF, 0], narrow)
                    T.copy(narrow, wide)
                    weigh(wide, peak, decay)
                    T.copy(wide, narrow)
                    T.copy(narrow, Weights[core, half * HALF, 0])
                    add_up(wide, total, decay)

                    T.copy(V[head, step * SIDE, 0], v)
                    T.copy(Weights[core, 0, 0], weights)
                    T.gemm_v0(weights, v, product, init=True)
                    T.copy(product, Partial[core, 0, 0])

                    T.copy(Partial[core, half * HALF, 0], narrow)
                    T.copy(narrow, wide)
                    for i, j in T.Parallel(HALF, SIDE):
                        out[i, j] = out[i, j] * decay[i] + wide[i, j]
                normalise(out, total)
                T.copy(out, narrow)
                T.copy(narrow, Out[head, first + half * HALF, 0])

    return attention


@T.macro
def multiply(a, b, left, right, product, slot, transpose):
    """The two products of a trip each have one slot of L0A, L0B and L0C."""
    T.wait_flag("m", "mte1", slot)
    T.copy(a, left[slot, :, :])
    T.copy(b, right[slot, :, :], transpose=transpose)
    hand_over("mte1", "m", slot)
    T.wait_flag("fix", "m", slot)
    T.mma(left[slot, :, :], right[slot, :, :], product[slot, :, :], init=True)
    T.set_flag("m", "mte1", slot)
    hand_over("m", "fix", slot)


@T.macro
def receive(source, loaded, wide, slot):
    T.wait_flag("v", "mte2", slot)
    T.copy(source, loaded[slot, :, :])
    hand_over("mte2", "v", slot)
    T.copy(loaded[slot, :, :], wide)
    T.set_flag("v", "mte2", slot)


@T.macro
def send(wide, stored, target, slot):
    T.wait_flag("mte3", "v", slot)
    T.copy(wide, stored[slot, :, :])
    hand_over("v", "mte3", slot)
    T.copy(stored[slot, :, :], target)
    T.set_flag("mte3", "v", slot)


@tilelang.jit(out_idx=[3], workspace_idx=[4, 5, 6])
def manual(heads, length, cores=CORES):
    """The chain from scores to weights to products also tells each writer that its oldest slot has been read."""
    tiles = length // SIDE
    matrices, slots = T.Tensor((heads, length, SIDE), "float16"), T.Tensor((cores, SLOTS, SIDE, SIDE), "float16")

    @T.macro
    def for_cube_buffers(action):
        action("mte1", "mte2", 5)  # two of keys, two of values and weights, one of queries
        action("m", "mte1", 2)
        action("fix", "m", 2)

    @T.prim_func
    def attention(Q: matrices, K: matrices, V: matrices, Out: matrices, Scores: slots, Weights: slots, Partial: slots):
        with T.Kernel(cores, is_npu=True) as (core, half):
            tasks = share_of(heads * tiles, core, cores)
            with T.Scope("C"):
                q = T.alloc_L1((SIDE, SIDE), "float16")
                k = T.alloc_L1((2, SIDE, SIDE), "float16")
                v = T.alloc_L1((2, SIDE, SIDE), "float16")
                weights = T.alloc_L1((2, SIDE, SIDE), "float16")
                left = T.alloc_L0A((2, SIDE, SIDE), "float16")
                right = T.alloc_L0B((2, SIDE, SIDE), "float16")
                product = T.alloc_L0C((2, SIDE, SIDE), "float32")
                for_cube_buffers(mark_free)
                for task in T.serial(tasks):
                    head, first = (task * cores + core) // tiles, (task * cores + core) % tiles * SIDE
                    T.wait_flag("mte1", "mte2", 4)
                    T.copy(Q[head, first, 0], q)
                    for step in T.serial(tiles + LAG):
                        side = step % 2
                        if step < tiles:
                            T.wait_flag("mte1", "mte2", side)
                            T.copy(K[head, step * SIDE, 0], k[side, :, :])
                            hand_over("mte2", "mte1", side)
                            multiply(q, k[side, :, :], left, right, product, 0, True)
                            T.set_flag("mte1", "mte2", side)
                            T.copy(product[0, :, :], Scores[core, step % SLOTS, 0, 0])
                            T.set_flag("fix", "m", 0)
                            T.set_cross_flag("FIX", SCORES_FULL)
                        if step == tiles:
                            T.set_flag("mte1", "mte2", 4)
                        if step >= LAG:
                            T.wait_flag("mte1", "mte2", 2 + side)
                            T.copy(V[head, (step - LAG) * SIDE, 0], v[side, :, :])
                            T.wait_cross_flag(WEIGHTS_FULL)
                            T.copy(Weights[core, (step - LAG) % SLOTS, 0, 0], weights[side, :, :])
                            hand_over("mte2", "mte1", 2 + side)
                            multiply(weights[side, :, :], v[side, :, :], left, right, product, 1, False)
                            T.set_flag("mte1", "mte2", 2 + side)
                            T.copy(product[1, :, :], Partial[core, (step - LAG) % SLOTS, 0, 0])
                            T.set_flag("fix", "m", 1)
                            T.set_cross_flag("FIX", PARTIAL_FULL)
                for_cube_buffers(await_free)

            with T.Scope("V"):
                loaded = T.alloc_ub((2, HALF, SIDE), "float16")
                stored = T.alloc_ub((2, HALF, SIDE), "float16")
                wide = T.alloc_ub((HALF, SIDE), "float32")
                out = T.alloc_ub((HALF, SIDE), "float32")
                peak = T.alloc_ub((HALF,), "float32")
                total = T.alloc_ub((HALF,), "float32")
                decay = T.alloc_ub((SLOTS, HALF), "float32")
                mine = half * HALF
                mark_free("v", "mte2", 2)
                mark_free("mte3", "v", 2)
                for task in T.serial(tasks):
                    head, first = (task * cores + core) // tiles, (task * cores + core) % tiles * SIDE
                    start(out, peak, total)
                    for step in T.serial(tiles + LAG):
                        if step < tiles:
                            T.wait_cross_flag(SCORES_FULL)
                            receive(Scores[core, step % SLOTS, mine : mine + HALF, :], loaded, wide, 0)
                            weigh(wide, peak, decay[step % SLOTS, :])
                            send(wide, stored, Weights[core, step % SLOTS, mine : mine + HALF, :], step % 2)
                            T.set_cross_flag("MTE3", WEIGHTS_FULL)
                            add_up(wide, total, decay[step % SLOTS, :])
                        if step >= LAG:
                            slot = (step - LAG) % SLOTS
                            T.wait_cross_flag(PARTIAL_FULL)
                            receive(Partial[core, slot, mine : mine + HALF, :], loaded, wide, 1)
                            for i, j in T.Parallel(HALF, SIDE):
                                out[i, j] = out[i, j] * decay[slot, i] + wide[i, j]
                    normalise(out, total)
                    send(out, stored, Out[head, first + mine : first + mine + HALF, :], tiles % 2)
                await_free("v", "mte2", 2)
                await_free("mte3", "v", 2)

    return attention


ATTENTION = Pair(
    "flash attention",
    automatic,
    manual,
    lambda heads, length, cores=CORES: [(heads, length, SIDE)] * 3,
    torch.nn.functional.scaled_dot_product_attention,
    (6, 4096),
    (1, 640, 2),
)
