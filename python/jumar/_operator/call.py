"""From the Python arguments of a call to the inputs, attributes and signature that the OpDef describes."""

import difflib
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy
import torch

from jumar import _core
from jumar._operator import dtypes
from jumar._operator.definition import Attribute, Definition, Parameter
from jumar._runtime.diagnostics import error_at_caller

__tracebackhide__ = True

_MOST_DIMENSIONS = 25
_SHOWN_SIGNATURES = 12

Group = list[torch.Tensor]
"""The tensors of one parameter: none for an absent one, and any number for a list."""


@dataclass
class Call:
    definition: Definition
    inputs: list[Group]
    attributes: list[Any]
    signatures: list[int]  # those that the tensors so far allow, the best first
    outputs: list[Group] = field(default_factory=list)  # on the meta device until they are allocated

    def tensors(self) -> list[tuple[Parameter, Group]]:
        parameters = (*self.definition.inputs, *self.definition.outputs)
        return list(zip(parameters, (*self.inputs, *self.outputs), strict=False))

    def format_of(self, parameter: Parameter) -> str:
        return parameter.choices[self.signatures[0]].format

    def __str__(self) -> str:
        def shown(tensor: torch.Tensor) -> str:
            return f"{dtypes.shown(dtypes.type_of(tensor.dtype))}{list(tensor.shape)}"

        parts = [f"{parameter.name}: {' '.join(map(shown, group)) or None}" for parameter, group in self.tensors()]
        parts += [f"{a.name}={v!r}" for a, v in zip(self.definition.attributes, self.attributes, strict=True)]
        return ", ".join(parts)


def usage(definition: Definition) -> str:
    marks = {"required": "", "optional": "=None", "list": ": list"}
    inputs = [parameter.name + marks[parameter.kind] for parameter in definition.inputs]
    attributes = [a.name + (f": {a.type}" if a.default is None else f"={a.default!r}") for a in definition.attributes]
    return f"{definition.name}({', '.join([*inputs, '*', *attributes, 'out=None'])})"


def refuse(definition: Definition, message: str) -> _core.DiagnosticError:
    return error_at_caller("bad-argument", message, f"call it as {usage(definition)}")


