"""Estimated times of planned kernels against the chip's rooflines: `jumar run benchmarks/planned.py`."""

import importlib.util
import tempfile
from pathlib import Path

import torch
from jumar import _core
from jumar._design.plan import plan_function
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using
from torch.nn import functional as F

ROWS, WIDTH, SIDE = 16384, 4096, 4096


def layer_norm(x, weight, bias):
    return F.layer_norm(x, weight.shape, weight, bias)


# A function, and the shapes of its arguments. Each result has the shape of the first.
BOUND_BY_MEMORY = {
    "add": (lambda x, y: x + y, [(ROWS, WIDTH)] * 2),
    "SwiGLU": (lambda x, y: F.silu(x) * y, [(ROWS, WIDTH)] * 2),
    "GELU": (lambda x: F.gelu(x), [(ROWS, WIDTH)]),
    "tanh": (lambda x: x.tanh(), [(ROWS, WIDTH)]),
    "softmax": (lambda x: x.softmax(-1), [(ROWS, WIDTH)]),
    "softmax, rows of 65,536": (lambda x: x.softmax(-1), [(ROWS // 16, WIDTH * 16)]),
    "layer norm": (layer_norm, [(ROWS, WIDTH), (WIDTH,), (WIDTH,)]),
    "layer norm, rows of 8,192": (layer_norm, [(ROWS // 2, WIDTH * 2), (WIDTH * 2,), (WIDTH * 2,)]),
    "RMS norm": (lambda x, weight: F.rms_norm(x, weight.shape, weight), [(ROWS, WIDTH), (WIDTH,)]),
    "group norm": (lambda x, w, b: F.group_norm(x, 32, w, b), [(64, 256, 64, 64), (256,), (256,)]),
}
BOUND_BY_CUBE = {
    "matmul": (lambda a, b: a @ b, [(SIDE, SIDE)] * 2),
    "linear and ReLU": (lambda x, w, b: F.linear(x, w, b).relu(), [(SIDE, SIDE), (SIDE, SIDE), (SIDE,)]),
}


def estimated_us(function, tensors):
    with tempfile.TemporaryDirectory() as folder, using(Session(Options(timing_only=True))) as session:
        path = Path(folder, "planned.py")
        path.write_text(plan_function(function, [tensors], name="planned"))
        spec = importlib.util.spec_from_file_location("planned", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        module.planned(*tensors)
    return session.launches[0].estimated_us


def roofline_us(name, tensors):
    chip = _core.find_chip(Options.soc)
    constants = {constant.name: constant.value for constant in _core.timing_constants(chip)}
    if name in BOUND_BY_MEMORY:
        return sum(tensor.nbytes for tensor in (*tensors, tensors[0])) / constants["hbm_bandwidth"] / 1e3
    is_wide = tensors[0].dtype is torch.float32
    fractals = SIDE**3 / 16**3 * (2 * constants["mmad_float32"] if is_wide else 1)
    return fractals / chip.cube_cores / chip.clock_mhz


def main():
    print("| Kernel | float16 | Of the roofline | float32 | Of the roofline |\n|---|--:|--:|--:|--:|")
    for name, (function, shapes) in (BOUND_BY_MEMORY | BOUND_BY_CUBE).items():
        cells = [name]
        for dtype in (torch.float16, torch.float32):
            tensors = [torch.empty(shape, dtype=dtype) for shape in shapes]
            estimate = estimated_us(function, tensors)
            cells += [f"{estimate:.0f} us", f"{estimate / roofline_us(name, tensors):.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
