"""Ascend C operators in the registry style: a folder with `op_host` and `op_kernel`, as a function of tensors."""

from jumar._operator.operator import Operator

__all__ = ["Operator"]
