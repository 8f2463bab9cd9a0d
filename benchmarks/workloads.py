"""Whole kernels, each with its tensors and the PyTorch call that does the same. `scale` multiplies the rows."""

from collections.abc import Callable
from dataclasses import dataclass

import kernels
import torch
from measure import Launcher


@dataclass(frozen=True)
class Workload:
    name: str
    factory: Callable
    sizes: tuple
    tensors: tuple  # the last is the output
    baseline: str
    prepare_baseline: Callable  # inputs -> a call that gives the result

    def launcher(self, **settings):
        return Launcher(self.factory, self.sizes, self.tensors, **settings)

    def reference(self):
        return self.prepare_baseline(*(tensor.float() for tensor in self.tensors[:-1]))

    def check(self, expected):
        torch.testing.assert_close(
            self.tensors[-1].float(), expected, rtol=1e-2, atol=1e-2 * expected.abs().mean().item()
        )


def _into_output(function, *args):
    def prepare(*inputs):
        output = torch.zeros_like(inputs[0])
        return lambda: function(*inputs, *args, out=output)

    return prepare


def gemm(scale=1, size=2048):
    a, c = torch.randn(2, scale * size, size, dtype=torch.float16)
    tensors = a, torch.randn(size, size, dtype=torch.float16), c
    name, baseline = f"GEMM, {scale * size} x {size} x {size}, float16", "`torch.matmul`, float32"
    return Workload(name, kernels.gemm, (scale * size, size), tensors, baseline, _into_output(torch.matmul))


def attention(scale=1, length=1024):
    def prepare(q, k, v):
        # PyTorch's fused kernel takes only four dimensions.
        return lambda: torch.nn.functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]

    heads = 8 * scale
    tensors = tuple(torch.randn(4, heads, length, 128, dtype=torch.float16))
    name, baseline = f"flash attention, {heads} x {length} x 128", "PyTorch's attention, float32"
    return Workload(name, kernels.flash_attention, (heads, length), tensors, baseline, prepare)


def softmax(scale=1, size=4096):
    tensors = tuple(torch.randn(2, scale * size, size))
    name, sizes = f"softmax, {scale * size} x {size}", (scale * size, size)
    return Workload(name, kernels.softmax, sizes, tensors, "`torch.softmax`", _into_output(torch.softmax, -1))


def softmax_in_place(scale=1, size=4096):
    """The most that a launch keeps: on several threads, it must be able to put its input back."""
    x = torch.randn(scale * size, size)
    name, sizes = f"softmax in place, {scale * size} x {size}", (scale * size, size)
    return Workload(name, kernels.softmax, sizes, (x, x), "`torch.softmax`", _into_output(torch.softmax, -1))


def add(scale=1, size=4096):
    tensors = tuple(torch.randn(3, scale * size, size))
    name, sizes = f"add, {scale * size} x {size}", (scale * size // 64, 8, 4, size)
    return Workload(name, kernels.add, sizes, tensors, "`torch.add`", _into_output(torch.add))
