"""Completes a piece of a design's code with what the rest of the design defines, or takes for granted."""

import ast
import re
from collections.abc import Mapping

from jumar._develop import source as code
from jumar._develop.design import Design

_USUAL_IMPORTS = {
    "torch": "import torch",
    "math": "import math",
    "np": "import numpy as np",
    "nn": "from torch import nn",
    "F": "import torch.nn.functional as F",
    "T": "import tilelang.language as T",
    "tilelang": "import tilelang",
    "tl": "import tilelang as tl",
    "NPUUtils": "from tilelang.utils.npu_utils import NPUUtils",
    "Optional": "from typing import Optional",
}
# Designs use these as if everyone had them.
_USUAL_HELPERS = {
    r"ceil_?div|cdiv": "def {}(a, b):\n    return -(-a // b)\n",
    r"is_pow(er)?_?(of_)?(2|two)": "def {}(n):\n    return n > 0 and n & (n - 1) == 0\n",
}


def with_definitions(source: str, design: Design, known: Mapping[str, str] = {}) -> tuple[str, list[str]]:
    """`source` after the imports, functions and constants that it needs; and the names that nothing defines."""
    blocks = [(it, tree) for section in design.sections for it in section.code if (tree := code.parsed(it))]
    statements = [
        code.text_of(it, statement) for it, tree in blocks for statement in tree.body if is_declaration(statement)
    ]
    own, parts = source, list[str]()
    while True:
        # Imports and constants stand before the functions whose decorators use them.
        source = "\n\n\n".join([*sorted(parts, key=lambda it: ("def " in it, "import " not in it)), own])
        missing = []
        for name in code.free_names(source):
            found = [known[name]] if name in known else [it for it in statements if name in code.bound_names(it)]
            found += [_USUAL_IMPORTS[name]] if name in _USUAL_IMPORTS else []
            found += [text.format(name) for pattern, text in _USUAL_HELPERS.items() if re.fullmatch(pattern, name)]
            if (value := design.value_of(name)) is not None:
                found.append(f"{name} = {value!r}")
            if found:
                parts.insert(0, found[0].rstrip())
                break
            missing.append(name)
        else:
            return source, missing


def is_declaration(statement: ast.stmt) -> bool:
    is_stub = any(isinstance(it, ast.Expr) and ast.unparse(it) == "..." for it in ast.walk(statement))
    return isinstance(statement, ast.FunctionDef | ast.Import | ast.ImportFrom) and not is_stub
