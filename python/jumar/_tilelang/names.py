"""The tables of `T.*` names, one per dialect, and the binding of a name when the dialect is known.

An entry is a Python function. Its signature is the user's, its annotations say how arguments are checked and converted,
and the first line of its docstring is its summary in the language reference.
"""

from __future__ import annotations

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from jumar._frontend.errors import bad_argument, caller, fail, locate

from .buffers import Buffer, Element, Region
from .context import ACTIVE, Operation
from .values import Expr, Index, as_index, constant_of, dtype_named, kind_of, node, simplify

__tracebackhide__ = True

DType: TypeAlias = str
Sizes: TypeAlias = Sequence[Index]
Function = TypeVar("Function", bound=Callable[..., Any])


def _expect(value: Any, kind: type, what: str, wanted: str) -> Any:
    if not isinstance(value, kind):
        hint = "check the order of the arguments"
        if isinstance(value, Expr) and kind in (int, bool):
            hint = "it must be known when the kernel is compiled"
        bad_argument(f"{what} must be {wanted}, not {kind_of(value)}", hint, TypeError)
    return value


def as_region(value: object, what: str) -> Region:
    if isinstance(value, Buffer):
        region = value.whole()
    elif isinstance(value, Element):
        region = value.as_origin()
    else:
        region = _expect(value, Region, what, "a buffer or a slice")
    return region if region.rank else region.with_unit_axis(0)  # so that every operation can count on a last axis


def as_size(value: object, what: str) -> Index:
    size = as_index(value, what)
    return simplify(size) if ACTIVE.get() else size


def as_sizes(value: object, what: str) -> list[Index]:
    return [as_size(size, f"each number in {what}") for size in (value if isinstance(value, Iterable) else [value])]


def _as_scalar(value: object, what: str) -> object:
    if isinstance(value, Buffer | Region) and not (region := as_region(value, what)).axes:
        return region.at_squeezed([])
    if isinstance(value, Buffer | Region | str) or value is None:
        bad_argument(f"{what} must be a scalar, not {kind_of(value)}", "pass a number or a buffer's element", TypeError)
    node(value)
    return value


def _as_flag(value: object, what: str) -> bool:
    return bool(_expect(constant_of(value), int, what, "True or False"))


_CONVERTERS: dict[str, Callable[[Any, str], object]] = {
    "Region": as_region,
    "Buffer": lambda value, what: _expect(value, Buffer, what, "a whole buffer"),
    "Operand": lambda value, what: (as_region if isinstance(value, Buffer | Region) else _as_scalar)(value, what),
    "Scalar": _as_scalar,
    "Index": as_index,
    "Sizes": as_sizes,
    "DType": lambda value, what: dtype_named(value),
    "int": lambda value, what: _expect(as_size(value, what), int, what, "a constant"),
    "bool": _as_flag,
    "str": lambda value, what: _expect(value, str, what, "a string"),
}


