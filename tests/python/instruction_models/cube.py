"""The loads into L0, the product, and the store of its result."""

import numpy as np

from .case import model
from .elements import is_float, narrow, relu, storage
from .transfers import bursts


def unpack_nibbles(packed):
    return np.stack([packed << 4 >> 4, packed >> 4], -1).reshape(*packed.shape[:-1], -1)


@model("load2d", "load2d_transposed")
def load(case):
    size, squares = case.size, case.name == "load2d_transposed"
    turns = squares or (size == 2 and case.field("transpose", case.between(0, 1)))
    nibbles = squares and case.dtype == "int8" and case.field("nibbles", case.between(0, 1))
    fractals = 4 if nibbles else 2 if squares and size != 2 else 1
    repeats, start, stride = (case.field(name, case.between(0, 3)) for name in ("repeat", "start_index", "src_stride"))
    gap, inner = case.between(0, 2), 0
    if squares:
        gap, inner = case.pick((case.between(fractals - 1, 4), 0), (0, max(repeats - 1, 0)))
        case.field("dst_fractal_gap", inner)
    case.field("dst_gap", gap)
    paths = [("L0A", "L1"), ("L0B", "L1"), *([] if turns else [("L0A", "GM"), ("L0B", "GM"), ("L1", "GM")])]
    _, source = (case.operand(memory=memory) for memory in case.pick(*paths))
    within = np.arange(0, 512, size).reshape(16, -1)
    for r in range(repeats):
        parts = [case.read(source, ((start + r * stride) * fractals + i) * 512 + within) for i in range(fractals)]
        if nibbles:
            turned = unpack_nibbles(np.concatenate(parts)).T
            parts = np.split(turned[:, ::2] & 15 | turned[:, 1::2] << 4, 4)
        elif turns:
            axis = 1 if size == 4 else 0
            parts = np.split(np.concatenate(parts, axis).T, fractals, axis)
        for i, part in enumerate(parts):
            case.write((r * (gap + 1) + i * (inner + 1)) * 512 + within, part)


