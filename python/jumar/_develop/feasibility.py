"""Which dialect a design is written in, and what would stop any implementation of it."""

import math
import re
from typing import Literal

from jumar import _core
from jumar._develop.design import Design
from jumar._develop.errors import DesignError
from jumar._develop.reference import Case
from jumar._develop.source import evaluate
from jumar._runtime.dtypes import DataType
from jumar._tilelang import names


def dialect_of(design: Design) -> Literal["ascendc", "npuir"]:
    """NPUIR, unless it is written in the other."""
    own = {target: sum(name in table.entries for name in design.api_names) for target, table in names.DIALECTS.items()}
    code = "\n".join(code for section in design.sections for code in section.code)
    if re.search(r"target\s*=\s*.npuir", code):
        return "npuir"
    in_code = {target: sum(f"T.{name}(" in code for name in table.entries) for target, table in names.DIALECTS.items()}
    votes = {target: (own[target] + in_code[target], target == "ascendc" and "TL_ASCEND_" in code) for target in own}
    return "ascendc" if votes["ascendc"] > votes["npuir"] else "npuir"


def check_calls(design: Design) -> None:
    for name in design.api_names:
        try:
            names.find(name)
        except _core.DiagnosticError as error:
            raise DesignError(f"the design names `T.{name}`, which does not exist: {error.args[0].help}") from None


def check_buffers(design: Design, case: Case, chip: _core.Chip) -> None:
    """For a kernel that is planned, and so would never meet the overflow that the design's own buffers have."""
    for memory in ("UB", "L0C"):
        sizes = {}
        for buffer in design.buffers:
            values = {name: design.value_of(name, case) for name in buffer.symbols}
            shape = [evaluate(size, values) for size in buffer.shape or ("?",)]
            if re.search(rf"(?<![\w/]){memory}(?![\w/])", buffer.note, re.ASCII) and all(
                type(it) is int for it in shape
            ):
                sizes[buffer.name] = math.prod(shape) * DataType((buffer.dtypes or [case["dtype"]])[0]).itemsize()
        if (total := sum(sizes.values())) > chip.capacity(memory):
            raise DesignError(
                f"the design's buffers ({', '.join(sizes)}) need {total:,} bytes of {memory}, "
                f"which holds {chip.capacity(memory):,}: choose smaller blocks"
            )
