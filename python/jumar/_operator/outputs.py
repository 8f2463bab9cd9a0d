"""The dtypes and shapes of a call's outputs: as given, or as the operator infers them."""

from typing import Any

import torch

from jumar import _core
from jumar._operator import dtypes
from jumar._operator.call import Call, Group, group_of, narrow, refuse
from jumar._operator.definition import Parameter
from jumar._operator.host import Host
from jumar._runtime.diagnostics import error_at_caller

__tracebackhide__ = True

_GIVE_THEM = "pass `out=`, with a tensor for each output; one on the `meta` device gives just a shape and dtype"


class NotInferredError(_core.DiagnosticError):
    """The operator cannot say what its outputs are, though it may run if they are given."""


def take(call: Call, out: Any) -> None:
    """`out` has the form that the call returns."""
    definition = call.definition
    values = [out] if len(definition.outputs) == 1 else out
    if not isinstance(values, list | tuple) or len(values) != len(definition.outputs):
        names = ", ".join(parameter.name for parameter in definition.outputs)
        raise refuse(definition, f"`out` must be a list with an item for each output: [{names}]")
    for parameter, value in zip(definition.outputs, values, strict=True):
        if (index := definition.input_under(parameter)) is None:
            call.outputs.append(group_of(definition, parameter, value))
            continue
        call.outputs.append(call.inputs[index])
        given = [] if value is None else group_of(definition, parameter, value)
        if not all(tensor.is_meta or any(tensor is own for own in call.inputs[index]) for tensor in given):
            raise refuse(definition, f"`{parameter.name}` is changed in place, so its item in `out` must be that input")
    narrow(call)


def infer(call: Call, host: Host) -> None:
    definition = call.definition
    for parameter in definition.outputs:
        index = definition.input_under(parameter)
        call.outputs.append(_placeholders(call, parameter) if index is None else call.inputs[index])
    fresh = [i for i, parameter in enumerate(definition.outputs) if definition.input_under(parameter) is None]

    inferred_types = None
    for i in fresh:
        parameter = definition.outputs[i]
        followed = _followed(call, parameter.type_from)
        options = [dtypes.type_of(followed[0].dtype)] if followed else _types_left(call, parameter)
        if len(options) > 1 and definition.infers_dtypes and call.outputs[i]:
            inferred_types = inferred_types or host.infer_dtypes(call)
            options = [name for name in options if name == inferred_types[i][0]] or options
        if len(options) != 1 or (dtype := dtypes.dtype_of(options[0])) is None:
            choices = " or ".join(map(dtypes.shown, options)) or "no dtype of PyTorch's"
            raise _not_inferred(f"{definition.name} does not infer the dtype of `{parameter.name}`: {choices}")
        call.outputs[i] = [tensor.to(dtype) for tensor in call.outputs[i]]
        call.signatures = [s for s in call.signatures if options[0] in parameter.choices[s].types]

    inferred_shapes = host.infer_shapes(call) if fresh and definition.infers_shapes else None
    for i in fresh:
        parameter = definition.outputs[i]
        followed = _followed(call, parameter.shape_from)
        for position, tensor in enumerate(call.outputs[i]):
            shape = inferred_shapes[i][position] if inferred_shapes else None
            if shape is None and position < len(followed):
                shape = list(followed[position].shape)
            if shape is None or any(extent < 0 for extent in shape):
                how = "does not infer the shape" if shape is None else f"infers the shape {shape}"
                raise _not_inferred(f"{definition.name} {how} of `{parameter.name}`")
            try:
                call.outputs[i][position] = tensor.new_empty(shape)
            except RuntimeError:
                raise _not_inferred(f"{definition.name} infers the shape {shape} of `{parameter.name}`") from None


def _placeholders(call: Call, output: Parameter) -> Group:
    """An output list is as long as the first input list."""
    count = 1
    if output.kind == "list":
        lists = (group for parameter, group in call.tensors() if parameter.kind == "list")
        if (first := next(lists, None)) is None:
            raise _not_inferred(f"nothing says how many tensors `{output.name}` of {call.definition.name} has")
        count = len(first)
    options = _types_left(call, output)
    dtype = dtypes.dtype_of(options[0]) if options else None
    return [torch.empty((), dtype=dtype, device="meta") for _ in range(count)]


def _types_left(call: Call, output: Parameter) -> list[str]:
    names = (name for signature in call.signatures for name in output.choices[signature].types)
    return [name for name in dict.fromkeys(names) if dtypes.dtype_of(name)]


def _followed(call: Call, name: str) -> Group:
    return next((group for parameter, group in call.tensors() if parameter.name == name), [])


def _not_inferred(message: str) -> NotInferredError:
    return NotInferredError(*error_at_caller("bad-argument", message, _GIVE_THEM).args)
