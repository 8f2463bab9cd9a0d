"""Triton's loads, stores and atomics: their values, and the copies that they become."""

import os
import random

import pytest
import torch
import triton.language as tl

import triton


def npu(*shape, dtype=torch.float32):
    return (torch.randn(shape) * 20).to(dtype).npu()


def copies(compiled):
    return compiled.asm["ttir"].count("  copy ")


@triton.jit
def copy_tile(x, y, rows, columns, x_row, x_column, y_row, y_column, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    j = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (i < rows) & (j < columns)
    tl.store(y + i * y_row + j * y_column, tl.load(x + i * x_row + j * x_column, inside) + 1, inside)


def copied(x, y):
    grid = triton.cdiv(x.shape[0], 16), triton.cdiv(x.shape[1], 64)
    return copy_tile[grid](x, y, *x.shape, *x.stride(), *y.stride(), 16, 64)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8, torch.int64])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[3:, 5:50], lambda x: x.t()], ids=["whole", "part", "t"])
def test_a_masked_tile_is_one_copy_each_way(session, dtype, view):
    x = view(npu(37, 101, dtype=dtype))
    y = torch.zeros(x.shape, dtype=dtype).npu()
    assert copies(copied(x, y)) == 2
    assert torch.equal(y, x + 1)
    assert session.slow_paths == {}


def test_a_row_that_is_expanded_is_read_once(session):
    x, y = npu(1, 100).expand(20, 100), npu(20, 100)
    copied(x, y)
    assert torch.equal(y, x + 1)
    assert session.slow_paths == {}


def test_a_strided_read_is_named_with_its_reason(session):
    x, y = npu(20, 300)[:, ::3], npu(20, 100)
    copied(x, y)
    assert torch.equal(y, x + 1)
    assert list(session.slow_paths.values()) == ["this load moves one element per burst: its elements lie 3 apart"]


def test_a_kernel_is_compiled_for_each_stride_but_not_for_each_size():
    wide, other = npu(90, 128), npu(90, 192)
    first, shorter, restrided = (copied(x, torch.empty_like(wide)) for x in (wide, wide[:50, :70], other[:, :128]))
    assert first is shorter and first is not restrided


