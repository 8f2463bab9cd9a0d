"""Case files in the `model.json` form: a line `{"inputs": [...]}` for each call. See docs/operators.md."""

import contextlib
import difflib
import functools
import json
import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from jumar._input.errors import InputError
from jumar._input.json_lines import read_objects
from jumar._runtime.dtypes import dtype_name

_DTYPE_ALIASES = {
    **{"fp16": "float16", "f16": "float16", "fp32": "float32", "f32": "float32", "fp64": "float64", "f64": "float64"},
    **{"bf16": "bfloat16", "boolean": "bool"},
}
_KINDS = {"attribute": "attr", "tensorlist": "tensor_list", "tensors": "tensor_list"}
_KEYS_OF_CONTENTS = ("value", "range", "range_values")
_SPECIAL_NUMBERS = ("inf", "infinity", "nan")
_USUAL_INTEGERS = (-100, 100)

Make = Callable[[torch.Generator], Any]
Values = Sequence[tuple[str, Any]]  # a name is empty where a case gives the value by position alone


@dataclass(frozen=True)
class Argument:
    name: str  # empty if the case gives it by position alone
    make: Make  # a tensor, a list of tensors, None, or a plain value


@dataclass(frozen=True)
class Case:
    number: int  # from 1
    place: str  # such as `cases.json:3`
    arguments: Sequence[Argument]
    outputs: Sequence[Argument] = ()  # only their dtypes and shapes count, and only where no model gives those

    def values(self) -> list[tuple[str, Any]]:
        """Fresh ones, equal each time."""
        generator = torch.Generator().manual_seed(self.number)
        try:
            return [(argument.name, argument.make(generator)) for argument in self.arguments]
        except (MemoryError, RuntimeError, OverflowError) as error:
            raise InputError(f"{self.place}: cannot make the inputs: {str(error).splitlines()[0]}") from None


