"""The greatest values of each row of 1,024, with their indices: Sort32, then three rounds of MrgSort."""

from calibration.kernels.writer import SIZE_BYTES, Writer

COLUMNS = 1024
PITCH = 1280
ROWS_PER_LOAD = 2


def top_k(rows: int, keep: int, dtype: str, cores: int) -> str:
    size = SIZE_BYTES[dtype]
    record = 8 // size  # in elements
    sorted_row = COLUMNS * record
    k = Writer("top_k", cores, vector_cores=1)
    k.tensor("input", "x", dtype, rows, PITCH)
    k.tensor("input", "numbers", "u32", COLUMNS)
    k.tensor("output", "values", dtype, rows, keep)
    k.tensor("output", "indices", "u32", rows, keep)
    k.local("ub", "runs", dtype, 2, ROWS_PER_LOAD, sorted_row)
    k.local("ub", "merged", dtype, 2, ROWS_PER_LOAD, sorted_row)
    k.view("merged_words", "u32", 2 * ROWS_PER_LOAD * COLUMNS * 2, of="merged")
    k.local("ub", "numbers_ub", "u32", COLUMNS)
    k.local("ub", "spare", dtype, 2, sorted_row)
    k.local("ub", "values_ub", dtype, 2, ROWS_PER_LOAD, COLUMNS)
    k.local("ub", "indices_ub", "u32", 2, ROWS_PER_LOAD, COLUMNS)
    k.local("ub", "x_ub", dtype, 2, ROWS_PER_LOAD, COLUMNS)

    def merge(slot: int, line: int) -> None:
        runs, spare = f"%runs[{line * sorted_row}]", f"%spare[{slot * sorted_row}]"
        for length, ways in ((32, 4), (128, 4), (512, 2)):
            lists = ", ".join(f"%runs[{line * sorted_row + way % ways * length * record}]" for way in range(4))
            lengths = ", ".join(f"length{way}={length}" for way in range(ways))
            k.chain(f"vmerge {spare}, {lists}, {lengths}, ways={ways}, repeat={COLUMNS // (length * ways)}")
            k.chain(f"dma {runs}, {spare}, elements={sorted_row}")
        k.chain(f"dma %merged[{line * sorted_row}], {runs}, elements={sorted_row}")

    def store(name: str, element_bytes: int, slot: int, flag: int) -> None:
        k.wait("v", "mte3", flag)
        fields = (
            f"bursts={ROWS_PER_LOAD}, length={keep * element_bytes}, src_gap={(COLUMNS - keep) * element_bytes // 32}"
        )
        k(f"dma_out %{name}[%row{slot} * {keep}], %{name}_ub[{slot * ROWS_PER_LOAD * COLUMNS}], {fields}")

    def sort_rows(slot: int) -> None:
        lines = range(slot * ROWS_PER_LOAD, (slot + 1) * ROWS_PER_LOAD)
        k(f"let %row{slot} = %block * {rows // cores} + %trip * {2 * ROWS_PER_LOAD} + {lines[0]}")
        k.wait("v", "mte2", slot)
        fields = f"bursts={ROWS_PER_LOAD}, length={COLUMNS * size}, src_gap={(PITCH - COLUMNS) * size}"
        k(f"dma_in %x_ub[{lines[0] * COLUMNS}], %x[%row{slot} * {PITCH}], {fields}")
        k.order("mte2", "v", slot)
        for line in lines:
            k.chain(f"vsort32 %runs[{line * sorted_row}], %x_ub[{line * COLUMNS}], %numbers_ub, repeat={COLUMNS // 32}")
        k.set("v", "mte2", slot)
        for line in lines:
            merge(slot, line)
        k.wait("mte3", "v", slot)
        k("barrier v")
        for line in lines:
            fields = f"repeat={COLUMNS // 32}, mode={'P0101' if size == 4 else 'P0001'}"
            k(f"vgathermask %values_ub[{line * COLUMNS}], %merged[{line * sorted_row}], {fields}")
        k.set("v", "mte3", slot)
        k("barrier v")
        for line in lines:
            fields = f"repeat={COLUMNS // 32}, mode=P1010"
            k(f"vgathermask %indices_ub[{line * COLUMNS}], %merged_words[{line * COLUMNS * 2}], {fields}")
        k.set("v", "mte3", slot + 2)
        store("values", size, slot, slot)
        store("indices", 4, slot, slot + 2)
        k.set("mte3", "v", slot)

    free = [flag for slot in range(2) for flag in (("v", "mte2", slot), ("mte3", "v", slot))]
    with k.block("on vector"), k.starting_free(free):
        k(f"dma %numbers_ub, %numbers, elements={COLUMNS}")
        with k.loop("trip", rows // (cores * 2 * ROWS_PER_LOAD)):
            sort_rows(0)
            sort_rows(1)
    return k.text()
