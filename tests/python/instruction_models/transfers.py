"""Copies to and from GM, and fills of L1 and L0."""

import numpy as np

from .case import model


def bursts(count, length, stride, size):
    return np.arange(count)[:, None] * stride + np.arange(0, length, size)


@model("dma")
def data_copy(case):
    source, target = case.pick(("GM", "UB"), ("UB", "GM"), ("UB", "UB"), ("GM", "L1"), ("L1", "GM"))
    count, length, gaps = 1, case.between(0, 9) * 32, (0, 0)
    if case.pick(True, False):
        case.field("elements", length // case.size)
    else:
        count, gaps = case.field("bursts", case.between(0, 9)), (case.between(0, 2), case.between(0, 2))
        case.fields.update(length=length // 32, src_gap=gaps[0], dst_gap=gaps[1])
    case.operand(memory=target)
    raw = case.read(case.operand(memory=source), bursts(count, length, length + 32 * gaps[0], case.size))
    case.store(bursts(count, length, length + 32 * gaps[1], case.size), raw)


@model("dma_in", "dma_out")
def data_copy_pad(case):
    size, count = case.size, case.field("bursts", case.between(0, 9))
    length, src_gap = case.field("length", case.between(0, 40) * size), case.field("src_gap", case.between(0, 3))
    if case.name == "dma_out":
        case.operand(memory="GM")
        raw = case.read(case.operand(), bursts(count, length, (-(-length // 32) + src_gap) * 32, size))
        case.store(bursts(count, length, length + case.field("dst_gap", case.between(0, 3) * size), size), raw)
        return
    case.operand()
    raw = case.read(case.operand(memory="GM"), bursts(count, length, length + src_gap, size))
    left, right = (case.field(side, case.pick(0, case.between(0, 32 // size))) for side in ("left_pad", "right_pad"))
    value = case.scalar("pad_value", np.zeros(1, case.dtype) if size == 8 else None)
    if not case.field("is_pad", case.between(0, 1)):
        value = np.full(size, 0xFF, np.uint8).view(value.dtype)
    if length:
        total = -(-(length + (left + right) * size) // 32) * 32
        padded = np.empty((count, total // size), raw.dtype)
        padded[:] = value if left or right else raw[:, :1]
        padded[:, left : left + length // size] = raw
        case.write(bursts(count, total, total + 32 * case.field("dst_gap", case.between(0, 2)), size), padded)


@model("nd2nz")
def nd_to_nz(case):
    size, chunk = case.size, 32 // case.size
    shape = [case.field(name, case.between(0, most)) for name, most in (("matrices", 2), ("rows", 18), ("columns", 40))]
    row_stride = case.field("src_row_stride", max(shape[2], 1) + case.between(0, 3))
    matrix_stride = case.field("src_matrix_stride", case.between(0, 500))
    dst_row = case.field("dst_row_stride", case.between(1, 2))
    dst_chunk = case.field("dst_c0_stride", max(shape[1], 1) * dst_row + case.between(0, 2))
    chunks = -(-shape[2] // chunk)
    dst_matrix = case.field("dst_matrix_stride", dst_chunk * chunks * chunk)
    case.operand(memory="L1")
    i, row, column = np.indices(shape)
    raw = case.read(case.operand(memory="GM"), (i * matrix_stride + row * row_stride + column) * size)
    raw = np.pad(raw, ((0, 0), (0, 0), (0, chunks * chunk - shape[2])))
    i, row, column = np.indices(raw.shape)
    case.write((i * dst_matrix + column % chunk) * size + (column // chunk * dst_chunk + row * dst_row) * 32, raw)


@model("init_const")
def fill(case):
    memory = case.pick("L1", "L0A", "L0B")
    case.operand(memory=memory)
    unit = 32 if memory == "L1" else 512
    count, length, gap = (case.field(name, case.between(0, 3)) for name in ("repeat", "length", "gap"))
    case.write(bursts(count, length * unit, (length + gap) * unit, case.size), case.scalar("value"))