@dataclass
class Entry:
    name: str
    function: Any
    summary: str
    section: str
    aliases: Sequence[str] = ()
    is_operation: bool = False  # it adds statements to the kernel
    at_once: bool = False  # even where its result is dropped
    as_is: bool = False  # `T.name` is the object itself

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @property
    def usage(self) -> str:
        if self.as_is and not inspect.isfunction(self.function):
            return f"T.{self.name}"
        bare = [parameter.replace(annotation=parameter.empty) for parameter in self.signature.parameters.values()]
        return f"T.{self.name}{inspect.Signature(bare)}"

    def _convert(self, spelling: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            given = len(args) + len(kwargs)
            bad_argument(f"`T.{spelling}`, given {given}: {error}", f"call it as `{self.usage}`", TypeError)
        for name, value in bound.arguments.items():
            parameter = self.signature.parameters[name]
            convert = _CONVERTERS.get(parameter.annotation.removesuffix(" | None"))
            if convert is None or (value is None and parameter.default is None):
                continue
            what = f"`{name}` of `T.{spelling}`"
            many = parameter.kind is parameter.VAR_POSITIONAL
            bound.arguments[name] = tuple(convert(item, what) for item in value) if many else convert(value, what)
        return bound

    def call(self, spelling: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        loc = caller()
        try:
            bound = self._convert(spelling, args, kwargs)
            action = functools.partial(self.function, *bound.args, **bound.kwargs)
            if not self.is_operation:
                return action()
            operation = Operation(spelling, loc, action)
            return operation.emit() if self.at_once or not ACTIVE.get() else operation
        except Exception as error:
            raise locate(error, loc) from None


@dataclass
class Table:
    title: str
    target: str
    entries: dict[str, Entry] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        self.entries.update(dict.fromkeys((entry.name, *entry.aliases), entry))


SHARED = Table("both dialects", "")
ASCENDC = Table("Ascend C dialect", "ascendc")
NPUIR = Table("NPUIR dialect", "npuir")
DIALECTS = {table.target: table for table in (ASCENDC, NPUIR)}


@dataclass(frozen=True)
class Section:
    """A heading of the language reference. Its methods are the decorators that put functions under it."""

    table: Table
    title: str
    prefix: str = ""

    def function(self, name: str, *aliases: str, summary: str = "", **traits: bool) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            text = summary or (function.__doc__ or "").partition("\n")[0]
            others = [self.prefix + alias for alias in aliases]
            self.table.add(Entry(self.prefix + name, function, text, self.title, others, **traits))
            return function

        return register

    def operation(
        self, name: str, *aliases: str, summary: str = "", at_once: bool = False
    ) -> Callable[[Function], Function]:
        return self.function(name, *aliases, summary=summary, is_operation=True, at_once=at_once)


def _usual_ways(name: str, table: Table) -> list[str]:
    """The names nearest to a wrong one: by spelling, or because their summary has the word."""
    entries = {**SHARED.entries, **table.entries}
    family, _, word = name.rpartition(".")
    by_meaning = [
        known for known, entry in entries.items() if known.rpartition(".")[0] == family and f"{word}(" in entry.summary
    ]
    moved = [known for known in entries if known.rpartition(".")[2] in (word, f"v{word}", word.removeprefix("v"))]
    return list(dict.fromkeys(by_meaning[:1] + moved + difflib.get_close_matches(name, entries, cutoff=0.7)))[:4]


def find(name: str) -> Entry:
    """The entry in the dialect of the kernel being built; outside a kernel, in either."""
    build = ACTIVE.get()
    tables = [DIALECTS[build.config.dialect]] if build else list(DIALECTS.values())
    for table in (*tables, SHARED):
        if name in table.entries:
            return table.entries[name]
    nearest = ", ".join(f"`T.{known}`" for known in _usual_ways(name, tables[0]))
    ways = [f"the nearest names are {nearest}"] if nearest else []
    message = f"TileLang has no `T.{name}`"
    for other in DIALECTS.values():
        if name in other.entries:
            message = f"`T.{name}` belongs to the {other.title}, and this kernel is compiled in the {tables[0].title}"
            ways.insert(0, f'pass target="{other.target}" to compile the kernel in that dialect')
    fail("unknown-api", message, "; ".join(ways) or "docs/language.md lists every name", AttributeError)


@dataclass(frozen=True)
class Name:
    """`T.name` before the dialect is known."""

    name: str

    @property
    def __name__(self) -> str:
        return self.name.rpartition(".")[2]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return find(self.name).call(self.name, args, kwargs)


def attribute(name: str) -> Any:
    """What `T.name` gives."""
    if name.rpartition(".")[2].startswith("__"):
        raise AttributeError(name)
    try:
        entry = find(name)
    except AttributeError as error:
        raise locate(error, caller()) from None
    return entry.function if entry.as_is else Name(name)


def all_names(prefix: str = "") -> list[str]:
    """The names directly under `T.` and a prefix, in either dialect."""
    names = (name for table in (SHARED, *DIALECTS.values()) for name in table.entries if name.startswith(prefix))
    return sorted({rest for name in names if "." not in (rest := name.removeprefix(prefix))})
