"""Layouts for `T.annotate_layout`. They are hints: the compiler chooses each buffer's layout from its uses."""


def make_zn_layout(buffer: object) -> str:
    return "zN"


def make_nz_layout(buffer: object) -> str:
    return "nZ"
