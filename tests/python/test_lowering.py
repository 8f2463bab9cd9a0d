"""Cases that the property tests reach only on rare seeds, and code that must stay on the vector unit."""

import pytest
import torch
from generated import Kernel


def counting(*shape, dtype=torch.float32):
    return torch.arange(torch.Size(shape).numel()).reshape(shape).to(dtype)


def test_scratch_for_unbounded_extents_is_sized_by_the_buffer():
    body = """
        a = T.alloc_ub((8, 64), "float32")
        T.copy(A, a)
        T.vadd(a[0:n, 0:n], a[0:n, 0:n], a[1:n + 1, 1:n + 1])
        T.copy(a, A)"""
    a, answer = counting(8, 64), counting(8, 64)
    answer[1:6, 1:6] = 2 * a[:5, :5]
    Kernel("expert", body, {"A": a, "n": 5}).check({"A": answer})


def test_an_extent_beyond_the_buffer_is_still_reported():
    body = """
        a = T.alloc_ub((64,), "float32")
        T.copy(A, a)
        T.vadd(a[0:n], 1, a[0:n])
        T.copy(a, A)"""
    assert "out-of-bounds" in Kernel("expert", body, {"A": counting(64), "n": 100}).fault({})


def test_a_binding_may_follow_a_store_in_a_parallel_loop():
    body = """
        for i in T.Parallel(64):
            A[i] = A[i] + 1
            twice = A[i] * 2
            A[i] = twice + twice"""
    Kernel("expert", body, {"A": counting(64)}).check({"A": (counting(64) + 1) * 4})


def test_a_long_chain_of_bindings_is_not_written_out():
    links = "".join(f"\n    x{n + 1} = x{n} * 3 - x{n} - x{n}" for n in range(40))
    body = f"for i in T.Parallel(64):\n    x0 = A[i]{links}\n    B[i] = x40"
    Kernel("expert", body, {"A": counting(64), "B": torch.zeros(64)}).check({"B": counting(64)})


@pytest.mark.parametrize("test", ["cid * 10 + i < 35", "A[cid * 10 + i] < 35"])
def test_blocks_that_share_a_cache_line_do_not_lose_guarded_stores(test):
    body = f"for i in T.Parallel(10):\n    if {test}:\n        B[cid * 10 + i] = 1"
    kernel = Kernel("ascendc", body, {"A": counting(40), "B": torch.zeros(40)}, blocks=4)
    kernel.check({"B": (counting(40) < 35).float()})


@pytest.mark.parametrize("strict", [False, True])
def test_a_parallel_loop_orders_its_own_statements_among_manual_flags(strict):
    body = """
        a = T.alloc_ub((64,), "float32")
        for i in T.Parallel(64):
            a[i] = 1
            a[i] = a[i] + 1
            for k in T.serial(2):
                A[i] = A[i] + a[i]"""
    Kernel("ascendc", body, {"A": counting(64)}, off={"sync"}).check({"A": counting(64) + 4}, strict=strict)


def test_halving_may_cut_a_whole_source_within_a_block():
    body = """
        a = T.alloc_ub((1, 40), "float16")
        b = T.alloc_ub((40,), "float32")
        T.copy(A, a)
        T.tile.cast(b, a[0, :], "CAST_NONE", 40)
        T.copy(b, B)"""
    arguments = {"A": counting(1, 40, dtype=torch.float16), "B": torch.zeros(40)}
    Kernel("ascendc", body, arguments, threads=2).check({"B": counting(40)})


def test_scratch_shrinks_to_spare_the_bytes_that_select_overwrites():
    body = """
        a = T.alloc_ub((43 * 1024,), "float32")
        T.copy(A, a)
        for i in T.Parallel(43 * 1024):
            a[i] = T.if_then_else(a[i] * 2 > 9, a[i], 0)
        T.copy(a, A)"""
    a = counting(43 * 1024)
    Kernel("expert", body, {"A": a}).check({"A": a * (a > 4)})


def test_int8_products_may_fill_only_the_first_rows():
    body = """
        a = T.alloc_L1((64, 32), "int8")
        b = T.alloc_L1((32, 32), "int8")
        c = T.alloc_L0C((64, 32), "int32")
        T.copy(A, a[0:5, 0:32])
        T.copy(B, b)
        T.gemm(a, b, c, size=[5, 32, 32], initC=True)
        T.copy(c[0:5, 0:32], C)"""
    a, b = counting(5, 32, dtype=torch.int8), counting(32, 32, dtype=torch.int8)
    answer = a.int() @ b.int()
    Kernel("expert", body, {"A": a, "B": b, "C": torch.zeros_like(answer)}).check({"C": answer})


@pytest.mark.parametrize(
    ("source", "result", "statement"),
    [
        ("int8", "int8", "b[i] = a[i] * a[i] + a[i]"),
        ("uint8", "uint8", "b[i] = a[i] ^ T.max(a[i], b[i])"),
        ("int32", "int8", "b[i] = a[i]"),
        ("int64", "int32", "b[i] = a[i]"),
        ("int64", "float32", "b[i] = c[a[i]]"),
        ("float32", "float32", "b[i] = a[i // 3] + a[i % 5]"),
        ("float16", "float16", "b[i + 3] = a[i]"),
        ("float32", "bool", "b[i] = a[i] > 0"),
        ("float32", "float32", "b[i] = T.if_then_else(i < 50, X[i], 0)"),
    ],
)
def test_no_scalar_loop_is_needed(source, result, statement):
    body = f"""
        a = T.alloc_ub((128,), "{source}")
        b = T.alloc_ub((128,), "{result}")
        c = T.alloc_ub((128,), "{result}")
        for i in T.Parallel(101):
            {statement}"""
    assert "SetValue" not in Kernel("expert", body, {"X": torch.zeros(50)}).compile().get_kernel_source()