def describe(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"{dtype_name(value.dtype)}{list(value.shape)}"
    if isinstance(value, list | tuple) and any(isinstance(item, torch.Tensor) for item in value):
        return f"[{', '.join(map(describe, value))}]"
    return repr(value)


def describe_all(values: Values) -> str:
    return ", ".join(f"{name}={describe(value)}" if name else describe(value) for name, value in values)


def read_cases(path: Path) -> list[Case]:
    """At least one. Raises InputError, with the line."""
    entries = enumerate(read_objects(path), 1)
    cases = [case_of(number, f"{path}:{line}", entry) for number, (line, entry) in entries]
    if not cases:
        raise InputError(f'{path} has no cases: give a line {{"inputs": [...]}} for each')
    return cases


def case_of(number: int, place: str, entry: Any) -> Case:
    if not isinstance(entry, dict) or not isinstance(entry.get("inputs"), list):
        raise InputError(f'{place}: a case is {{"inputs": [...]}}, and this has no such list')
    arguments = _arguments(place, "input", entry["inputs"])
    names = [argument.name for argument in arguments if argument.name]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{place}: two inputs are named `{repeated}`")
    outputs = _arguments(place, "output", entry["outputs"]) if isinstance(entry.get("outputs"), list) else []
    return Case(number, place, arguments, outputs)


def _arguments(place: str, side: str, entries: list[Any]) -> list[Argument]:
    return [_argument(f"{place}: {side}", position, entry) for position, entry in enumerate(entries, 1)]


def _argument(where: str, position: int, entry: Any) -> Argument:
    if not isinstance(entry, dict):
        raise InputError(f"{where} {position} must be an object with `name` and `type`, not {entry!r}")
    name = _plain(entry.get("name") or "")
    guess = "tensor_list" if "shapes" in entry else "tensor" if entry.get("shape") is not None else "attr"
    kind = _plain(entry.get("type") or guess).lower().replace("-", "_").replace(" ", "_")
    readers = {"tensor": _tensor, "tensor_list": _tensor_list, "attr": _attribute, "scalar": _scalar}
    try:
        if (reader := readers.get(_KINDS.get(kind, kind))) is None:
            raise ValueError(f"its type is {entry['type']!r}, and must be one of {', '.join(readers)}")
        _check_spelling(entry)
        return Argument(name, reader(entry))
    except ValueError as error:
        raise InputError(f"{where} {f'`{name}`' if name else position}: {error}") from None


def _plain(word: Any) -> str:
    return unicodedata.normalize("NFKC", str(word)).strip("\0 \t\r\n\u200b")


def _check_spelling(entry: dict[str, Any]) -> None:
    """Other keys are ignored, but a slip in one of these would silently give random values."""
    if entry.keys().isdisjoint(_KEYS_OF_CONTENTS):
        for key in entry:
            if close := difflib.get_close_matches(key, _KEYS_OF_CONTENTS, 1, 0.8):
                raise ValueError(f"it has the key `{key}`: did you mean `{close[0]}`?")


def _constant(value: Any) -> Make:
    return lambda _: value.clone() if isinstance(value, torch.Tensor) else value


def _needed(entry: dict[str, Any], key: str) -> Any:
    if key not in entry:
        raise ValueError(f"it has no `{key}`")
    return entry[key]


def dtype_named(spelt: Any) -> torch.dtype:
    name = _plain(spelt).lower().removeprefix("torch.").removeprefix("dt_")
    dtype = vars(torch).get(_DTYPE_ALIASES.get(name, name))
    if not isinstance(dtype, torch.dtype):
        raise ValueError(f"there is no dtype {spelt!r}: use a name such as float16, bf16 or int32")
    return dtype


def _number(value: Any) -> int | float:
    if isinstance(value, str):
        if value.strip().lower().lstrip("+-") in _SPECIAL_NUMBERS:
            return float(value)
        with contextlib.suppress(ValueError):
            value = json.loads(value)
    if not isinstance(value, int | float):
        raise ValueError(f"{value!r} is not a number")
    return value


def _integer(value: Any) -> int:
    number = _number(value)
    if isinstance(number, float) and not number.is_integer():
        raise ValueError(f"{value!r} is not an integer")
    return int(number)


def _boolean(value: Any) -> bool:
    spelt = str(value).strip().lower()
    if spelt not in ("true", "false", "1", "0"):
        raise ValueError(f"{value!r} is neither true nor false")
    return spelt in ("true", "1")


def _list(value: Any, what: str) -> list[Any]:
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = json.loads(value.replace("(", "[").replace(",)", "]").replace(")", "]"))
    if not isinstance(value, list):
        raise ValueError(f"{what} must be a list, not {value!r}")
    return value


def _shape(value: Any) -> list[int]:
    extents = _list(value, "a shape")
    if any(isinstance(extent, bool) or not 0 <= _integer(extent) < 2**63 for extent in extents):
        raise ValueError(f"the shape {value!r} must hold sizes of 0 or more")
    return list(map(_integer, extents))


def _bounds(value: Any, what: str) -> tuple[int | float, int | float]:
    """A single number is both."""
    bounds = list(map(_number, value if isinstance(value, list) else [value]))
    if len(bounds) not in (1, 2) or (len(bounds) == 2 and bounds[0] > bounds[1]):
        raise ValueError(f"{what} must be a number or [low, high], not {value!r}")
    if bounds[0] != bounds[-1] and len(bounds) == 2 and not math.isfinite(bounds[1] - bounds[0]):
        raise ValueError(f"{what} must be finite, not {value!r}")
    return bounds[0], bounds[-1]


def _uniform(bounds: tuple[float, float], shape: Sequence[int], generator: torch.Generator) -> torch.Tensor:
    low, high = bounds
    if not low < high:
        return torch.full(shape, low, dtype=torch.float64)
    return torch.rand(shape, generator=generator, dtype=torch.float64) * (high - low) + low


def _filler(entry: dict[str, Any], dtype: torch.dtype) -> Callable[[Sequence[int], torch.Generator], torch.Tensor]:
    spread = next((entry[key] for key in ("range", "range_values") if entry.get(key) is not None), None)
    is_real = dtype.is_floating_point or dtype.is_complex
    if isinstance(spread, dict):
        if str(spread.get("name", "nd")).lower() not in ("nd", "normal"):
            raise ValueError(f"the only distribution is `nd`, not {spread['name']!r}")
        mean, deviation = (_bounds(spread.get(key, usual), f"`{key}`") for key, usual in (("mean", 0), ("std", 1)))

        def normal(shape: Sequence[int], generator: torch.Generator) -> torch.Tensor:
            scale, centre = (_uniform(bounds, (), generator).item() for bounds in (deviation, mean))
            values = torch.randn(shape, generator=generator) * scale + centre
            return (values if is_real else values.round().clamp(*_limits(dtype))).to(dtype)

        return normal
    if is_real and spread is None:
        drawn_as = dtype if dtype in (torch.float64, torch.complex128) else torch.cfloat if dtype.is_complex else None
        return lambda shape, generator: torch.randn(shape, generator=generator, dtype=drawn_as).to(dtype)
    if is_real:
        bounds = _bounds(spread, "a range")
        return lambda shape, generator: _uniform(bounds, shape, generator).to(dtype)

    least, most = _limits(dtype)
    given = _USUAL_INTEGERS if spread is None else _bounds(spread, "a range")
    if not all(map(math.isfinite, given)):
        raise ValueError(f"{dtype_name(dtype)} cannot hold {spread!r}")
    low, high = max(math.ceil(given[0]), least), min(math.floor(given[1]), most, 2**63 - 2)
    if low > high:
        raise ValueError(f"the range {spread!r} holds no {dtype_name(dtype)}")
    return lambda shape, generator: torch.randint(low, high + 1, shape, generator=generator).to(dtype)


def _limits(dtype: torch.dtype) -> tuple[int, int]:
    try:
        return (0, 1) if dtype is torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    except (TypeError, RuntimeError):
        raise ValueError(f"values of {dtype_name(dtype)} cannot be drawn") from None


def _tensor(entry: dict[str, Any]) -> Make:
    contents = entry.get("value")
    if contents is None and _needed(entry, "shape") is None:
        return _constant(None)
    dtype = dtype_named(_needed(entry, "dtype"))
    if contents is None:
        return functools.partial(_filler(entry, dtype), _shape(entry["shape"]))

    def numbers(value: Any) -> Any:
        convert = _number if dtype.is_floating_point or dtype.is_complex else _integer
        return list(map(numbers, value)) if isinstance(value, list) else convert(value)

    try:
        tensor = torch.tensor(numbers(contents), dtype=dtype)
    except (RuntimeError, TypeError, OverflowError) as error:
        raise ValueError(f"its `value` is no tensor of {dtype_name(dtype)}: {error}") from None
    shape = list(tensor.shape) if entry.get("shape") is None else _shape(entry["shape"])
    if tensor.dim() == 0:
        return lambda _: tensor.expand(shape).clone()
    if tensor.numel() != math.prod(shape):
        raise ValueError(f"its `value` has {tensor.numel()} elements, and its shape {shape} needs {math.prod(shape)}")
    return _constant(tensor.reshape(shape))


def _tensor_list(entry: dict[str, Any]) -> Make:
    if _needed(entry, "shapes") is None:
        return _constant(None)
    fill = _filler(entry, dtype_named(_needed(entry, "dtype")))
    shapes = list(map(_shape, _list(entry["shapes"], "`shapes`")))
    return lambda generator: [fill(shape, generator) for shape in shapes]


def _attribute(entry: dict[str, Any]) -> Make:
    if "value" not in entry and "range_values" in entry:
        return _scalar(entry)
    value, kind = _needed(entry, "value"), _plain(entry.get("dtype") or "").lower()
    if value is None or not kind:
        return _constant(value)
    if kind in ("str", "string"):
        return _constant(value if isinstance(value, str) else json.dumps(value))
    if kind == "dtype":
        return _constant(dtype_named(value))
    if kind.startswith(("list", "tuple")):
        items = _list(value, "its `value`")
        return _constant(tuple(items) if kind.startswith("tuple") else items)
    convert = _converter(dtype_named(kind))
    return _constant(list(map(convert, value)) if isinstance(value, list) else convert(value))


def _converter(dtype: torch.dtype) -> Callable[[Any], Any]:
    if dtype.is_floating_point or dtype.is_complex:
        return lambda value: float(_number(value))
    return _boolean if dtype is torch.bool else _integer


def _scalar(entry: dict[str, Any]) -> Make:
    if entry.get("value") is not None:
        return _attribute(entry)
    dtype = dtype_named(_needed(entry, "dtype"))
    spread = entry.get("range_values")
    if isinstance(spread, int | float | str):
        return _constant(_converter(dtype)(spread))
    fill = _filler(entry, dtype)
    return lambda generator: fill((), generator).item()
