"""Scripts import `tir` for its types, which appear in annotations."""

from typing import Any


class PrimExpr:
    pass


class Var(PrimExpr):
    pass


class Buffer:
    pass


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Jumar does not contain TVM, so there is no `tir.{name}`: use `tilelang.language`")
