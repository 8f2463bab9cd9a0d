"""z = x + y, streamed through UB, and repeated within UB."""

from calibration.kernels.writer import Writer

SLOT_BYTES = 32768

Addresses = list[tuple[int, int, int]]  # of x, y and z, for each slot
ONE_SLOT: Addresses = [(0, SLOT_BYTES, 2 * SLOT_BYTES)]
TWO_SLOTS: Addresses = [*ONE_SLOT, (3 * SLOT_BYTES, 4 * SLOT_BYTES, 5 * SLOT_BYTES)]
# With tiles 256 bytes short of a slot, x and y start in different halves of the bank groups.
CLEAR_OF_CONFLICTS: Addresses = [(0, 32512, 131072), (65536, 65536 + 32512, 131072 + 32512)]


def streamed_add(
    rows: int,
    columns: int,
    cores: int,
    tile: int,
    slots: Addresses = ONE_SLOT,
    *,
    pipe: str = "v",
    uncached: bool = False,
    trips: int | None = None,
) -> str:
    """Each core takes whole rows. With `pipe="s"` the scalar unit adds, an element at a time."""
    k = Writer("streamed_add", cores, vector_cores=1)
    k.tensor("input", "x", "f16", rows, columns, uncached=uncached)
    k.tensor("input", "y", "f16", rows, columns, uncached=uncached)
    k.tensor("output", "z", "f16", rows, columns)
    for slot, addresses in enumerate(slots):
        for name, address in zip("xyz", addresses, strict=True):
            k.local("ub", f"{name}{slot}", "f16", tile, at=address)

    def add_tile(slot: int) -> None:
        k(f"let %n = min(%end - %at, {tile})")
        k.wait(pipe, "mte2", slot)
        k(f"dma %x{slot}, %x[%at], elements=%n", f"dma %y{slot}, %y[%at], elements=%n")
        k.order("mte2", pipe, slot)
        k.wait("mte3", pipe, slot)
        if pipe == "s":
            with k.loop("i", "%n"):
                k(f"%z{slot}[%i] = f16(f32(%x{slot}[%i]) + f32(%y{slot}[%i]))")
        else:
            k(f"vadd %z{slot}, %x{slot}, %y{slot}, mask=%n")
        k.set(pipe, "mte2", slot)
        k.order(pipe, "mte3", slot)
        k(f"dma %z[%at], %z{slot}, elements=%n")
        k.set("mte3", pipe, slot)

    share, extra = divmod(rows, cores)
    free = [flag for slot in range(len(slots)) for flag in ((pipe, "mte2", slot), ("mte3", pipe, slot))]
    with k.block("on vector"), k.starting_free(free):
        k(f"let %start = (%block * {share} + min(%block, {extra})) * {columns}")
        k(f"let %end = %start + select(%block < {extra}, {share + 1}, {share}) * {columns}")
        stride = tile * len(slots)
        with k.loop("trip", f"(%end - %start + {stride - 1}) / {stride}" if trips is None else trips):
            for slot in range(len(slots)):
                with k.block(f"if %start + %trip * {stride} + {slot * tile} < %end"):
                    k(f"let %at = %start + %trip * {stride} + {slot * tile}")
                    add_tile(slot)
    return k.text()


def repeated_add(x_at: int, y_at: int, z_at: int, x_strides: tuple[int, int] = (1, 8), *, trips: int) -> str:
    """The same Add of 4,096 floats, `trips` times. `x_strides` are in blocks: within a repeat, and between repeats."""
    count = 4096
    k = Writer("repeated_add", 1, vector_cores=1)
    for name, role, address in (("x", "input", x_at), ("y", "input", y_at), ("z", "output", z_at)):
        k.tensor(role, name, "f32", count)
        k.local("ub", f"{name}_ub", "f32", count, at=address)
    with k.block("on vector"):
        k(f"dma %x_ub, %x, elements={count}", f"dma %y_ub, %y, elements={count}", "barrier all")
        with k.loop("trip", trips):
            strides = f"src0_block={x_strides[0]}, src0_repeat={x_strides[1]}"
            k.chain(f"vadd %z_ub, %x_ub, %y_ub, mask_mode=lanes, mask=64, repeat={count // 64}, {strides}")
        k("barrier all", f"dma %z, %z_ub, elements={count}")
    return k.text()
