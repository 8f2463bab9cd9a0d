"""Kernels of the usual kinds, in random shapes and dtypes, give PyTorch's values and no hazard.

Sums and products are of small whole numbers, so they are exact in any order.
"""

import math
import random

import torch
from eager_language import COMPARISONS
from generated import DIALECTS, DTYPES, FLOATS, Kernel, alloc, any_numbers, seeds, size_of, whole_numbers

FOLDS = {"sum": torch.sum, "max": torch.amax, "min": torch.amin}


def start(seed):
    return random.Random(seed), DIALECTS[seed % 3], {"strict": seed % 4 == 0}


def odd_size(rng, most):
    """Often a round number, or one off it."""
    size = rng.randint(1, most)
    return size if rng.random() < 0.4 else max(size // 16 * 16 + rng.choice([-1, 0, 0, 1]), 1)


def maybe_symbolic(rng, **sizes):
    return [name if rng.random() < 0.4 else size for name, size in sizes.items()]


def tile_copy(dialect, tensor, tile, corner, shape, sizes, store=False):
    """Ascend C cuts a tile at the tensor's end by itself; in NPUIR the script does."""
    if dialect == "ascendc":
        sides = [f"{tensor}[{', '.join(corner)}]", tile]
    else:
        extents = [f"T.min({size}, {whole} - {at})" for at, size, whole in zip(corner, shape, sizes, strict=True)]
        far = ", ".join(f"{at}:{at} + {extent}" for at, extent in zip(corner, extents, strict=True))
        sides = [f"{tensor}[{far}]", f"{tile}[{', '.join(f'0:{extent}' for extent in extents)}]"]
    return f"T.copy({', '.join(reversed(sides) if store else sides)})"


def tiled_elementwise(rng, dialect):
    dtype, to = rng.choice(DTYPES), rng.choice(DTYPES)
    rows, columns, height, width = odd_size(rng, 70), odd_size(rng, 300), odd_size(rng, 24), odd_size(rng, 140)
    m, n = maybe_symbolic(rng, M=rows, N=columns)
    x, bias = whole_numbers(rng, (rows, columns), dtype, 0, 50), whole_numbers(rng, (columns,), to, 0, 50)
    where = (["r", "c"], (height, width), (m, n))
    loop = f"for i, j in T.Parallel({height}, {width}):"
    guarded_load = f'T.if_then_else(r + i < {m} and c + j < {n}, X[r + i, c + j], T.cast(0, "{dtype}"))'
    if rng.random() < 0.3:
        guard = f"if r + i < {m} and c + j < {n}: " * (dialect != "ascendc" or rng.random() < 0.5)
        work = [loop, f'    {guard}Y[r + i, c + j] = T.max(T.cast(X[r + i, c + j], "{to}"), B[c + j])']
    else:
        work = [
            f'x = {alloc(dialect)}(({height}, {width}), "{dtype}")',
            f'y = {alloc(dialect)}(({height}, {width}), "{to}")',
            f'b = {alloc(dialect)}(({width},), "{to}")',
            *rng.choice([[tile_copy(dialect, "X", "x", *where)], [loop, f"    x[i, j] = {guarded_load}"]]),
            tile_copy(dialect, "B", "b", ["c"], [width], [n]),
            loop,
            f'    y[i, j] = T.max(T.cast(x[i, j], "{to}"), b[j])',
            tile_copy(dialect, "Y", "y", *where, store=True),
        ]
    head = [f"r = cid * {height}", f"for step in T.serial(T.ceildiv({n}, {width})):", f"    c = step * {width}"]
    kernel = Kernel(
        dialect,
        "\n".join(head + [f"    {line}" for line in work]),
        {"X": x, "B": bias, "Y": torch.zeros(rows, columns, dtype=bias.dtype)},
        f"T.ceildiv({m}, {height})",
        {"X": f"({m}, {n})", "B": f"({n},)", "Y": f"({m}, {n})"},
    )
    return kernel, {"Y": torch.maximum(x.to(bias.dtype), bias)}


@seeds(45)
def test_tails_and_symbolic_sizes(seed):
    rng, dialect, options = start(seed)
    kernel, answer = tiled_elementwise(rng, dialect)
    kernel.check(answer, **options)


@seeds(20)
def test_a_short_load_is_padded(seed):
    rng, _, options = start(seed)
    dtype = rng.choice([dtype for dtype in DTYPES if size_of(dtype) in (2, 4)])
    rows, columns, height, width = odd_size(rng, 20), odd_size(rng, 100), odd_size(rng, 20), odd_size(rng, 100)
    m, n = maybe_symbolic(rng, M=rows, N=columns)
    row, column = rng.randrange(rows), rng.randrange(columns)
    x = any_numbers(rng, (rows, columns), dtype)
    body = f"""
        x = T.alloc_ub(({height}, {width}), "{dtype}")
        T.copy(X[{row}, {column}], x, pad_value=-7)
        T.copy(x, Y)"""
    padded = torch.nn.functional.pad(x, (0, width, 0, height), value=-7)[row : row + height, column : column + width]
    kernel = Kernel("ascendc", body, {"X": x, "Y": torch.zeros_like(padded)}, shapes={"X": f"({m}, {n})"})
    kernel.check({"Y": padded}, **options)


def reduction(rng, dialect):
    is_npuir = dialect != "ascendc"
    dtype, mode = rng.choice(FLOATS + ("int16", "int32", "int64") * is_npuir), rng.choice(["sum", *FOLDS])
    shape = [odd_size(rng, most) for most in rng.choice([(8, 1400), (40, 200), (400, 20), *[(5, 12, 70)] * is_npuir])]
    dims = sorted(rng.sample(range(len(shape)), rng.randint(1, len(shape) if is_npuir else 1)))
    used = [rng.randint(1, size) if rng.random() < 0.3 else size for size in shape]
    sizes = {f"n{axis}": size for axis, size in enumerate(used)}
    extents = [name if size > 1 and rng.random() < 0.3 else str(size) for name, size in sizes.items()]
    kept = [1 if axis in dims else size for axis, size in enumerate(shape)]
    x, y, clear = whole_numbers(rng, shape, dtype, -40, 40), whole_numbers(rng, kept, dtype), rng.random() < 0.6
    if mode == "sum":
        x = whole_numbers(rng, shape, dtype, -1, 1)

    answer = y.clone()
    corner = answer[tuple(slice(size) for size in used)]
    folded = FOLDS[mode](x[tuple(slice(size) for size in used)].double(), dims, keepdim=True)
    corner.copy_(folded if clear else FOLDS[mode](torch.stack([folded, corner.double()]), 0))
    if is_npuir:
        src = ", ".join(f"0:{extent}" for extent in extents)
        dst = ", ".join("0:1" if axis in dims else f"0:{extent}" for axis, extent in enumerate(extents))
        call = f'T.reduce(x[{src}], y[{dst}], {dims}, "{mode}", clear={clear})'
    else:
        y, answer = y.flatten(), answer.flatten()
        call = f"T.reduce_{mode}(x, y, dim={-dims[0]}, clear={clear}, real_shape=[{', '.join(extents)}])"
    body = f"""
        x = {alloc(dialect)}({tuple(shape)}, "{dtype}")
        y = {alloc(dialect)}({tuple(y.shape)}, "{dtype}")
        T.copy(X, x)
        T.copy(Y, y)
        {call}
        T.copy(y, Y)"""
    return Kernel(dialect, body, {"X": x, "Y": y, **sizes}), {"Y": answer}


@seeds(60)
def test_reductions(seed):
    rng, dialect, options = start(seed)
    kernel, answer = reduction(rng, dialect)
    kernel.check(answer, **options)


def top_k(rng):
    dtype = rng.choice(["float16", "float32"])
    size = odd_size(rng, rng.choice([100, 2000] if dtype == "float16" else [100, 5000]))
    count = rng.choice([size, rng.randint(1, size)])
    k = rng.choice([count, rng.randint(1, count)])
    x = whole_numbers(rng, (size,), dtype, -size // 2, size // 2)
    x[rng.randrange(size)] = -math.inf
    body = f"""
        x = T.alloc_ub(({size},), "{dtype}")
        y = T.alloc_ub(({2 * k},), "{dtype}")
        T.copy(X, x)
        T.tile.topk(y, x, {k}, {rng.choice([count, "n"])})
        T.copy(y, Y)"""
    values, indices = x[:count].sort(descending=True, stable=True)
    answer = torch.stack([values[:k], indices[:k].to(x.dtype)], -1).flatten()
    return Kernel("ascendc", body, {"X": x, "Y": torch.zeros_like(answer), "n": count}), {"Y": answer}


@seeds(15)
def test_sorts_are_stable(seed):
    rng, _, options = start(seed)
    kernel, answer = top_k(rng)
    kernel.check(answer, **options)


@seeds(15)
def test_packed_masks(seed):
    rng, _, options = start(seed)
    dtype, mode = rng.choice(["float16", "float32"]), rng.choice(list(COMPARISONS))
    shape = rng.choice([(odd_size(rng, 9000),), (odd_size(rng, 20), odd_size(rng, 200))])
    a, b = (whole_numbers(rng, shape, dtype) for _ in range(2))
    (compared, compared_with), (other, other_value) = (rng.choice([("b", b), ("1.0", 1.0)]) for _ in range(2))
    body = f"""
        a = T.alloc_ub({shape}, "{dtype}")
        b = T.alloc_ub({shape}, "{dtype}")
        mask = T.alloc_ub(({-(-a.numel() // 8)},), "uint8")
        T.copy(A, a)
        T.copy(B, b)
        T.tile.compare(mask, a, {compared}, "{mode.upper()}")
        T.tile.select(a, mask, a, {other}, "VSEL_TENSOR_{"TENSOR" if other == "b" else "SCALAR"}_MODE")
        T.copy(a, A)"""
    answer = torch.where(COMPARISONS[mode](a, compared_with), a, other_value)
    Kernel("ascendc", body, {"A": a, "B": b}).check({"A": answer}, **options)


class Product:
    """C = A @ B, a strip of rows to a block, in steps along K."""

    def __init__(self, rng, dialect, dtypes=(*FLOATS, "int8")):
        self.dialect, self.dtype = dialect, rng.choice(dtypes)
        self.total = "int32" if self.dtype == "int8" else "float32"
        self.rows, self.columns, depth = odd_size(rng, 150), odd_size(rng, 130), odd_size(rng, 200)
        self.m, self.k = maybe_symbolic(rng, M=self.rows, K=depth)
        self.height, self.step = rng.choice([16, 32, 48, 64, 20]), rng.choice([32, 64, 96, 128, 40])
        self.width = rng.choice([self.columns, -(-self.columns // 16) * 16]) if dialect == "ascendc" else self.columns
        self.transposed = [rng.random() < 0.3 for _ in range(2)]
        self.loop = rng.choice(["T.serial({})", "T.Pipelined({}, num_stages=2)"])
        a = whole_numbers(rng, (self.rows, depth), self.dtype)
        b = whole_numbers(rng, (depth, self.columns), self.dtype)
        self.answer = (a.double() @ b.double()).to(getattr(torch, self.total))
        self.inputs = {"A": a.T.contiguous() if self.transposed[0] else a}
        self.inputs["B"] = b.T.contiguous() if self.transposed[1] else b
        self.place = ([f"cid * {self.height}", "0"], (self.height, self.width), (self.m, self.columns))

    def operand(self, index):
        """The corner, the tile's shape and the tensor's."""
        along_k = (f"s * {self.step}", self.step, self.k)
        row, column = zip(*self.place, strict=True)
        axes = [row, along_k] if index == 0 else [along_k, column]
        return list(zip(*(reversed(axes) if self.transposed[index] else axes), strict=True))

    def lines(self):
        """They leave the strip in `c`."""
        a, b = self.operand(0), self.operand(1)
        if self.dialect == "ascendc":
            call = "T.gemm_v0(a, b, c, transpose_A={}, transpose_B={}, init=s == 0)".format(*self.transposed)
        else:
            m, k = (
                f"T.min({self.height}, {self.m} - cid * {self.height})",
                f"T.min({self.step}, {self.k} - s * {self.step})",
            )
            flags = "a_transpose={}, b_transpose={}".format(*self.transposed)
            call = f"T.gemm(a, b, c, size=[{m}, {k}, {self.width}], initC=s == 0, {flags})"
        return [
            f'a = {alloc(self.dialect, "L1")}({a[1]}, "{self.dtype}")',
            f'b = {alloc(self.dialect, "L1")}({b[1]}, "{self.dtype}")',
            f'c = {alloc(self.dialect, "L0C")}({self.place[1]}, "{self.total}")',
            f"for s in {self.loop.format(f'T.ceildiv({self.k}, {self.step})')}:",
            f"    {tile_copy(self.dialect, 'A', 'a', *a)}",
            f"    {tile_copy(self.dialect, 'B', 'b', *b)}",
            f"    {call}",
        ]

    def kernel(self, ending, result, answer, threads=1, **more):
        lines = [*self.lines(), *ending, tile_copy(self.dialect, "C", result, *self.place, store=True)]
        shapes = {name: "({}, {})".format(*self.operand(index)[2]) for index, name in enumerate("AB")}
        shapes["C"] = f"({self.m}, {self.columns})"
        blocks = f"T.ceildiv({self.m}, {self.height})"
        arguments = {**self.inputs, **more, "C": torch.zeros_like(answer)}
        return Kernel(self.dialect, "\n".join(lines), arguments, blocks, shapes, threads), {"C": answer}


def plain_product(rng, dialect):
    product = Product(rng, dialect)
    answer = product.answer if product.dtype == "int8" else product.answer.to(getattr(torch, rng.choice(FLOATS)))
    return product.kernel([], "c", answer)


@seeds(45)
def test_products(seed):
    rng, dialect, options = start(seed)
    kernel, answer = plain_product(rng, dialect)
    kernel.check(answer, **options)


def fused_product(rng, dialect):
    product = Product(rng, dialect)
    shape, total = product.place[1], product.total
    bias = whole_numbers(rng, (product.columns,), total)
    answer = (product.answer + bias).relu()
    ending = [
        f'u = T.alloc_shared({shape}, "{total}")',
        f'bias = T.alloc_shared(({shape[1]},), "{total}")',
        "T.copy(c, u)",
        tile_copy(dialect, "Bias", "bias", ["0"], [shape[1]], [product.columns]),
        f"for i, j in T.Parallel{shape}:",
        "    u[i, j] = T.max(u[i, j] + bias[j], 0)",
    ]
    if total == "float32" and shape[1] == product.columns and rng.random() < 0.5:
        answer = answer - answer.amax(-1, keepdim=True)
        ending += [
            f'top = T.alloc_shared(({shape[0]}, 1), "{total}")',
            "T.reduce_max(u, top, dim=-1)",
            f"for i, j in T.Parallel{shape}:",
            "    u[i, j] = u[i, j] - top[i, 0]",
        ]
    return product.kernel(ending, "u", answer, rng.choice([1, 2]), Bias=bias)


@seeds(30)
def test_vector_work_after_a_product(seed):
    rng, _, options = start(seed)
    kernel, answer = fused_product(rng, DIALECTS[seed % 2 * 2])
    kernel.check(answer, **options)


@seeds(20)
def test_vector_work_between_products(seed):
    """The shape of attention: each trip goes from cube to vector cores and back."""
    rng, dialect, options = random.Random(seed), DIALECTS[seed % 2 * 2], start(seed)[2]
    dtype, count, trips = rng.choice(FLOATS), rng.randint(1, 3), rng.randint(1, 4)
    m, n, d = (rng.choice([16, 32, 48, 64]) for _ in range(3))
    q, k, v = (whole_numbers(rng, (rows, d), dtype, -1, 1) for rows in (count * m, trips * n, trips * n))
    gemm, transposed, init = (
        ("T.gemm_v0", "transpose_B", "init") if dialect == "ascendc" else ("T.gemm", "b_transpose", "initC")
    )
    body = f"""
        q = T.alloc_shared(({m}, {d}), "{dtype}")
        k = T.alloc_shared(({n}, {d}), "{dtype}")
        v = T.alloc_shared(({n}, {d}), "{dtype}")
        p = T.alloc_shared(({m}, {n}), "{dtype}")
        s = T.alloc_fragment(({m}, {n}), "float32")
        o = T.alloc_fragment(({m}, {d}), "float32")
        scores = T.alloc_shared(({m}, {n}), "float32")
        weights = T.alloc_shared(({m}, {n}), "{dtype}")
        T.copy(Q[cid * {m}, 0], q)
        for t in {rng.choice(["T.serial({})", "T.Pipelined({}, num_stages=2)"]).format(trips)}:
            T.copy(Keys[t * {n}, 0], k)
            {gemm}(q, k, s, {transposed}=True, {init}=True)
            T.copy(s, scores)
            for i, j in T.Parallel({m}, {n}):
                weights[i, j] = T.if_then_else(cid * {m} + i >= t * {n} + j, scores[i, j], 0)
            T.copy(weights, p)
            T.copy(V[t * {n}, 0], v)
            {gemm}(p, v, o, {init}=t == 0)
        T.copy(o, O[cid * {m}, 0])"""
    answer = (q.float() @ k.float().T).tril() @ v.float()
    arguments = {"Q": q, "Keys": k, "V": v, "O": torch.zeros_like(answer)}
    Kernel(dialect, body, arguments, count, threads=rng.choice([1, 2])).check({"O": answer}, **options)


@seeds(15)
def test_buffers_that_fit_only_by_sharing(seed):
    """A chain of large tiles, of which at most three are live at once."""
    rng, dialect, options = start(seed)
    rows, columns, trips = rng.randint(50, 62), rng.choice([200, 250, 256]), rng.randint(1, 3)
    x = whole_numbers(rng, (trips * rows, columns), "float32")
    values, count = [x], rng.randint(4, 8)
    lines = [f't{n} = {alloc(dialect)}(({rows}, {columns}), "float32")' for n in range(count)]
    lines += [f"for k in T.serial({trips}):", f"    T.copy(X[k * {rows}, 0], t0)"]
    for n in range(1, count):
        other = max(n - rng.choice([1, 2]), 0)
        form = rng.choice(["{} + {}", "{0} * 2 - {1} * 3", "T.max({0} - 1, {1} + {0})"])
        lines += [f"    for i, j in T.Parallel({rows}, {columns}):"]
        lines += [f"        t{n}[i, j] = {form.format(f't{n - 1}[i, j]', f't{other}[i, j]')}"]
        values.append(eval(form.format("a", "b"), {"T": torch, "a": values[-1], "b": values[other]}))
    lines += [f"    T.copy(t{count - 1}, Y[k * {rows}, 0])"]
    Kernel(dialect, "\n".join(lines), {"X": x, "Y": torch.zeros_like(x)}).check({"Y": values[-1]}, **options)


@seeds(3)
def test_both_doors_give_the_same_bits(seed):
    rng, dialect, _ = start(seed)
    families = [
        lambda: fused_product(rng, DIALECTS[seed % 2 * 2]),
        lambda: reduction(rng, dialect),
        lambda: top_k(rng),
        lambda: plain_product(rng, dialect),
        lambda: tiled_elementwise(rng, dialect),
    ]
    families[seed % len(families)]()[0].check_both_doors()