@triton.jit
def take_rows(table, ids, out, count, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    rows, columns = tl.arange(0, BLOCK), tl.arange(0, WIDTH)
    picked = tl.load(ids + rows, rows < count, -1)
    values = tl.load(table + picked[:, None] * WIDTH + columns, picked[:, None] >= 0, 7.0)
    tl.store(out + rows[:, None] * WIDTH + columns, values, rows[:, None] < count)


def test_rows_picked_by_a_table_take_a_copy_each(session):
    table, ids, out = npu(50, 20), torch.tensor([4, 49, -1, 0, 4]).npu(), npu(5, 20)
    take_rows[1,](table, ids, out, 5, 20, 8)
    assert torch.equal(out, torch.where(ids[:, None] >= 0, table[ids], 7.0))
    [note] = session.slow_paths.values()
    assert note == "this load takes one copy per row: its addresses do not rise evenly along axis 0"


@triton.jit
def window(x, y, top, left, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    source = tl.make_block_ptr(x, (ROWS, COLUMNS), (COLUMNS, 1), (0, 0), (16, 32), (1, 0))
    values = tl.load(source.advance((top, left)), boundary_check=(0, 1), padding_option="nan")
    tl.store(tl.make_block_ptr(y, (16, 32), (32, 1), (0, 0), (16, 32), (1, 0)), values)


@pytest.mark.parametrize(("top", "left"), [(0, 0), (10, 30), (-3, -5), (30, 0), (2, -40)])
def test_a_block_pointer_is_checked_at_both_ends(top, left):
    x, y = npu(20, 45), npu(16, 32)
    window[1,](x, y, top, left, 20, 45)
    padded = torch.nn.functional.pad(x, (64, 64, 64, 64), value=torch.nan)
    torch.testing.assert_close(y, padded[64 + top : 80 + top, 64 + left : 96 + left], equal_nan=True)


@triton.jit
def holes(x, keep, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, tl.load(keep + at), -1))


def test_a_mask_with_holes_fetches_no_more_than_the_tensor(session):
    x, keep, y = npu(100), (torch.rand(128) < 0.5).npu(), npu(128)
    keep[100:] = False
    holes[2,](x, keep, y, 64)
    assert torch.equal(y, torch.where(keep, torch.cat([x, x[:28]]), -1))
    assert session.slow_paths == {}


@triton.jit
def alternate(x, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    mine = at % 2 == tl.program_id(0)
    tl.store(x + at, tl.load(x + at, mine) * 2, mine)


def test_elements_that_a_mask_leaves_to_another_program_are_no_race(session):
    x = npu(64)
    expected = x * 2
    alternate[2,](x, 64)
    assert torch.equal(x, expected) and session.diagnostics == []


@triton.jit
def count_bins(values, counts, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(counts + tl.load(values + at, at < n), 1, at < n)


@pytest.mark.parametrize(("dtype", "blocks"), [(torch.int32, 4), (torch.int64, 1)])
def test_atomic_addition_counts_every_element(session, dtype, blocks):
    values, counts = torch.randint(5, (100,)).npu(), torch.zeros(5, dtype=dtype).npu()
    count_bins[4,](values, counts, 100, 32)
    assert counts.tolist() == values.bincount().tolist()
    assert session.launches[-1].blocks == blocks


@triton.jit
def take_ticket(counter, tickets, largest):
    me = tl.program_id(0)
    tl.store(tickets + tl.atomic_add(counter, 1), me)
    tl.atomic_max(largest + tl.arange(0, 4), me * (tl.arange(0, 4) - 1))


def test_programs_take_turns_when_an_atomic_has_a_result(session):
    counter, tickets, largest = (torch.zeros(n, dtype=torch.int32).npu() for n in (1, 9, 4))
    take_ticket[9,](counter, tickets, largest)
    assert (counter.item(), sorted(tickets.tolist()), largest.tolist()) == (9, [*range(9)], [0, 0, 8, 16])
    assert "one after another" in "".join(session.slow_paths.values())


@triton.jit
def as_bytes(x, y):
    at = tl.arange(0, 24)
    tl.store(y + at, tl.load((x + 2).to(tl.pointer_type(tl.uint8)) + at))


def test_a_pointer_can_change_its_element_type():
    x, y = npu(8), npu(24, dtype=torch.uint8)
    as_bytes[1,](x, y)
    assert torch.equal(y, x[2:].view(torch.uint8))


@triton.jit
def rotate(a, b, c, BLOCK: tl.constexpr):
    me = tl.program_id(0)
    if me == 0:
        source = a + 8
    elif me == 1:
        source = b + me * 16
    else:
        source = c
    at, target = tl.arange(0, BLOCK), tl.where(me < 2, b + 64 + me * 16, a + 64)
    for _ in range(2):
        tl.store(at + target, tl.load(source + at))
        source += BLOCK
        target += BLOCK


def test_a_pointer_can_be_chosen_among_tensors_at_run_time():
    a, b, c = npu(96), npu(96), npu(16)
    rotate[3,](a, b, c, 8)
    assert torch.equal(torch.cat([b[64:], a[64:80]]), torch.cat([a[8:24], b[16:32], c]))


# Addresses and masks from a seed. The same formulas run on PyTorch's integers, with the same names.

ADDRESSES = [
    "i * {stride} + j",
    "i + j * {stride}",
    "(p * R + i) * n + j + {small}",
    "i * {stride} + j * {small}",
    "(p * R + i) % n * {stride} + j",
    "i * {stride} + (p * C + j) % n",
    "i * {stride} + (p * C + j) // {small} * 9 + (p * C + j) % {small}",
    "(i // {small}) * 300 + (i % {small}) * {stride} + j",
    "i * {stride} + C - j",
    "(R - i) * {stride} + j",
    "i * i * 7 + j",
    "j + 0 * i",
    "i * 2 + (j ^ 5) * {stride}",
]
MASKS = [
    "i < n - 20",
    "p * C + j < n",
    "j >= {small}",
    "j * {small} <= n - p",
    "j <= i + p",
    "i * C + j < n * 3",
    "~(j > n - {small})",
    "(i + j) % 3 != 0",
    "(j < 2) | (j > 6)",
    "i == {small}",
    "n - j > 19",
    "p != 1",
]
ACCESS = """
import triton
import triton.language as tl

@triton.jit
def access(x, loaded, y, n, R: tl.constexpr, C: tl.constexpr):
    p, i, j = tl.program_id(0), tl.arange(0, R)[:, None], tl.arange(0, C)[None, :]
    at = {address}
    mask = {mask}
    tl.store(loaded + p * R * C + i * C + j, tl.load(x + at, mask, 3))
    tl.store(y + p * 20000 + at, at + 1, mask)
"""
FIRST, LAST = map(int, os.environ.get("JUMAR_SEEDS", "0:40").split(":"))


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_any_address_and_mask(seed, triton_module):
    rng = random.Random(seed)
    numbers = {"stride": rng.choice([3, 40, 64, 70]), "small": rng.choice([2, 3, 4, 8])}
    address = ADDRESSES[seed % len(ADDRESSES)].format(**numbers)
    mask = " & ".join(f"({it})" for it in rng.sample(MASKS, rng.randint(1, 3))).format(**numbers)
    rows, columns, n = rng.choice([1, 4, 6, 16]), rng.choice([1, 5, 16, 24, 32]), rng.choice([22, 32, 45])
    dtype = rng.choice([torch.float32, torch.float16, torch.int8, torch.int64])
    x, loaded, y = npu(20000, dtype=dtype), npu(3, rows, columns, dtype=dtype), torch.zeros(3, 20000).int().npu()

    triton_module(ACCESS.format(address=address, mask=mask)).access[3,](x, loaded, y, n, rows, columns)

    p, i, j = torch.meshgrid(*map(torch.arange, (3, rows, columns)), indexing="ij")
    at, kept = (eval(it, {"p": p, "i": i, "j": j, "n": n, "R": rows, "C": columns}) for it in (address, mask))
    assert torch.equal(loaded.cpu(), torch.where(kept, x.cpu()[at], 3)), (address, mask)
    stored = torch.zeros(3, 20000).int().index_put((p[kept], at[kept]), at[kept].int() + 1)
    assert torch.equal(y.cpu(), stored), (address, mask)