def bind(definition: Definition, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
    names = [parameter.name for parameter in definition.inputs]
    if len(args) > len(names):
        raise refuse(definition, f"{definition.name} has {len(names)} inputs, but was given {len(args)} by position")
    given = dict(zip(names, args, strict=False))
    known = [*names, *(attribute.name for attribute in definition.attributes)]
    for name, value in kwargs.items():
        if name not in known:
            guess = "".join(f": did you mean `{close}`?" for close in difflib.get_close_matches(name, known, 1))
            raise refuse(definition, f"{definition.name} has no input or attribute `{name}`{guess}")
        if name in given:
            raise refuse(definition, f"`{name}` is given both by position and by name")
        given[name] = value

    plain = {p.name: given[p.name] for p in definition.inputs if p.kind != "list" and _is_numbers(given.get(p.name))}
    inputs = [[] if p.name in plain else group_of(definition, p, given.get(p.name)) for p in definition.inputs]
    for parameter, group in zip(definition.inputs, inputs, strict=True):
        if any(tensor.is_meta for tensor in group):
            raise refuse(definition, f"`{parameter.name}` is a meta tensor, which has no values")
    attributes = [_attribute(definition, attribute, given.get(attribute.name)) for attribute in definition.attributes]
    plainest_first = sorted(
        definition.signatures, key=lambda i: sum(p.choices[i].format != "FORMAT_ND" for p in definition.inputs)
    )
    call = Call(definition, inputs, attributes, plainest_first)
    narrow(call)
    for index, parameter in enumerate(definition.inputs):
        if parameter.name in plain:
            inputs[index] = [_as_tensor(call, parameter, plain[parameter.name])]
            narrow(call)
    return call


def group_of(definition: Definition, parameter: Parameter, value: Any) -> Group:
    if value is None:
        if parameter.kind != "optional":
            raise refuse(definition, f"{definition.name} needs `{parameter.name}`")
        return []
    is_list = parameter.kind == "list"
    group = list(value) if is_list and isinstance(value, list | tuple) else [value]
    for tensor in group:
        if not isinstance(tensor, torch.Tensor) or is_list != isinstance(value, list | tuple):
            wanted = "a list of tensors" if is_list else "a tensor"
            raise refuse(definition, f"`{parameter.name}` must be {wanted}, but was given a {type(tensor).__name__}")
        if not (tensor.is_cpu or tensor.is_meta) or tensor.layout is not torch.strided or tensor.is_nested:
            raise refuse(definition, f"`{parameter.name}` must be a dense tensor on `npu` or `cpu`")
        if tensor.dim() > _MOST_DIMENSIONS:
            raise refuse(definition, f"`{parameter.name}` has more than {_MOST_DIMENSIONS} dimensions")
    return group


def narrow(call: Call) -> None:
    """Keeps the signatures that take the call's tensors."""
    given = [(p, {dtypes.type_of(tensor.dtype) for tensor in group}) for p, group in call.tensors() if group]
    fitting = [i for i in call.signatures if all(types <= set(p.choices[i].types) for p, types in given)]
    if not fitting:
        found = ", ".join(f"{p.name}: {' and '.join(sorted(map(dtypes.shown, types)))}" for p, types in given)
        rows = (("|".join(map(dtypes.shown, p.choices[i].types)) for p, _ in given) for i in call.definition.signatures)
        taken = list(dict.fromkeys(f"({', '.join(row)})" for row in rows))
        listed = ", ".join(taken[:_SHOWN_SIGNATURES]) + ", ..." * (len(taken) > _SHOWN_SIGNATURES)
        message = f"{call.definition.name} has no signature for ({found})"
        raise error_at_caller("unsupported-dtype", message, notes=[f"its OpDef lists {listed}"])
    call.signatures = fitting


def _is_numbers(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, numbers.Real | numpy.bool_) for item in items)


def _as_tensor(call: Call, parameter: Parameter, value: Any) -> torch.Tensor:
    """In the first dtype of the signatures left that holds the numbers."""
    values = list(value) if isinstance(value, list | tuple) else [value]
    for name in (name for i in call.signatures for name in parameter.choices[i].types):
        if (dtype := dtypes.dtype_of(name)) is None:
            continue
        try:
            tensor = torch.tensor(values, dtype=dtype, device="cpu")
        except (RuntimeError, OverflowError, ValueError, TypeError):
            continue
        if dtype.is_floating_point or tensor.tolist() == values:
            return tensor
    raise refuse(call.definition, f"no dtype that `{parameter.name}` may have holds {value!r}")


def _attribute(definition: Definition, attribute: Attribute, value: Any) -> Any:
    if value is None and attribute.default is None:
        raise refuse(definition, f"{definition.name} needs the attribute `{attribute.name}`")
    if isinstance(value, torch.Tensor | numpy.ndarray | numpy.generic):
        value = value.tolist()
    elif isinstance(value, torch.dtype) and attribute.type == "int":
        value = definition.type_codes.get(dtypes.type_of(value), value)
    try:
        return _converted(attribute.default if value is None else value, attribute.type)
    except (TypeError, OverflowError):
        raise refuse(definition, f"`{attribute.name}` must be of type {attribute.type}, not {value!r}") from None


def _converted(value: Any, type_name: str) -> Any:
    if type_name.startswith("list[") and isinstance(value, list | tuple):
        return [_converted(item, type_name[5:-1]) for item in value]
    if type_name == "str" and isinstance(value, str):
        return value
    if type_name == "float" and isinstance(value, numbers.Real):
        return float(value)
    if type_name == "bool" and isinstance(value, numbers.Integral) and int(value) in (0, 1):
        return bool(value)
    if type_name == "int" and isinstance(value, numbers.Integral) and -(2**63) <= int(value) < 2**63:
        return int(value)
    raise TypeError
