"""y = factor * x, with a program for each row. record.py makes its golden cases."""

import triton.language as tl

import triton


@triton.jit
def scale_kernel(x, y, factor, row_stride, n, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * row_stride + columns, mask=columns < n)
    tl.store(y + row * n + columns, values * factor, mask=columns < n)
