"""Loads of a float16 matrix into UB or L1, tile after tile into one buffer, with nothing between them."""

from typing import Literal

from calibration.kernels.writer import Writer, ceil_div

Walk = Literal["own rows", "all rows", "all rows, staggered"]


def loads(
    memory: Literal["ub", "l1"],
    shape: tuple[int, int],
    tile: tuple[int, int],
    cores: int,
    walk: Walk = "own rows",
    *,
    passes: int = 1,
    strips: int = 1,
    echo: bool = False,
    trips: int | None = None,
) -> str:
    """The columns are cut into `strips`, and each is read `passes` times. Cores that read all rows go past L2.

    The loads overwrite each other, as the published ones do. With `echo`, each core writes every tile out again, to
    its own copy of the matrix, so that a test can see what was read.
    """
    (rows, columns), (tile_rows, tile_columns) = shape, tile
    band, strip = rows // cores, columns // strips
    k = Writer("loads", cores, vector_cores=int(memory == "ub"))
    k.tensor("input", "x", "f16", rows, columns, uncached=walk != "own rows")
    if echo:
        k.tensor("input", "copies", "f16", cores, rows, columns)
    k.local(memory, "tile", "f16", tile_rows, tile_columns)

    def load(at: str, width: int) -> None:
        bursts, gap = f"bursts={tile_rows}, length={2 * width}", 2 * (columns - width)
        if memory == "ub":
            k(f"dma_in %tile, %x[{at}], {bursts}, src_gap={gap}")
        else:
            strides = f"src_row_stride={columns}, dst_c0_stride={tile_rows}"
            k(f"nd2nz %tile, %x[{at}], rows={tile_rows}, columns={width}, {strides}")
        if not echo:
            return
        k("barrier all")
        copy = f"%block * {rows * columns} + {at}"
        if memory == "ub":
            k(f"dma_out %copies[{copy}], %tile, {bursts}, dst_gap={gap}")
        else:
            with k.loop("c", width // 16):
                fields = f"bursts={tile_rows}, length=1, dst_gap={columns // 16 - 1}"
                k(f"dma %copies[{copy} + %c * 16], %tile[%c * {tile_rows * 16}], {fields}")
        k("barrier all")

    which_band = {"own rows": "%block", "all rows": "%turn", "all rows, staggered": f"(%turn + %block) % {cores}"}[walk]
    with (
        k.block(f"on {'vector' if memory == 'ub' else 'cube'}"),
        k.loop("strip", strips),
        k.loop("turn", passes if walk == "own rows" else cores),
        k.loop("down", ceil_div(band, tile_rows) if trips is None else trips),
    ):
        k(f"let %row = (({which_band}) * {band} + %down * {tile_rows}) * {columns} + %strip * {strip}")
        whole, tail = divmod(strip, tile_columns)
        with k.loop("across", whole):
            load(f"%row + %across * {tile_columns}", tile_columns)
        if tail:
            load(f"%row + {whole * tile_columns}", tail)
    return k.text()
