"""Flash attention on both kinds of core, with heads of 128 that share one key and value matrix.

The cube core makes a batch of score tiles, the vector cores turn them into weights, the cube core multiplies those by
the values, and the vector cores fold the products into the result. All of it passes through GM.
"""

from calibration.kernels.writer import Flag, Writer, ceil_div

SIDE = 128
TILE = SIDE * SIDE
ROWS = SIDE // 2  # for one vector core
BATCH = 14
SCALE = SIDE**-0.5

# Cross-core flags.
SCORES_FULL, SCORES_FREE, WEIGHTS_FULL, WEIGHTS_FREE, PRODUCTS_FULL, PRODUCTS_FREE = range(6)
L1_FLAG = {"keys": 0, "weights": 1, "values": 2}


def attention(heads: int, length: int, cores: int, *, trips: int | None = None) -> str:
    """`trips` counts the tiles of queries that one core takes."""
    tiles = length // SIDE
    share = heads * tiles // cores
    k = Writer("attention", cores, vector_cores=2)
    k.tensor("input", "queries", "f16", heads, length, SIDE)
    k.tensor("input", "keys", "f16", length, SIDE)
    k.tensor("input", "values", "f16", length, SIDE)
    k.tensor("output", "result", "f16", heads, length, SIDE)
    for name in ("scores", "weights", "products"):
        k.tensor("workspace", name, "f16", cores, BATCH, SIDE, SIDE)
    for side in (_CubeSide(k), _VectorSide(k)):
        with k.block(f"on {side.core}"), k.starting_free(side.free):
            k(*(f"cross_set mte2 -> block, {flag}" for flag in side.gives))
            with k.loop("task", share if trips is None else trips):
                k(f"let %query = (%block * {share} + %task) * {TILE}")
                side.start()
                with k.loop("batch", ceil_div(tiles, BATCH)):
                    k(f"let %count = min({tiles} - %batch * {BATCH}, {BATCH})")
                    side.batch()
                side.finish()
            k(*(f"cross_wait {flag}" for flag in side.takes))
    return k.text()


STAGE = f"(%block * {BATCH} + %i) * {TILE}"


def _wait_for_pair(k: Writer, flag: int) -> None:
    with k.block("if %i % 2 == 0"):
        k(f"cross_wait {flag}")


def _signal_pair(k: Writer, pipe: str, flag: int) -> None:
    with k.block("if %i % 2 == 1 || %i == %count - 1"):
        k(f"cross_set {pipe} -> block, {flag}")


class _CubeSide:
    core = "cube"
    gives, takes = (WEIGHTS_FREE,), (SCORES_FREE, PRODUCTS_FREE)

    def __init__(self, k: Writer) -> None:
        self.k = k
        self.free: list[Flag] = [("mte1", "mte2", flag) for flag in L1_FLAG.values()]
        self.free += [flag for side in range(2) for flag in (("m", "mte1", side), ("fix", "m", side))]
        for name in ("queries", "keys", "values", "weights"):
            k.local("l1", f"{name}_l1", "f16", SIDE, SIDE)
        k.local("l0a", "left", "f16", 2, SIDE, SIDE)
        k.local("l0b", "right", "f16", 2, SIDE, SIDE)
        k.local("l0c", "sum", "f32", 2, SIDE, SIDE)

    def load_l1(self, name: str, at: str) -> None:
        self.k(
            f"nd2nz %{name}_l1, %{name}[{at}], rows={SIDE}, columns={SIDE}, src_row_stride={SIDE}, dst_c0_stride={SIDE}"
        )

    def load_l0(self, to: str, name: str) -> None:
        for i in range(8):
            source, fields = (i * 2048, "") if name == "keys" else (i * 256, ", src_stride=8")
            fields += ", transpose=1" * (name == "values")
            self.k(f"load2d %{to}[%start + {i * 2048}], %{name}_l1[{source}], repeat=8{fields}")

    def multiply_into(self, name: str, flag: int) -> None:
        k = self.k
        k.order("mte1", "m", "%side")
        k.wait("fix", "m", "%side")
        k(f"mmad %sum[%start], %left[%start], %right[%start], m={SIDE}, n={SIDE}, k={SIDE}, init=1")
        k.set("m", "mte1", "%side")
        k.order("m", "fix", "%side")
        k(f"fixpipe %{name}[{STAGE}], %sum[%start], rows={SIDE}, columns={SIDE}, src_stride={SIDE}, dst_stride={SIDE}")
        k.set("fix", "m", "%side")
        _signal_pair(k, "fix", flag)

    def fetch(self, name: str) -> None:
        self.k("let %side = %i % 2", f"let %start = %side * {TILE}")
        self.k.wait("mte1", "mte2", L1_FLAG[name])
        self.load_l1(name, f"(%batch * {BATCH} + %i) * {TILE}")
        self.k.set("mte2", "mte1", L1_FLAG[name])

    def consume(self, to: str, name: str) -> None:
        self.k.wait("mte2", "mte1", L1_FLAG[name])
        self.load_l0(to, name)
        self.k.set("mte1", "mte2", L1_FLAG[name])

    def start(self) -> None:
        self.k.order("mte1", "mte2", 3)
        self.load_l1("queries", "%query")
        self.k("barrier all")

    def batch(self) -> None:
        k = self.k
        k(f"cross_wait {SCORES_FREE}")
        with k.loop("i", "%count"):
            self.fetch("keys")
            k.wait("m", "mte1", "%side")
            with k.block("if %i < 2"):
                self.load_l0("left", "queries")
            self.consume("right", "keys")
            self.multiply_into("scores", SCORES_FULL)
        k(f"cross_wait {PRODUCTS_FREE}")
        with k.loop("i", "%count"):
            self.fetch("values")
            k.wait("mte1", "mte2", L1_FLAG["weights"])
            _wait_for_pair(k, WEIGHTS_FULL)
            self.load_l1("weights", STAGE)
            k.set("mte2", "mte1", L1_FLAG["weights"])
            k.wait("m", "mte1", "%side")
            self.consume("right", "values")
            self.consume("left", "weights")
            self.multiply_into("products", PRODUCTS_FULL)
        k(f"cross_set mte2 -> block, {WEIGHTS_FREE}")

    def finish(self) -> None:
        pass


