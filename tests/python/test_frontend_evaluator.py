"""What the Python in a kernel means, seen in the tile IR that it gives."""

import itertools
import re

import pytest
import tilelang
import tilelang.language as T
import torch
from frontend_tools import kernel_with, statements


def ir(source, **options):
    return " ".join(statements(kernel_with(source), **options))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = 3\ny = n * x\nrow[y] = x", "let y = n * 3 row[y] = 3.0"),
        ("x = row[0]\nrow[0] = 1\nrow[1] = x", "let x = row[0] row[0] = 1.0 row[1] = x"),
        (
            "x = n + 1\nfor i in range(4):\n    x += i\n    row[x] = 0\nrow[x] = 1",
            "let x = n + 1 for i in 0..4 { let x.1 = x + i row[x.1] = 0.0 } row[x] = 1.0",
        ),
        ("x = 1\nif True:\n    x = 2\n    y = 3\nelse:\n    missing()\nrow[x] = y", "row[1] = 3.0"),
        (
            "if n < 0 or not cid:\n    row[0] = 1\nelif 0 < n <= 4:\n    row[0] = 2",
            "if n < 0 || !bool(cid) { row[0] = 1.0 } else if n > 0 && n <= 4 { row[0] = 2.0 }",
        ),
        ("row[0] = 1.5 if n in (1, 2) else max(row[1], 0)", "row[0] = select(n == 1 || n == 2, 1.5, max(row[1], 0.0))"),
        ("T.barrier_all() if n > 0 else T.pipe_barrier('v')", "if n > 0 { barrier all } else { barrier v }"),
        ("row[n] *= 2", "row[n] = row[n] * 2.0"),
        (
            "x = T.alloc_var('int32', 5)\nold = x\nwhile x > 0:\n    x -= 2\nrow[old] = 0",
            "var x = 5 let old = x while x > 0 { x = x - 2 } row[old] = 0.0",
        ),
        (
            "x = T.alloc_var('int32', 1)\ny = T.alloc_var('int32')\nx, y = y, x",
            "var x = 1 var y = 0 let x.1 = y let y.1 = x x = x.1 y = y.1",
        ),
        ("for i in range(9, 0, -3): row[i] = 0", "for i_trip in 0..3 { let i = 9 + i_trip * -3 row[i] = 0.0 }"),
        ("for i, j in T.grid(2, n): a[i, j] = 0", "for i in 0..2 { for j in 0..n { a[i, j] = 0.0 } }"),
        ("for i in T.Parallel(64): row[i] = V[i]", "parallel i in 0..64 { row[i] = V[i] }"),
        ("for i in T.unroll(2): [a, b][i][0, 0] = i", "a[0, 0] = 0.0 b[0, 0] = 1.0"),
        (
            "with T.If(n > 0):\n    with T.Then(): row[0] = 1\n    with T.Else(): row[0] = 2",
            "if n > 0 { row[0] = 1.0 } else { row[0] = 2.0 }",
        ),
        (
            "for i in range(n):\n    if row[i] > 0: T.loop_break()\n    row[i] = 1",
            "var running = true for i in 0..n { if running { if row[i] > 0.0 { running = false } "
            "if running { row[i] = 1.0 } } }",
        ),
        (
            "for i in range(n): V[i] = 1",
            "for i in 0..n { if i >= 0 && i < 512 { V[i] = 1.0 } }",
        ),
        (
            "if n > 0: T.reinterpretcast(ints, a, 'int32_t'); ints[0, 0] = 1\nints[0, 0] = 2",
            "if n > 0 { a.1[0, 0] = 1 } ints[0, 0] = 2",
        ),
    ],
)
def test_statements(source, expected):
    assert ir(source) == expected


@pytest.mark.parametrize(
    ("source", "extent"),
    [
        ("lo = n * 64\nhi = lo + 64", "64"),
        ("lo = vid * 64 // 2\nhi = (vid + 1) * 64 // 2", "32"),
        ("lo = cid * n\nhi = (cid + 1) * n", "n"),
        ("lo = cid * 64\nhi = T.min(lo + 64, n)", "min(64, n - cid * 64)"),
        # A binding that read memory is not read again.
        ("lo = ints[0, 0]\nints[0, 0] = 1\nhi = ints[0, 0]", "hi - lo"),
    ],
)
def test_the_length_of_a_slice(source, extent):
    copy = statements(kernel_with(source + "\nT.copy(V[lo:hi], row)"))[-1]
    assert f":+{extent}]" in copy or f":+({extent})]" in copy


def test_names_are_those_at_decoration_and_annotations_may_be_strings():
    def make(rows):
        kernels = []
        for value in (1, 2):

            @T.prim_func
            def main(A: "T.Tensor((rows,), 'int32')"):
                with T.Kernel(1, is_npu=True):
                    A[0] = value  # noqa: B023

            kernels.append(main)
        return kernels

    first, second = make(7)
    assert (statements(first), statements(second)) == (["A[0] = 1"], ["A[0] = 2"])
    assert list(first.build().params[0].shape) == [7]


