"""Which of a case's values is which of an operator's inputs and attributes."""

from typing import Any

import torch

from jumar._input.errors import InputError
from jumar._input.text import loosely
from jumar._operator.call import usage
from jumar._operator.definition import Definition
from jumar._verify.cases import Case, Values, describe


def match_arguments(definition: Definition, values: Values, case: Case, remarks: list[str]) -> dict[str, Any]:
    """By name where the operator has it, and the rest in order."""
    inputs = [parameter.name for parameter in definition.inputs]
    attributes = [attribute.name for attribute in definition.attributes]
    known = {loosely(name): name for name in (*attributes, *inputs)}
    matched = {known[loosely(name)]: value for name, value in values if loosely(name) in known}
    rest = [(name, value) for name, value in values if loosely(name) not in known]

    def holds_tensors(value: Any) -> bool:
        items = value if isinstance(value, list | tuple) else [value]
        return any(isinstance(item, torch.Tensor) for item in items)

    for position, (name, value) in enumerate(rest):
        free = [parameter for parameter in definition.inputs if parameter.name not in matched]
        tensors_to_come = sum(holds_tensors(later) for _, later in rest[position + 1 :])
        is_input = holds_tensors(value) or (
            len(free) > tensors_to_come and (free[0].kind == "optional") == (value is None)
        )
        target = next((n for n in (inputs if is_input else attributes) if n not in matched), None)
        if target is not None:
            matched[target] = value
            remarks += [f"`{name}` is passed as `{target}`"] * bool(name and not holds_tensors(value))
        elif is_input:
            raise InputError(f"{case.place}: `{name or describe(value)}` has no place in {usage(definition)}")
        else:
            remarks.append(f"the operator has no attribute for `{name or value}`, so only the model gets it")

    needed = [p.name for p in definition.inputs if p.kind != "optional"]
    needed += [attribute.name for attribute in definition.attributes if attribute.default is None]
    if missing := next((name for name in needed if matched.get(name) is None), None):
        raise InputError(f"{case.place}: the case gives nothing for `{missing}` of {usage(definition)}")
    return matched
