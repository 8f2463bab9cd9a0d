"""What a name in host code may hold."""

import ast
import dataclasses
import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


class Kind(enum.IntEnum):
    """Where a name may hold several, the greatest stands for all."""

    PLAIN = 0
    UNKNOWN = 1  # a parameter or an attribute: perhaps a tensor
    COMPUTED = 2  # arithmetic on such, which is a fault once it proves to be a tensor
    TENSOR = 3
    BUILDER = 4
    KERNEL = 5
    NAME = 6  # of a module, or of something in one
    FUNCTION = 7
    SELF = 8


@dataclass(frozen=True)
class Value:
    kind: Kind
    name: str = ""
    node: Any = None  # a function's definition, or the arithmetic
    scope: Any = None  # a function's
    is_result: bool = False
    is_fresh: bool = False
    is_list: bool = False


PLAIN, UNKNOWN = Value(Kind.PLAIN), Value(Kind.UNKNOWN)
Scope = dict[str, Value]


def either(values: Iterable[Value]) -> Value:
    values = list(values)
    return dataclasses.replace(
        max(values, key=lambda v: v.kind, default=PLAIN), is_result=any(v.is_result for v in values)
    )


def element(value: Value) -> Value:
    return dataclasses.replace(value, is_list=False)


def declared(parameter: ast.arg, default: ast.expr | None) -> Value:
    annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
    if "Tensor" in annotation:
        return Value(Kind.TENSOR, is_list=annotation.lower().startswith(("list", "tuple", "sequence")))
    has_plain_default = isinstance(default, ast.Constant) and default.value is not None
    return PLAIN if has_plain_default or annotation in ("int", "float", "bool", "str") else UNKNOWN