def zz_offsets(rows, columns, chunk, chunks):
    """In elements, as are those of the next function."""
    row, column = np.indices((rows, columns))
    return (row // 16 * chunks + column // chunk) * 16 * chunk + row % 16 * chunk + column % chunk


def zn_offsets(rows, columns, chunk):
    row, column = np.indices((rows, columns))
    return (row // chunk * -(-columns // 16) + column // 16) * 16 * chunk + column % 16 * chunk + row % chunk


@model("load3d")
def load_patches(case):
    size, chunk = case.size, 32 // case.size
    planes, height, width = case.between(1, 2), case.between(3, 6), case.between(3, 9)
    pads, (strides, taps, dilations) = case.rng.integers(0, 3, 4), case.rng.integers(1, 3, (3, 2))
    packed = {"pads": pads, "filter": np.concatenate([strides, taps, dilations])}
    case.fields.update({name: int.from_bytes(bytes(list(values)), "little") for name, values in packed.items()})
    case.fields.update(height=height, width=width, channels=planes * chunk)
    image = np.arange(planes * height * width * chunk).reshape(planes, height, width, chunk) * size
    image = np.pad(image, ((0, 0), pads[2:], pads[:2], (0, 0)), constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(image, ((taps - 1) * dilations + 1)[::-1], (1, 2))
    windows = windows[:, :: strides[1], :: strides[0], :, :: dilations[1], :: dilations[0]]
    matrix = windows.transpose(1, 2, 0, 4, 5, 3).reshape(windows.shape[1] * windows.shape[2], -1)
    top, left = case.between(0, len(matrix) - 1), case.between(0, matrix.shape[1] // chunk - 1) * chunk
    part = matrix[top : top + case.between(0, 33), left : left + case.between(1, 3) * chunk]
    rows, columns = part.shape
    case.fields.update(first_row=top, first_column=left, rows=rows, columns=columns)
    target = case.pick("L0A", "L0B") if size > 1 else "L0A"
    case.operand(memory=target)
    address = case.operands[case.operand(memory="L1")][2]
    offsets = part[part >= 0]
    if boundary := case.field("boundary", case.pick(0, address + 256)):
        offsets = (address + offsets) % boundary - address
    raw = np.full(part.shape, case.scalar("pad_value")[0])
    raw[part >= 0] = case.read(1, offsets)
    if target == "L0B":
        at = zn_offsets(rows, columns, chunk)
    elif size > 1 and case.field("transpose", case.between(0, 1)):
        at = zz_offsets(columns, rows, chunk, -(-rows // 16) * 16 // chunk).T
    else:
        at = zz_offsets(rows, columns, chunk, columns // chunk)
    case.write(at * size, raw)


@model("load_table")
def load_table(case):
    memory, unit = ("FB", 128) if case.dtype == "uint64" else ("BT", 64)
    target = "float32" if case.dtype == "float16" else case.dtype
    size = storage(target).itemsize
    count, length, src_gap, dst_gap = (
        case.field(name, case.between(0, 3)) for name in ("bursts", "length", "src_gap", "dst_gap")
    )
    case.operand(target, memory)
    raw = case.read(case.operand(memory="L1"), bursts(count, length * unit, length * unit + src_gap * 32, case.size))
    written = length * unit * size // case.size
    case.write(
        bursts(count, written, written + dst_gap * unit, size),
        raw if target == case.dtype else narrow(raw.astype(float), target),
    )


def accumulator_offsets(rows, columns, padded_rows):
    row, column = np.indices((rows, columns))
    return (column // 16 * padded_rows * 16 + row * 16 + column % 16) * 4


@model("mmad", "mmad_bias")
def matrix_multiply(case):
    floats = is_float(case.dtype)
    nibbles = 0 if floats else case.field("nibbles", case.between(0, 1))
    chunk = 32 // case.size << nibbles
    ragged = (case.between(0, 48), case.between(0, 48), case.between(0, 70))
    m, n, k = case.pick((1, 40, 70), (32, 48, 64), (7, 9, 290), ragged, ragged, ragged)
    case.fields.update(m=m, n=n, k=k, unit_flag=case.pick(0, 2, 3))
    pairs = case.field("align_k", case.between(0, 1)) and case.size == 4
    chunks = -(-k // 16) * 2 if pairs else -(-k // chunk)
    target = "float32" if floats else "int32"
    # Small multiples of 1/4 make every sum exact, so the order of summation plays no part. HF32 drops what is added.
    numbers = case.rng.integers(-127, 128, (3, 5000)) / (4 if floats else 1)
    hf32 = case.dtype == "float32" and case.choice("hf32") != "off"
    stored = numbers * (1 + case.rng.uniform(-1, 1, numbers.shape) * 2.0**-14 * hf32)
    case.operand(target, "L0C", values=narrow(numbers[0], target) if floats else None)
    case.operand(memory="L0A", values=narrow(stored[1], case.dtype))
    case.operand(memory="L0B", values=narrow(stored[2], case.dtype))
    biased = case.name == "mmad_bias" and case.operand(target, "BT", values=narrow(numbers[0, :99], target))
    init = biased or case.field("init", case.between(0, 1))
    if m * n * k == 0:
        return

    def elements(operand, at):
        values = case.values(operand, at * case.size >> nibbles)
        if nibbles:
            values = np.where(at % 2, values, values << 4) >> 4
        return np.round(values * 4.0) / 4

    zz = np.arange(k)[None] if m == 1 else zz_offsets(m, k, chunk, chunks)
    product = elements(1, zz) @ elements(2, zn_offsets(k, n, chunk)) + 0.0
    at = accumulator_offsets(m, n, -(-m // 16) * 16)
    total = product + case.values(3, np.arange(n) * 4) if biased else product if init else product + case.values(0, at)
    case.write(at, narrow(total if floats else np.clip(total, -(2**31), 2**31 - 1), target))


def quantize(values, words, target):
    def bits(first, count):
        return words >> first & (1 << count) - 1

    if values.dtype == np.int32:
        values = np.where(bits(36, 1), np.clip(values >> bits(32, 4) + 1, -32768, 32767), values)
    scaled = values.astype(np.float32) * (bits(13, 19) << 13).astype(np.uint32).view(np.float32)
    if target == "float16":
        return narrow(scaled, target)
    whole = np.nan_to_num(np.rint(np.clip(scaled, -256, 255))) + bits(37, 8) - 256 * bits(45, 1)
    return np.clip(whole, -128 * bits(46, 1), 255 - 128 * bits(46, 1)).astype(int).astype(target)


@model("fixpipe", "fixpipe_scaled")
def fixpipe(case):
    scaled = ["int8", "uint8", *([] if is_float(case.dtype) else ["float16"])]
    plain = ["float32", "float16", "bfloat16"] if is_float(case.dtype) else ["int32"]
    target = case.pick(*scaled, *(plain * 2 if case.name == "fixpipe" else []))
    size = storage(target).itemsize
    layout = case.choice("layout", ["rows", "fractals", *(["split_fractals"] if target == "float32" else [])])
    rows, columns = case.pick((case.between(0, 33), case.between(0, 50)), (3, 300))
    source_stride, matrices = rows + case.between(0, 3), 1
    case.fields.update(rows=rows, columns=columns, src_stride=source_stride, unit_flag=case.pick(0, 2, 3))
    row, column = np.indices((rows, columns))
    if layout == "rows":
        stride = case.field("dst_stride", max(columns, 1) + case.between(0, 5))
        at, matrices = (row * stride + column) * size, case.field("matrices", case.pick(0, 1, 1, 1, 2))
    else:
        width = 8 if layout == "split_fractals" else 32 if size == 1 else 16
        stride = case.field("dst_stride", max(rows, 1) * width * size // 32 + case.between(0, 2))
        alone = (size == 1) & (columns - column // width * width <= 16)
        at = column // width * stride * 32 + (row * np.where(alone, 16, width) + column % width) * size
    matrix = np.arange(matrices)[:, None, None]
    at = at + matrix * case.field("dst_matrix_stride", rows * stride + 3) * size
    case.operand(target, case.pick("GM", "GM", "L1"))
    source = accumulator_offsets(rows, columns, source_stride) + matrix * case.field("src_matrix_stride", 2) * 1024
    values = case.values(case.operand(memory="L0C"), source)
    if case.field("relu", case.between(0, 1)):
        values = relu(values)
    if target not in scaled:
        case.store(at, narrow(values, target))
        return
    words = case.rng.integers(0, 1 << 15, 300) << 32 | case.rng.normal(0, 3, 300).astype(np.float32).view(np.uint32)
    if case.name == "fixpipe":
        words = np.full(columns, case.field("scale", int(words[0])))
    else:
        scales = case.operand("uint64", "FB", values=words)
        words = case.read(scales, np.arange(columns) * 8, "int64") if at.size else words[:columns]
    case.store(at, quantize(values, words, target))