def test_a_symbol_serves_several_kernels_and_sizes_the_grid():
    length = T.symbolic("length")
    doubled = length * 2

    def make():
        @T.prim_func
        def main(A: T.Tensor((length,), "float"), B: T.Tensor((doubled,), "float"), W: T.Tensor[(8,), T.float16]):
            tiles = T.ceildiv(length, 64)
            with T.Kernel(tiles, is_npu=True):
                B[tiles] = A[0]

        return main.build(out_idx=[-2], workspace_idx=[2])

    for kernel in (make(), make()):
        assert [param.role for param in kernel.params] == ["input", "output", "workspace"]
        assert "blocks (%length + 63) / 64" in kernel.text()


def test_constants_are_python_numbers_outside_kernels():
    tiles = T.ceildiv(130, 64)
    assert list(range(tiles)) == [0, 1, 2]
    assert (tiles * 2).value == 6
    assert (T.min(3, 2.5), T.floordiv(-7, 2), T.truncdiv(-7, 2), T.sqrt(4.0)) == (2.5, -4, -3, 2.0)
    assert float(-T.infinity("float16")) == float("-inf")
    assert (int(T.min_value("int8")), int(T.max_value("uint16")), float(T.max_value("half"))) == (-128, 65535, 65504)


def test_one_source_is_bound_anew_for_each_target():
    kernel = kernel_with('with T.Scope("Vector"): T.pipe_barrier("ALL")')
    assert "vector" in statements(kernel, target="npuir")[0]
    assert "cube" in statements(kernel, target="pto")[0]


def test_macros_and_helpers_give_their_own_lines():
    scale = 2

    @T.macro
    def scaled(x, at=0):
        value = x[at] * scale
        return value

    def operation(name, x):
        return {"clear": T.tile.clear(x), "exp": T.tile.exp(x, x)}[name]

    @T.prim_func
    def main():
        with T.Kernel(1, is_npu=True):
            scale = 100  # noqa: F841
            x = T.alloc_ub(8, "float")
            x[1] = scaled(x)
            operation("exp", x)

    assert statements(main) == ["let value = x[0] * 2.0", "x[1] = value", "map as_written (i0 < 8) x[i0] = exp(x[i0])"]
    lines = [int(line) for line in re.findall(r"loc\((\d+)", main.build().text(True).partition("\n\n")[2])]
    helper = operation.__code__.co_firstlineno
    assert lines == [helper - 3, helper + 8, helper + 1]


def test_threads_choose_the_vector_cores():
    def text(threads):
        @T.prim_func
        def main(A: T.Tensor(8, "int32")):
            with T.Kernel(8, threads=threads, is_npu=True) as cid:
                A[cid] = 0

        return main.build().text()

    assert "vector_cores 1" in text(1)
    assert "halve_tiles" in text(2)


@pytest.mark.parametrize("direction", [0, 1])
def test_a_swizzle_visits_every_tile_once(direction):
    order = [int(T.use_swizzle(tile, 70, 50, 1, 10, 10, off=3, dir=direction)) for tile in range(36)]
    assert sorted(order) == list(range(36))
    assert order[:4] == ([0, 1, 2, 5] if direction else [0, 5, 10, 1])


@pytest.mark.parametrize("domain", [(3, 16), (3, 11), (2, 3, 5)])
def test_a_persistent_loop_visits_every_tile_once(domain):
    names = ", ".join("xyz"[: len(domain)])
    lines = statements(kernel_with(f"for {names} in T.Persistent({domain}, 5, cid): pass"))
    waves = int(re.fullmatch(r"for wave in 0\.\.(\d+) \{", lines[0])[1])
    # These lines are Python but for their spelling, and no operand is negative.
    program = "\n".join(
        [lines[1], lines[2][:-2] + ":", *("  " + line for line in lines[3:-2]), f"  seen.append(({names}))"]
    )
    seen = []
    for wave, cid in itertools.product(range(waves), range(5)):
        exec(program.replace("let ", "").replace("/", "//"), {"wave": wave, "cid": cid, "seen": seen})
    assert sorted(seen) == list(itertools.product(*map(range, domain)))


@pytest.mark.parametrize(
    ("start", "stop", "step"), [(0, 10, 3), (9, -1, -2), (5, 5, 1), (3, 0, 2), (0, 3, -4), (0, 99, 7)]
)
def test_run_time_steps_and_leaving_a_loop_agree_with_python(start, stop, step):
    @T.prim_func
    def main(Out: T.Tensor(8, "int32"), start: T.int32, stop: T.int32, step: T.int32):
        with T.Kernel(1, threads=1, is_npu=True), T.Scope("V"):
            total = T.alloc_var("int32")
            for i in range(start, stop, step):
                if i > 20:
                    T.loop_break()
                total = total * 2 + i
            Out[0] = total

    out = torch.zeros(8, dtype=torch.int32).npu()
    tilelang.compile(main)(out, start, stop, step)
    expected = 0
    for i in itertools.takewhile(lambda i: i <= 20, range(start, stop, step)):
        expected = expected * 2 + i
    assert out[0].item() == expected
