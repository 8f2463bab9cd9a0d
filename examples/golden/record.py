"""Records golden cases for kernels/demo/scale.py from a reference in PyTorch. It needs neither a GPU nor Triton."""

from pathlib import Path

import jumar
import torch


def scale(x, y, factor, row_stride, n, BLOCK):  # the kernel's parameters; it fills the outputs in place
    y.copy_(x * factor)


recorded = jumar.record_golden(scale, Path(__file__).parent / "kernels/scale.pt")
recorded[(2,)](torch.randn(2, 64), torch.zeros(2, 64), 3.0, 64, 64, BLOCK=64)  # each call adds a case
recorded[(3,)](torch.randn(3, 80)[:, 8:58], torch.zeros(3, 50), 0.5, 80, 50, BLOCK=64)  # a tail, and rows apart
