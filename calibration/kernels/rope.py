"""Rotary position embedding, in place: x cos + partner(x) sin sign.

The original leaves synchronisation to TileLang-Ascend, which drains all pipes before and after a branch, and before a
scalar store in a loop. Those barriers are written out here.
"""

from calibration.kernels.writer import Writer, ceil_div

MOST_BLOCKS = 48


def rope(tokens: int, heads: int, width: int, dtype: str, *, interleaved: bool = False) -> str:
    """An element's partner is its neighbour if `interleaved`, and otherwise its like in the other half of the row."""
    rows = min(32, 4096 // width)  # for one vector core
    count, half = rows * width, width // 2
    chunks = ceil_div(tokens * heads, 2 * rows)
    blocks = min(chunks, MOST_BLOCKS)
    trips = ceil_div(chunks, blocks)
    k = Writer("rope", blocks, vector_cores=2)
    k.tensor("input", "x", dtype, tokens * heads, width)
    k.local("ub", "narrow", dtype, count)
    k.local("ub", "wide", "f32", count)
    for name in ("sin", "cos"):
        k.tensor("input", name, dtype, tokens, width)
        k.local("ub", f"{name}_row", "f32", width)
        k.local("ub", f"{name}_narrow", dtype, width)
    for name in ("sin_tile", "cos_tile", "partner", "result"):
        k.local("ub", name, "f32", count)
    k.local("ub", "sign", "f32", width)

    def make_offsets() -> None:
        """Of each element's neighbour, in bytes: (i ^ 1) * 4, where only 16-bit lanes have And, Or and Not."""
        k.local("ub", "numbers", "i32", count)
        k.view("offsets", "u32", count, of="numbers")
        for name in ("short", "ones", "either", "both"):
            k.local("ub", name, "i16", count)
        steps = ["vindex %numbers, scalar=0", "vcast %short, %numbers", "vdup %ones, scalar=1"]
        steps += ["vand %both, %short, %ones", "vor %either, %short, %ones", "vnot %both, %both"]
        steps += ["vand %short, %both, %either", "vcast %wide, %short", "vcast %numbers, %wide, mode=CAST_RINT"]
        k.chain(*(f"{step}, mask={count}" for step in [*steps, "vmuls %numbers, %numbers, scalar=4"]))

    def rotate() -> None:
        k("barrier all")
        with k.block(f"if %row + {rows} <= {tokens * heads}"):
            k(f"dma_in %narrow, %x[%row * {width}], bursts={rows}, length={2 * width}")
        k("barrier all", f"vcast %wide, %narrow, mask={count}")
        for name in ("sin", "cos"):
            k(f"dma_in %{name}_narrow, %{name}[%row / {heads} % {tokens} * {width}], length={2 * width}")
            k.order("mte2", "v")
            k(f"vcast %{name}_row, %{name}_narrow, mask={width}")
        k.chain(f"vmul %sin_row, %sin_row, %sign, mask={width}")
        for name in ("sin", "cos"):
            k("barrier v")
            fields = f"mask_mode=lanes, mask=64, repeat={rows}, dst_repeat={width // 8}, src0_repeat=0"
            k(*(f"vcopy %{name}_tile[{at}], %{name}_row[{at}], {fields}" for at in range(0, width, 64)))
        if interleaved:
            k.chain(f"vgather %partner, %wide, %offsets, mask={count}")
        else:
            with k.loop("i", rows):
                k.chain(f"dma %partner[%i * {width}], %wide[%i * {width} + {half}], elements={half}")
                k.chain(f"dma %partner[%i * {width} + {half}], %wide[%i * {width}], elements={half}")
        steps = ["vmul %result, %wide, %cos_tile", "vmul %partner, %partner, %sin_tile"]
        steps += ["vadd %result, %result, %partner", "vcast %narrow, %result, mode=CAST_RINT"]
        k.chain(*(f"{step}, mask={count}" for step in steps))
        k("barrier all")
        with k.block(f"if %row + {rows} <= {tokens * heads}"):
            k(f"dma_out %x[%row * {width}], %narrow, bursts={rows}, length={2 * width}")
        k("barrier all")

    with k.block("on vector"):
        if interleaved:
            make_offsets()
        k(f"vdup %sign, mask={width}, scalar=-1.0")
        with k.loop("i", half):
            k("barrier all", f"%sign[{'2 * %i + 1' if interleaved else f'{half} + %i'}] = 1.0")
        with k.loop("trip", trips):
            k(f"let %chunk = %block * {trips} + %trip", "barrier all")
            with k.block(f"if %chunk < {chunks}"):
                k(f"let %row = (%chunk * 2 + %half) * {rows}")
                rotate()
            k("barrier all")
    return k.text()
