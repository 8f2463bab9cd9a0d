"""For each published row, the kernel that stands for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from calibration.kernels.add import CLEAR_OF_CONFLICTS, TWO_SLOTS, repeated_add, streamed_add
from calibration.kernels.attention import attention
from calibration.kernels.loads import loads
from calibration.kernels.matmul import Matmul, Rectangles, Snake, matmul
from calibration.kernels.rope import rope
from calibration.kernels.top_k import top_k

Terms = list[tuple[float, str]]  # a weighted sum of the times of kernels


@dataclass(frozen=True)
class Recipe:
    terms: Terms
    # Something cheaper that responds to the constants in the same proportions. It only steers the optimiser.
    miniature: Terms | None = None


def whole(kernel: str) -> Recipe:
    return Recipe([(1, kernel)])


def extrapolated(build: Callable[..., str], short: int, long: int, trips: int) -> Recipe:
    """For a loop too long to run, whose trips are alike: the straight line through two shorter runs."""
    reach = (trips - short) / (long - short)
    return Recipe([(1 - reach, build(trips=short)), (reach, build(trips=long))])


def loop_alone(build: Callable[..., str], trips: int) -> Recipe:
    return Recipe([(-1, build(trips=0)), (1, build(trips=trips))])


BANK_LAYOUTS = [
    (0, 0x10100, 0x20000, (1, 8)),
    (0, 0x4000, 0x10000, (1, 8)),
    (0, 0x10000, 0x14100, (1, 8)),
    (0, 0x10100, 0x4000, (1, 8)),
    (0, 0x10100, 0x4020, (1, 8)),
    (0, 0x10100, 0x10100, (1, 8)),
    (0, 0x10100, 0x10100, (0, 1)),
    (0, 0x10100, 0x10100, (0, 8)),
]

_filled = Matmul((8192, 8192, 8192), 24, Rectangles(2048, 1536), steps=(8, 4))
_two_rounds = replace(_filled, walk=Rectangles(1024, 1536, rounds=2))
_plain = replace(_filled, steps=(1, 1), l1_slots=1, prefetch="no", one_full_flag=True, one_free_flag=True)
_one_core = replace(_plain, cores=1, walk=Rectangles(8192, 8192))
_preloading = partial(Matmul, cores=20, walk=Snake(3), prefetch="across tiles", rotates_k=True, unit_flags=True)
_one_row = partial(Matmul, (1, 768, 5120), 24, Snake(3), dtype="f32", result_dtype="f32", unit_flags=True)
_swept = partial(Matmul, cores=24, result_dtype="f32", prefetch="no", one_free_flag=True)

MATMULS = {
    "matmul_8192/0": replace(_one_core, tile=(64, 64, 64)),
    "matmul_8192/1": _one_core,
    "matmul_8192/2": replace(_plain, walk=Rectangles(4096, 683)),
    "matmul_8192/3": _plain,
    "matmul_8192/4": replace(_filled, steps=(2, 4)),
    "matmul_8192/5": _filled,
    # The next two differ only in the library's scalar work.
    "matmul_8192/6": _two_rounds,
    "matmul_8192/7": _two_rounds,
    "matmul_8192/8": replace(_two_rounds, unit_flags=True),
    "matmul_8192/basic-1": replace(_filled, unit_flags=True),
    "matmul_8192/basic-2": replace(_two_rounds, unit_flags=True),
    "matmul_8192/gelu": replace(_filled, result_dtype="f32", unit_flags=True, gelu=True),
    "matmul_8192/tilelang": Matmul(
        _filled.shape, 24, Snake(3), b_layout="rows", one_full_flag=True, one_free_flag=True
    ),
    "matmul_tile_choice/wide": _preloading((1024, 576, 6144)),
    "matmul_tile_choice/tall": _preloading((1024, 576, 6144), tile=(256, 128, 64)),
    "matmul_tile_choice/fractals-256": _preloading((20, 6144, 16384), b_layout="fractals"),
    "matmul_tile_choice/fractals-320": _preloading((20, 6144, 16384), b_layout="fractals", tile=(32, 320, 32)),
    "matmul_tile_choice/rows-256": _preloading((20, 6144, 16384), b_layout="rows"),
    "matmul_tile_choice/rows-320": _preloading((20, 6144, 16384), b_layout="rows", tile=(32, 320, 32)),
    "matmul_tile_choice/one-row-128": _one_row(tile=(128, 128, 64)),
    "matmul_tile_choice/one-row-32": _one_row(tile=(16, 32, 256)),
    "matmul_tile_choice/snake-3": _preloading((160, 6144, 2048), b_layout="fractals", walk=Snake(3, of_columns=True)),
    "matmul_tile_choice/snake-4": _preloading((160, 6144, 2048), b_layout="fractals", walk=Snake(4, of_columns=True)),
    **{
        f"matmul_size_sweep/{n}": _swept((n, n, n), walk=Rectangles(n // 4, n // 6, along_rows=True))
        for n in (1536, 3072, 6144, 7680)
    },
}


def _matmul(spec: Matmul) -> Recipe:
    build = partial(matmul, spec)
    column = spec.shape[0] // spec.tile[0]
    tiles = column * spec.shape[1] // spec.tile[1] // spec.cores
    # On one core, the first column of tiles finds `a` in HBM, and the others in L2.
    recipe = whole(build()) if spec.cores > 1 else extrapolated(build, column, 2 * column, tiles)
    return replace(recipe, miniature=[(1, build(trips=2))]) if tiles > 4 else recipe


def _sweep(build: Callable[..., str], *args: Any, **options: Any) -> Recipe:
    """The miniature takes one band of rows for each core, and hits L2 as often."""
    once = options if "strips" in options else {}
    return Recipe([(1, build(*args, **options))], [(1, build(*args, **once, trips=1))])


def _attention(length: int) -> Recipe:
    recipe = extrapolated(partial(attention, 12, length, 24), 0, 1, 12 * length // (128 * 24))
    return replace(recipe, miniature=loop_alone(partial(attention, 12, 3584, 24), 1).terms)


def recipes() -> dict[str, Recipe]:
    add = partial(streamed_add, 8192, 8192)
    square, ragged, shared = (12288, 12288), (12288, 12287), (6144, 512)
    ub, l1 = partial(loads, "ub", cores=48), partial(loads, "l1", cores=24)
    ropes = {
        **{f"{n}": rope(n, 64, 128, "f16") for n in (4, 8, 16, 32, 64)},
        "1": rope(1, 32, 128, "f16"),
        **{f"4-by-{width}": rope(4, 64, width, "f16") for width in (256, 512)},
        **{f"{n}-bf16": rope(n, 64, 128, "bf16") for n in (4, 8)},
        **{f"{n}-interleaved": rope(n, 64, 128, "f16", interleaved=True) for n in (4, 8)},
        "4-interleaved-bf16": rope(4, 64, 128, "bf16", interleaved=True),
    }
    return {
        "add_ladder/0": extrapolated(partial(add, 1, 4096, pipe="s"), 1, 2, 16384),
        "add_ladder/1": extrapolated(partial(add, 1, 4096), 64, 128, 16384),
        "add_ladder/2": whole(add(48, 4096)),
        "add_ladder/3": whole(add(48, 16384)),
        "add_ladder/4": whole(add(48, 16384, TWO_SLOTS)),
        "add_ladder/5": whole(add(48, 16384, TWO_SLOTS, uncached=True)),
        "add_ladder/6": whole(add(48, 16256, CLEAR_OF_CONFLICTS, uncached=True)),
        "copy_gm_to_ub/1": extrapolated(partial(ub, square, (1, 64)), 2, 4, 256),
        "copy_gm_to_ub/2": _sweep(ub, square, (64, 64)),
        "copy_gm_to_ub/3": _sweep(ub, square, (64, 1024)),
        "copy_gm_to_ub/4": _sweep(ub, ragged, (64, 1024)),
        "copy_gm_to_ub/5": _sweep(ub, square, (64, 1024), passes=4),
        "copy_gm_to_ub/6": _sweep(ub, square, (64, 1024), passes=4, strips=4),
        "copy_gm_to_ub/7": whole(ub(shared, (128, 64), walk="all rows")),
        "copy_gm_to_ub/8": whole(ub(shared, (128, 64), walk="all rows, staggered")),
        "copy_gm_to_l1/1": _sweep(l1, square, (64, 64)),
        "copy_gm_to_l1/2": _sweep(l1, square, (64, 256)),
        "copy_gm_to_l1/3": _sweep(l1, ragged, (64, 256)),
        "copy_gm_to_l1/4": _sweep(l1, square, (64, 1024), passes=4),
        "copy_gm_to_l1/5": _sweep(l1, square, (64, 1024), passes=4, strips=4),
        "copy_gm_to_l1/6": whole(l1(shared, (256, 64), walk="all rows")),
        "copy_gm_to_l1/7": whole(l1(shared, (256, 64), walk="all rows, staggered")),
        **{f"ub_bank_add/{n}": loop_alone(partial(repeated_add, *it), 1000) for n, it in enumerate(BANK_LAYOUTS, 1)},
        **{name: _matmul(spec) for name, spec in MATMULS.items()},
        **{f"topk/{rows}": whole(top_k(rows, 1000, "f32", 48)) for rows in (4800, 3456, 2304)},
        "topk/4800-f16": whole(top_k(4800, 1008, "f16", 48)),
        **{f"flash_attention/v1-{n}k": _attention(n * 1024) for n in (32, 64, 128)},
        **{f"rope_small/{name}": whole(kernel) for name, kernel in ropes.items()},
    }
