"""Five kernels, each written twice with the same tiles and arithmetic: as a plain program that the compiler schedules,
and with every version and flag placed in the script."""

from . import attention, matmul, rows

PAIRS = [matmul.PLAIN, matmul.WITH_GELU, rows.SOFTMAX, rows.RMS_NORM, attention.ATTENTION]
