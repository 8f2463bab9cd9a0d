"""A Triton kernel, written as for any card: one program for each vector core, and a loop over rows inside it.

The pointers and the mask become one strided copy each way, and the loop gets double buffering. Run it with ROWS=64 to
see what a block that does not fit in UB is told.
"""

import os

import torch
import triton.language as tl
from triton.runtime import driver

import triton

ROWS = int(os.environ.get("ROWS", 8))


@triton.jit
def softmax(x, y, rows, columns, stride, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    j = tl.arange(0, COLUMNS)[None, :]
    for first in range(tl.program_id(0) * ROWS, rows, tl.num_programs(0) * ROWS):
        i = first + tl.arange(0, ROWS)[:, None]
        inside = (i < rows) & (j < columns)
        scores = tl.load(x + i * stride + j, mask=inside, other=-float("inf"))
        powers = tl.exp(scores - tl.max(scores, axis=1, keep_dims=True))
        tl.store(y + i * stride + j, powers / tl.sum(powers, axis=1, keep_dims=True), mask=inside)


x = torch.randn(1500, 1000, device="npu")
y = torch.empty_like(x)
cores = driver.active.utils.get_device_properties(0)["num_vectorcore"]
softmax[cores,](x, y, *x.shape, x.stride(0), ROWS, triton.next_power_of_2(x.shape[1]))
torch.testing.assert_close(y, x.softmax(1))
print("softmax matches PyTorch")
