"""c = a @ b on the cube cores: one kernel, with the choices that set the published ones apart as parameters."""

from dataclasses import dataclass
from typing import Literal

from calibration.kernels.writer import SIZE_BYTES, Flag, Writer, ceil_div


@dataclass(frozen=True)
class Rectangles:
    """Each core takes one rectangle of c in each round, and walks it down the columns unless `along_rows`."""

    rows: int
    columns: int
    rounds: int = 1
    along_rows: bool = False


@dataclass(frozen=True)
class Snake:
    """Tiles are dealt to the cores in turn, from a path that snakes through strips of rows, or of columns."""

    width: int
    of_columns: bool = False


@dataclass(frozen=True)
class Matmul:
    shape: tuple[int, int, int]  # m, n, k
    cores: int
    walk: Rectangles | Snake
    tile: tuple[int, int, int] = (128, 256, 64)  # of one Mmad
    steps: tuple[int, int] = (4, 4)  # how many Mmads one load into L1 feeds: of a, of b
    l1_slots: int = 2
    b_layout: Literal["transposed", "rows", "fractals"] = "transposed"
    dtype: str = "f16"
    result_dtype: str = "f16"
    prefetch: Literal["no", "within a tile", "across tiles"] = "within a tile"
    one_full_flag: bool = False  # a and b share the flag that says that L1 is full
    one_free_flag: bool = False
    unit_flags: bool = False  # Mmad and Fixpipe hand L0C to each other in pieces, with no flags between them
    rotates_k: bool = False  # each core starts at another load, so that cores do not ask for the same lines at once
    gelu: bool = False  # the vector cores then apply GELU to each tile, through GM


def matmul(spec: Matmul, *, trips: int | None = None) -> str:
    """`trips` counts the tiles of one core."""
    return _MatmulWriter(spec, trips).k.text()