class _VectorSide:
    """Reductions and broadcasts are the instruction sequences that the vendor's library has for these shapes."""

    core = "vector"
    gives, takes = (SCORES_FREE, PRODUCTS_FREE), (WEIGHTS_FREE,)
    whole = f"mask={ROWS * SIDE}"
    column = f"mask={ROWS}"
    by_row = f"mask_mode=lanes, mask=64, repeat={ROWS}"
    bursts = f"bursts={ROWS}, length={2 * SIDE}"
    own_half = f"%half * {ROWS * SIDE}"

    def __init__(self, k: Writer) -> None:
        self.k = k
        self.free: list[Flag] = [("v", "mte2", 0), ("mte3", "v", 0)]
        for name, count in (("total", SIDE), ("rescale", BATCH), ("sums", BATCH), ("denominator", 1), ("shift", 2)):
            k.local("ub", name, "f32", count * ROWS)
        for name, dtype in (("inbound", "f16"), ("outbound", "f16"), ("tile", "f32"), ("spread", "f32")):
            k.local("ub", name, dtype, ROWS, SIDE)
        k.local("ub", "spare", "f32", ROWS, 64)

    def receive(self, name: str, flag: int) -> None:
        k = self.k
        k.wait("v", "mte2")
        _wait_for_pair(k, flag)
        k(f"dma_in %inbound, %{name}[{STAGE} + {self.own_half}], {self.bursts}")
        k.order("mte2", "v")
        k.chain(f"vcast %tile, %inbound, {self.whole}")
        k.set("v", "mte2")

    def send(self, source: str, to: str) -> None:
        k = self.k
        k.wait("mte3", "v")
        k.chain(f"vcast %outbound, %{source}, {self.whole}")
        k.order("v", "mte3")
        k(f"dma_out %{to}, %outbound, {self.bursts}")
        k.set("mte3", "v")

    def reduce_rows(self, op: str, to: str) -> None:
        self.k.chain(
            f"vadds %spare, %tile, {self.by_row}, src0_repeat=16, scalar=0.0",
            f"v{op} %spare, %spare, %tile[64], {self.by_row}, src1_repeat=16",
            f"vcg{op} %spare, %spare, {self.by_row}",
            f"vcg{op} {to}, %spare, mask_mode=lanes, mask=64, repeat={ROWS // 8}",
        )

    def spread(self, column: str) -> None:
        self.k.chain(f"vbrcb %spare, {column}, repeat={ROWS // 8}")
        self.k("barrier v")
        for at in (0, 64):
            self.k(f"vcopy %spread[{at}], %spare, {self.by_row}, dst_repeat=16, src0_block=0, src0_repeat=1")

    def start(self) -> None:
        self.k.chain(f"vdup %total, {self.whole}, scalar=0.0")
        self.k(f"vdup %denominator, {self.column}, scalar=0.0", f"vdup %shift, mask={2 * ROWS}, scalar=1e9")

    def batch(self) -> None:
        k, column, whole = self.k, self.column, self.whole
        # `shift` is minus the greatest scaled score so far.
        now, before = f"%shift[%i % 2 * {ROWS}]", f"%shift[(1 - %i % 2) * {ROWS}]"
        rescale, sums = f"%rescale[%i * {ROWS}]", f"%sums[%i * {ROWS}]"
        k(f"cross_wait {WEIGHTS_FREE}")
        with k.loop("i", "%count"):
            self.receive("scores", SCORES_FULL)
            self.reduce_rows("max", now)
            k.chain(f"vmuls {now}, {now}, {column}, scalar={-SCALE}", f"vmin {now}, {now}, {before}, {column}")
            self.spread(now)
            k.chain(f"vaxpy %spread, %tile, {whole}, scalar={SCALE}", f"vexp %tile, %spread, {whole}")
            self.send("tile", f"weights[{STAGE} + {self.own_half}]")
            _signal_pair(k, "mte3", WEIGHTS_FULL)
            self.reduce_rows("add", sums)
            k(f"vsub {rescale}, {now}, {before}, {column}")
        k(f"cross_set mte2 -> block, {SCORES_FREE}")
        with k.loop("i", "%count"):
            k.chain(
                f"vexp {rescale}, {rescale}, {column}",
                f"vmul %denominator, %denominator, {rescale}, {column}",
                f"vadd %denominator, %denominator, {sums}, {column}",
            )
            self.spread(rescale)
            k.chain(f"vmul %total, %total, %spread, {whole}")
            self.receive("products", PRODUCTS_FULL)
            k.chain(f"vadd %total, %total, %tile, {whole}")
        k(f"cross_set mte2 -> block, {PRODUCTS_FREE}")

    def finish(self) -> None:
        self.spread("%denominator")
        self.k.chain(f"vdiv %total, %total, %spread, {self.whole}")
        self.send("total", f"result[%query + {self.own_half}]")
