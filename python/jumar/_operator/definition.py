"""An operator's OpDef, as its host code has declared it for one family of chips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from jumar import _core
from jumar._ascendc.sources import is_ours

_SOCS = {"A2": ("ascend910b", "ascend910_93"), "A3": ("ascend910_93", "ascend910b")}
_ZEROS = {"bool": False, "int": 0, "float": 0.0, "str": ""}


class Choice(NamedTuple):
    """What a parameter may be in one signature."""

    types: tuple[str, ...]  # such as DT_FLOAT
    format: str  # such as FORMAT_ND


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["required", "optional", "list"]
    choices: tuple[Choice, ...]  # one for each signature
    is_read_on_host: bool = False
    is_shaped_by_kernel: bool = False
    initial_value: float | None = None
    type_from: str = ""  # the input that it follows
    shape_from: str = ""


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str  # as Python would write it: `float`, `list[int]`
    default: Any  # None if it must be given


class Field(NamedTuple):
    type: str
    name: str
    length: int  # 0 unless it is an array
    is_struct: bool


@dataclass(frozen=True)
class Definition:
    name: str
    loc: _core.SourceLoc
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    attributes: tuple[Attribute, ...]
    settings: Mapping[str, str]  # from ExtendCfgInfo
    launches_when_empty: bool

    infers_dtypes: bool
    infers_shapes: bool
    shape_loc: _core.SourceLoc
    tiling_loc: _core.SourceLoc

    structs: Mapping[str, Sequence[Field]]  # those of the tiling macros, each after those that it holds
    struct_by_key: Mapping[str, str]  # by the first argument of REGISTER_TILING_DATA_CLASS
    type_codes: Mapping[str, int]
    format_codes: Mapping[str, int]

    @property
    def signatures(self) -> range:
        return range(len((*self.inputs, *self.outputs)[0].choices))

    def type_named(self, code: int) -> str:
        return next((name for name, known in self.type_codes.items() if known == code), "DT_UNDEFINED")

    def input_under(self, output: Parameter) -> int | None:
        """An output with an input's name is that input, changed in place."""
        return next((index for index, given in enumerate(self.inputs) if given.name == output.name), None)


def _refuse(message: str, loc: _core.SourceLoc, help: str = "", code: str = "invalid-kernel") -> _core.DiagnosticError:
    return _core.DiagnosticError(_core.Diagnostic(code, message, [_core.Label(loc)], [], help))


def _merged(common: list[dict[str, Any]], special: list[dict[str, Any]]) -> list[dict[str, Any]]:
    merged = {entry["name"]: entry for entry in common}
    for entry in special:
        changes = {key: value for key, value in entry.items() if value or (key, value) == ("initial_value", 0)}
        if entry["types"]:
            changes["any_type"] = entry["any_type"]
        merged[entry["name"]] = merged.get(entry["name"], entry) | changes
    return [entry for entry in merged.values() if entry["kind"] not in ("ignored", "virtual")]


class _Parameters:
    """Spreads each parameter's lists over the signatures."""

    def __init__(self, entries: list[dict[str, Any]], described: dict[str, Any], loc: _core.SourceLoc) -> None:
        self._by_name = {entry["name"]: entry for entry in reversed(entries)}
        self._types = {code: name for name, code in described["type_codes"].items()}
        self._formats = {code: name for name, code in described["format_codes"].items()}
        self._loc = loc
        self._count = max((len(entry["types"]) for entry in entries if not entry["any_type"]), default=1) or 1

    def make(self, entry: dict[str, Any], is_read: bool = False) -> Parameter:
        typed = self._by_name.get(entry["type_from"], entry)
        formatted = self._by_name.get(entry["format_from"], entry)
        types = tuple(self._types.get(code, "DT_UNDEFINED") for code in typed["types"])
        if not types or (not typed["any_type"] and len(types) not in (1, self._count)):
            raise _refuse(
                f"`{entry['name']}` lists {len(types)} data types, where the operator has {self._count} signatures",
                self._loc,
                "give every input and output one entry in DataType for each signature",
            )
        formats = [self._formats.get(code, "FORMAT_RESERVED") for code in formatted["formats"]]
        if formatted["any_format"] or len(formats) != self._count:
            formats = ["FORMAT_ND" if "FORMAT_ND" in formats or not formats else formats[0]] * self._count
        return Parameter(
            entry["name"],
            entry["kind"] or "required",
            tuple(
                Choice(types if typed["any_type"] or len(types) == 1 else types[i : i + 1], formats[i])
                for i in range(self._count)
            ),
            is_read or entry["is_read_on_host"] or entry["is_scalar"],
            entry["is_shaped_by_kernel"],
            entry["initial_value"],
            entry["type_from"],
            entry["shape_from"],
        )


def _attribute(entry: dict[str, Any]) -> Attribute:
    unsaid = None if entry["is_required"] else _ZEROS.get(entry["type"], [])
    return Attribute(entry["name"], entry["type"], unsaid if entry["default"] is None else entry["default"])


def parse(op: dict[str, Any], described: dict[str, Any], family: str) -> Definition:
    """`op` is one of the operators in what jumar-host has `described`."""
    loc = _core.SourceLoc(*op["place"])
    config = next((op["configs"][soc] for soc in _SOCS[family] if soc in op["configs"]), None)
    if config is None:
        raise _refuse(
            f"{op['name']} is defined for {', '.join(op['configs']) or 'no chip'}, and Jumar has the A2 and A3",
            loc,
            f'if its kernel suits them, add `AICore().AddConfig("{_SOCS[family][0]}")`',
            "not-implemented",
        )
    if not op["has_tiling"]:
        way_out = f"register one with `AICore().SetTiling(...)` or `IMPL_OP_OPTILING({op['name']}).Tiling(...)`"
        others = f", but {' and '.join(described['tiled'])} has" if described["tiled"] else ""
        raise _refuse(f"{op['name']} has no tiling function{others}", loc, way_out, "tiling")
    inputs, outputs = (_merged(op["common"][side], config[side]) for side in ("inputs", "outputs"))
    if not inputs + outputs:
        raise _refuse(f"{op['name']} has neither inputs nor outputs", loc)
    parameters = _Parameters(inputs + outputs, described, loc)
    return Definition(
        name=op["name"],
        loc=loc,
        inputs=tuple(parameters.make(entry, index in op["inputs_read"]) for index, entry in enumerate(inputs)),
        outputs=tuple(map(parameters.make, outputs)),
        attributes=tuple(map(_attribute, op["attributes"])),
        settings=config["settings"],
        launches_when_empty=op["launches_when_empty"],
        infers_dtypes=op["infers_dtypes"],
        infers_shapes=op["infers_shapes"],
        shape_loc=_core.SourceLoc(*op["shape_place"] or op["place"]),
        tiling_loc=_core.SourceLoc(*op["tiling_place"] or op["place"]),
        structs={
            struct["name"]: [Field(**field) for field in struct["fields"]]
            for struct in described["structs"]
            if not is_ours(struct["file"])  # the kernel's own headers have these
        },
        struct_by_key=described["struct_by_key"],
        type_codes=described["type_codes"],
        format_codes=described["format_codes"],
    )
