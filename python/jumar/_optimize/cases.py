"""Cases in the `model.json` form: made up from an OpDef, and varied to give a candidate new ones."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

from jumar._operator import dtypes
from jumar._operator.definition import Definition, Parameter
from jumar._verify.cases import dtype_named

Entry = dict[str, Any]
Shape = list[int]

# As rows and columns. The first also finds out which layout the operator takes.
_SCORED = ((8, 2048), (1024, 1024), (515, 1031))
_PLAINEST = ("DT_FLOAT", "DT_FLOAT16", "DT_BF16", "DT_INT32")
_ANY_VALUE = {"bool": False, "int": 1, "float": 1.0, "str": ""}
_MOST_SIGNATURES_PROBED = 3
_MOST_VARIED_ELEMENTS = 1 << 22
_LAYOUTS: tuple[Callable[[int, int], Shape], ...] = (
    lambda rows, columns: [rows, columns],
    lambda rows, columns: [rows * columns],
    lambda rows, columns: [math.gcd(rows, 4), rows // math.gcd(rows, 4), columns],
    lambda rows, columns: [1, math.gcd(rows, 4), rows // math.gcd(rows, 4), columns],
)


def _tensor(parameter: Parameter, signature: int, shape: Shape) -> Entry:
    dtype = dtypes.shown(parameter.choices[signature].types[0])
    if parameter.kind == "list":
        return {"name": parameter.name, "type": "tensor_list", "dtype": dtype, "shapes": [shape, shape]}
    return {"name": parameter.name, "type": "tensor", "dtype": dtype, "shape": shape}


def _signatures(definition: Definition) -> list[int]:
    """One for each list of input dtypes that PyTorch has, the plainest first."""

    def types_in(signature: int) -> tuple[str, ...]:
        return tuple(parameter.choices[signature].types[0] for parameter in definition.inputs)

    distinct = {types_in(signature): signature for signature in reversed(definition.signatures)}
    usable = sorted(signature for types, signature in distinct.items() if types and all(map(dtypes.dtype_of, types)))
    return sorted(usable, key=lambda signature: (*_PLAINEST, first := types_in(signature)[0]).index(first))


def families(definition: Definition) -> Iterator[list[Entry]]:
    """Guesses at what the operator takes, the likeliest first, each in several sizes.

    The first inputs get the whole shape, and the rest one row of it, or one element.
    """
    inputs = [parameter for parameter in definition.inputs if parameter.kind != "optional"]
    attributes = [
        {"name": attribute.name, "type": "attr", "value": _ANY_VALUE.get(attribute.type, [1])}
        for attribute in definition.attributes
        if attribute.default is None
    ]
    rows_by_name = [parameter.name.lower().startswith(("gamma", "beta", "bias", "weight")) for parameter in inputs]
    counts = sorted(range(len(inputs), 0, -1), key=lambda count: any(rows_by_name[:count]))
    for layout in _LAYOUTS:
        for signature in _signatures(definition)[:_MOST_SIGNATURES_PROBED]:
            for whole in counts:
                for is_row in (True, False)[: 1 + (whole < len(inputs))]:
                    family = []
                    for shape in (layout(*size) for size in _SCORED):
                        rest = shape[-1:] if is_row else [1]
                        tensors = [_tensor(it, signature, shape if i < whole else rest) for i, it in enumerate(inputs)]
                        family.append({"inputs": tensors + attributes})
                    yield family


def _listed_in(entry: Entry) -> list[Entry]:
    """Outputs vary with the inputs. A case in which they then no longer suit them does not run cleanly."""
    return [*entry["inputs"], *(entry["outputs"] if isinstance(entry.get("outputs"), list) else [])]


def _shapes_in(entry: Entry) -> list[Shape]:
    """Those of the tensors with drawn values, which may be changed in place."""
    drawn = [given for given in _listed_in(entry) if given.get("value") is None]
    shapes = [shape for given in drawn for shape in (given.get("shapes") or [given.get("shape")])]
    return [shape for shape in shapes if isinstance(shape, list) and all(isinstance(it, int) for it in shape)]


def _size(entry: Entry) -> int:
    return max(map(math.prod, _shapes_in(entry)), default=0)


def _resized(entry: Entry, axis: int, change: Callable[[int], int]) -> Entry:
    """Changes an axis of the largest tensor, and the same axis of those that go with it."""
    entry = copy.deepcopy(entry)
    shapes = list({id(shape): shape for shape in _shapes_in(entry)}.values())
    largest = list(max(shapes, key=math.prod, default=[]))
    for shape in shapes:
        if shape and largest and shape[axis] == largest[axis] and (axis == -1 or len(shape) > 1 or len(largest) == 1):
            shape[axis] = change(shape[axis])
    return entry


def other_shapes(scored: list[Entry]) -> Iterator[Entry]:
    """Ragged tails, fewer and more tiles, and rows long enough to fill UB."""
    by_size = sorted(scored, key=_size)
    changes: tuple[tuple[int, Callable[[int], int]], ...] = (
        (0, lambda extent: extent // 2 + 3),
        (-1, lambda extent: extent + 5),
        (-1, lambda extent: max(extent // 32, 1)),
        (0, lambda extent: 3 * extent),
        (-1, lambda extent: 6 * extent),
    )
    for entry, some in ((by_size[0], changes), (by_size[-1], changes[:2])):
        for axis, change in some:
            if _size(varied := _resized(entry, axis, change)) <= max(_MOST_VARIED_ELEMENTS, _size(entry)):
                yield varied


def other_dtypes(scored: list[Entry], definition: Definition) -> Iterator[Entry]:
    """A kernel is built anew for each dtype, so a change that suits one may not even compile for the next."""

    def dtype_of(given: Entry) -> str:
        return dtypes.type_of(dtype_named(given["dtype"]))

    def tensors_in(entry: Entry) -> list[Entry]:
        return [
            given for given in _listed_in(entry) if given.get("dtype") and (given.get("shape") or given.get("shapes"))
        ]

    seen = {dtype_of(tensors[0]) for entry in scored if (tensors := tensors_in(entry))}
    middle = sorted(scored, key=_size)[len(scored) // 2]
    for name in dict.fromkeys(name for it in definition.inputs[:1] for choice in it.choices for name in choice.types):
        varied = copy.deepcopy(middle)
        if name not in seen and dtypes.dtype_of(name) and (tensors := tensors_in(varied)):
            first = dtype_of(tensors[0])
            for given in [given for given in tensors if dtype_of(given) == first]:
                given["dtype"] = dtypes.shown(name)
            yield varied
