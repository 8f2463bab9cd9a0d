"""Ascend C operators in the registry style: a folder with `op_host` and `op_kernel`, as a function of tensors."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any


def load_op(folder: str | os.PathLike[str]) -> Callable[..., Any]:
    """The Ascend C operator whose `op_host` and `op_kernel` are in `folder`, as a function that runs it, checked.

    It takes the OpDef's inputs in order, on `cpu` or `npu`, and its attributes by keyword. It returns one output bare
    and several as a list. `out=`, in the same form, gives the outputs where the operator cannot infer them: a tensor to
    write, or one on the `meta` device for just a shape and dtype.

    Raises FileNotFoundError if `folder` is no operator. Loading and calling raise DiagnosticError.
    """
    from jumar._operator.operator import Operator, OperatorFunction  # `import jumar` does not import PyTorch

    return OperatorFunction(Operator(Path(folder)))