class _MatmulWriter:
    def __init__(self, spec: Matmul, trips: int | None) -> None:
        self.spec, self.trips = spec, trips
        self.m, self.n, self.depth = spec.shape
        self.tile_m, self.tile_n, self.tile_k = min(spec.tile[0], ceil_div(self.m, 16) * 16), *spec.tile[1:]
        self.lanes = 32 // SIZE_BYTES[spec.dtype]  # columns of a fractal
        self.steps = dict(zip("ab", spec.steps, strict=True))
        self.loads = {name: self.depth // (step * self.tile_k) for name, step in self.steps.items()}

        k = self.k = Writer("matmul", spec.cores, vector_cores=2 * spec.gelu)
        k.tensor("input", "a", spec.dtype, self.m, self.depth)
        k.tensor("input", "b", spec.dtype, self.n * self.depth)
        k.tensor("output", "c", spec.result_dtype, self.m, self.n)
        k.local("l1", "a_l1", spec.dtype, spec.l1_slots, self.tile_m, self.steps["a"] * self.tile_k)
        k.local("l1", "b_l1", spec.dtype, spec.l1_slots, self.tile_n, self.steps["b"] * self.tile_k)
        for slot in range(2):
            k.local("l0a", f"a{slot}", spec.dtype, self.tile_m, self.tile_k, at=slot * 32768)
            k.local("l0b", f"b{slot}", spec.dtype, self.tile_k, self.tile_n, at=slot * 32768)
        k.local("l0c", "sum", "f32", self.tile_m, self.tile_n)
        self.cube_side()
        if spec.gelu:
            self.vector_side()

    def count_tiles(self) -> None:
        """Binds %tiles, the number that this core has."""
        k, walk = self.k, self.spec.walk
        if isinstance(walk, Snake):
            tiles = ceil_div(self.m, self.tile_m) * ceil_div(self.n, self.tile_n)
            count = f"({tiles + self.spec.cores - 1} - %block) / {self.spec.cores}"
        else:
            stacked = self.m // (walk.rows * walk.rounds)
            k(f"let %top = %block % {stacked} * {walk.rows}", f"let %left = %block / {stacked} * {walk.columns}")
            k(f"let %right = min(%left + {walk.columns}, {self.n})")
            k(f"let %across = (%right - %left + {self.tile_n - 1}) / {self.tile_n}")
            count = f"%across * {walk.rows // self.tile_m * walk.rounds}"
        k(f"let %tiles = {count}" if self.trips is None else f"let %tiles = min({count}, {self.trips})")

    def locate(self, tile: str, of: str = "") -> None:
        """Binds %row, %column, %rows and %columns, with the suffix `of`, for this core's tile of that number."""
        k, walk = self.k, self.spec.walk
        if isinstance(walk, Snake):
            down, across = ceil_div(self.m, self.tile_m), ceil_div(self.n, self.tile_n)
            cut, length = (across, down) if walk.of_columns else (down, across)
            place = f"(({tile}) * {self.spec.cores} + %block)"
            strip, within = f"{place} / {walk.width * length}", f"{place} % {walk.width * length}"
            width = f"min({cut} - {strip} * {walk.width}, {walk.width})"
            sideways = f"{strip} * {walk.width} + {within} % {width}"
            along = f"select({strip} % 2 == 1, {length - 1} - {within} / {width}, {within} / {width})"
            i, j = (along, sideways) if walk.of_columns else (sideways, along)
            top, left, right = "0", "0", str(self.n)
        else:
            down = walk.rows // self.tile_m
            within = f"({tile}) % (%across * {down})"
            i, j = ("/ %across", "% %across") if walk.along_rows else (f"% {down}", f"/ {down}")
            i, j = f"{within} {i}", f"{within} {j}"
            top, left, right = f"%top + ({tile}) / (%across * {down}) * {self.m // walk.rounds}", "%left", "%right"
        k(f"let %row{of} = {top} + ({i}) * {self.tile_m}", f"let %column{of} = {left} + ({j}) * {self.tile_n}")
        k(f"let %rows{of} = min({self.m} - %row{of}, {self.tile_m})")
        k(f"let %columns{of} = min({right} - %column{of}, {self.tile_n})")

    def slot(self, name: str, load: str) -> str:
        return f"(%tile * {self.loads[name]} + {load}) % 2" if self.spec.l1_slots == 2 else "0"

    def slot_start(self, name: str, slot: str) -> str:
        return f"{slot} * {self.steps[name] * self.tile_k * (self.tile_m if name == 'a' else self.tile_n)}"

    def load_l1(self, name: str, load: str, slot: str, of: str = "") -> None:
        k, spec, width = self.k, self.spec, self.steps[name] * self.tile_k
        flag = slot if name == "a" else f"{slot} + 2"
        at = f"({load} + %block) % {self.loads[name]} * {width}" if spec.rotates_k else f"({load}) * {width}"
        to = f"%{name}_l1[{self.slot_start(name, slot)}]"
        if name == "a" or not spec.one_free_flag:
            k.wait("mte1", "mte2", flag)
        if name == "a" or spec.b_layout == "transposed":
            line, pitch = ("%row", self.tile_m) if name == "a" else ("%column", self.tile_n)
            fields = f"rows={line}s{of}, columns={width}, src_row_stride={self.depth}, dst_c0_stride={pitch}"
            k(f"nd2nz {to}, %{name}[{line}{of} * {self.depth} + {at}], {fields}")
        elif spec.b_layout == "rows":
            fields = f"rows={width}, columns=%columns{of}, src_row_stride={self.n}, dst_c0_stride={width}"
            k(f"nd2nz {to}, %b[{at} * {self.n} + %column{of}], {fields}")
        else:
            fields = f"bursts=%columns{of} / 16, length={width}, src_gap={self.depth - width}"
            k(f"dma {to}, %b[%column{of} * {self.depth} + {at} * 16], {fields}")
        if name == "b" or not spec.one_full_flag:
            k.set("mte2", "mte1", flag)

    def load_l0(self, name: str, side: int, step: int) -> None:
        """Of the `step`-th slice of the operand's slot in L1, with as few instructions as LoadData allows."""
        fractal, fractals_k = 16 * self.lanes, self.tile_k // self.lanes
        height = self.tile_m if name == "a" else self.tile_n
        # For each instruction: the offset in L0, the offset in L1, and its fields.
        moves: list[tuple[int | str, int, str]]
        if name == "a" and height // 16 < fractals_k:
            fields = f"repeat={fractals_k}, src_stride={height // 16}"
            moves = [
                (i * self.tile_k, step * self.tile_k * height + i * self.lanes, fields) for i in range(0, height, 16)
            ]
        elif name == "a":
            fields = f"repeat=%fractals_m, dst_gap={fractals_k - 1}"
            moves = [(i * fractal, (step * fractals_k + i) * height * self.lanes, fields) for i in range(fractals_k)]
        else:
            turned = self.spec.b_layout != "transposed"
            fields = "repeat=%fractals_n" + f", src_stride={self.steps['b'] * fractals_k}, transpose=1" * turned
            pitch = fractal if turned else height * self.lanes
            moves = [
                (f"%fractals_n * {i * fractal}", (step * fractals_k + i) * pitch, fields) for i in range(fractals_k)
            ]
        for to, source, fields in moves:
            self.k(f"load2d %{name}{side}[{to}], %{name}_l1[%{name}_start + {source}], {fields}")

    def refill(self, names: list[str], load: dict[str, str]) -> None:
        """At the first step that reads these loads."""
        k, prefetch = self.k, self.spec.prefetch
        for name in names:
            k(
                f"%{name}_slot = {self.slot(name, load[name])}",
                f"%{name}_start = {self.slot_start(name, f'%{name}_slot')}",
            )
            if prefetch == "no":
                self.load_l1(name, load[name], f"%{name}_slot")
                continue
            with k.block(f"if {load[name]} + 1 < {self.loads[name]}"):
                self.load_l1(name, f"{load[name]} + 1", f"(1 - %{name}_slot)")
            if prefetch == "across tiles":
                with k.block(f"if {load[name]} + 1 == {self.loads[name]} && %tile + 1 < %tiles"):
                    self.locate("%tile + 1", of=".1")
                    self.load_l1(name, "0", f"(1 - %{name}_slot)", of=".1")

    def multiply(self, step: int, unrolled: int) -> None:
        k, spec, side = self.k, self.spec, step % 2
        load = {name: f"%trip * {unrolled // steps} + {step // steps}" for name, steps in self.steps.items()}
        fresh = [name for name, steps in self.steps.items() if step % steps == 0]
        self.refill(fresh, load)
        k.wait("m", "mte1", side)
        for name, flag in (("a", "%a_slot"), ("b", "%b_slot + 2")):
            if name in fresh and (name == "a" or not spec.one_full_flag):
                k.wait("mte2", "mte1", "%b_slot + 2" if spec.one_full_flag else flag)
            self.load_l0(name, side, step % self.steps[name])
            if (step + 1) % self.steps[name] == 0 and (name == "b" or not spec.one_free_flag):
                k.set("mte1", "mte2", "%a_slot" if spec.one_free_flag else flag)
        k.order("mte1", "m", side)
        with k.block("if %is_small"):
            k("barrier m")
        fields = f"m=%fractals_m * 16, n=%fractals_n * 16, k={self.tile_k}, init={'%trip == 0' if step == 0 else 0}"
        if spec.unit_flags:
            is_last = f"%trip == {self.depth // (self.tile_k * unrolled) - 1}" if step == unrolled - 1 else "false"
            fields += f", unit_flag=select({is_last}, 3, 2)"
        k(f"mmad %sum, %a{side}, %b{side}, {fields}")
        k.set("m", "mte1", side)

    def store(self) -> None:
        k = self.k
        fields = f"rows=%rows, columns=%columns, src_stride=%fractals_m * 16, dst_stride={self.n}"
        fixpipe = f"fixpipe %c[%row * {self.n} + %column], %sum, {fields}"
        if self.spec.unit_flags:
            k(f"{fixpipe}, unit_flag=3")
            return
        k.order("m", "fix")
        k(fixpipe)
        k.set("fix", "m")

    def cube_side(self) -> None:
        k, spec = self.k, self.spec
        free: list[Flag] = [("m", "mte1", 0), ("m", "mte1", 1)]
        if not spec.unit_flags:
            free.append(("fix", "m", 0))
        for slot in range(spec.l1_slots):
            free += [("mte1", "mte2", slot + offset) for offset in ((0,) if spec.one_free_flag else (0, 2))]
        unrolled = max(*spec.steps, 2)
        with k.block("on cube"), k.starting_free(free):
            self.count_tiles()
            k(*(f"var %{name}_{what} = 0" for name in "ab" for what in ("slot", "start")))
            with k.loop("tile", "%tiles"):
                self.locate("%tile")
                k("let %fractals_m = (%rows + 15) / 16", "let %fractals_n = (%columns + 15) / 16")
                k("let %is_small = %fractals_m * %fractals_n < 10")  # the cube does not order such products by itself
                if spec.prefetch != "no":
                    with k.block("if %tile == 0" if spec.prefetch == "across tiles" else "if true"):
                        for name in "ab":
                            self.load_l1(name, "0", self.slot(name, "0"))
                if not spec.unit_flags:
                    k.wait("fix", "m")
                with k.loop("trip", self.depth // (self.tile_k * unrolled)):
                    for step in range(unrolled):
                        self.multiply(step, unrolled)
                self.store()
                if spec.gelu:
                    k("cross_set fix -> block, 8")

    def vector_side(self) -> None:
        k, rows = self.k, self.tile_m // 2
        k.local("ub", "x", "f32", rows, self.tile_n)
        k.local("ub", "y", "f32", rows, self.tile_n)
        bursts, gap = f"bursts={rows}, length={self.tile_n * 4}", (self.n - self.tile_n) * 4
        # x / (1 + exp(-2 sqrt(2 / pi) (x + 0.044715 x^3)))
        formula = ["vmul %y, %x, %x", "vmul %y, %y, %x", "vmuls %y, %y, scalar=0.044715", "vadd %y, %x, %y"]
        formula += ["vmuls %y, %y, scalar=-1.595769", "vexp %y, %y", "vadds %y, %y, scalar=1.0", "vdiv %y, %x, %y"]
        with k.block("on vector"):
            self.count_tiles()
            with k.loop("tile", "%tiles"):
                self.locate("%tile")
                k(f"let %at = (%row + %half * {rows}) * {self.n} + %column")
                k("barrier all", "cross_wait 8", f"dma_in %x, %c[%at], {bursts}, src_gap={gap}")
                k.order("mte2", "v")
                k.chain(*(f"{instruction}, mask={rows * self.tile_n}" for instruction in formula))
                k.order("v", "mte3")
                k(f"dma_out %c[%at], %y, {bursts}, dst_gap={gap}")
