"""The cases of each level: those that the design lists, and those that follow from its shapes."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from jumar._develop.document import Row, cell
from jumar._develop.errors import DesignError
from jumar._develop.reference import PRODUCT_SIZES, Case, Reference
from jumar._develop.source import evaluate
from jumar._develop.tensors import bracketed, dtypes_in
from jumar._input.text import loosely

_VALUE = r"-?\d+(?:\.\d+)?(?:e-?\d+)?(?:\s*(?:\*\*|<<|\*)\s*\d+)*|True|False"
_BINDING = re.compile(
    rf"(?<![\w=])([A-Za-z_]\w*)\s*(?:=|∈|\bin\b)\s*(\{{[^}}]*\}}|(?:{_VALUE})(?:\s*/\s*(?:{_VALUE}))*)", re.ASCII
)
_LEVEL = re.compile(r"(?<![a-z])(?:l|level\s*)([0-3])(?![0-9a-z])|^(boundary)$", re.IGNORECASE)
_UNTILED, _OUTER, _WINDOW = 64, 2, 3
_MOST_DERIVED = 24


@dataclass
class Plan:
    levels: dict[str, list[Case]] = field(default_factory=lambda: {"L0": [], "L1": [], "L2": []})
    remarks: list[str] = field(default_factory=list)

    @property
    def smallest(self) -> Case:
        return min(
            self.levels["L0"], key=lambda case: math.prod(it for it in case.values() if type(it) is int and it > 0)
        )


def _values(text: str) -> list[Any]:
    return [evaluate(it, {}) for it in re.findall(_VALUE, text)]


def _tuples(text: str) -> list[list[int]]:
    groups = bracketed(text) or [
        it.replace("x", ",").replace("*", ",") for it in re.findall(r"\d+(?:\s*[x*]\s*\d+)+", text)
    ]
    values = (evaluate(f"[{group}]", {}) for group in groups or [text])
    return [it for it in values if it and all(type(size) is int for size in it)]


def _sizes_from(shapes: list[list[int]], reference: Reference) -> list[Case]:
    """One shape for each input, or each shape a case: of the first input, or of all the sizes."""
    inputs, sizes = [it.shape or () for it in reference.tensors.values()], reference.sizes
    if len(set(inputs)) > 1 and list(map(len, shapes)) == list(map(len, inputs)):
        return [
            {
                name: size
                for both in zip(inputs, shapes, strict=True)
                for name, size in zip(*both, strict=True)
                if name in sizes
            }
        ]
    ordered = PRODUCT_SIZES if reference.is_product else sizes
    named = ((next((it for it in (*inputs[:1], ordered) if len(it) == len(shape)), ()), shape) for shape in shapes)
    return [
        {name: size for name, size in zip(names, shape, strict=True) if name in sizes}
        for names, shape in named
        if names
    ]


def _cases_in(row: Row, reference: Reference) -> list[Case]:
    tiles = list(reference.design.tiles)
    wanted = [*reference.sizes, *reference.scalars, *tiles]
    names = {loosely(name): name for name in wanted if len(name) > 1} | {name: name for name in wanted}
    choices: dict[str, list[Any]] = {}
    for heading, text in row.items():
        if (
            (name := names.get(heading.strip()) or names.get(loosely(heading)))
            and not bracketed(text)
            and _values(text)
        ):
            choices[name] = _values(text)[:1] if "→" in text else _values(text)
    for name, text in _BINDING.findall(" | ".join(row.values())):
        if name := names.get(name) or names.get(loosely(name)):
            choices.setdefault(name, _values(text))
    for block in _tuples(cell(row, r"^(block|tile|分块)(?!_)"))[:1]:
        choices |= {name: [size] for name, size in zip(tiles, block, strict=False)} if len(block) <= len(tiles) else {}
    shaped = _sizes_from(_tuples(cell(row, "shape|形状|尺寸|规模|输入|^$")), reference)
    if not choices and not shaped:
        return []
    stated = dtypes_in(cell(row, "dtype|类型")) or dtypes_in(" ".join(row.values()))
    choices["dtype"] = [it for it in stated if it in reference.dtypes or cell(row, "dtype|类型")] or list(
        reference.dtypes
    )
    combinations = [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]
    return [shape | case for shape in shaped or [{}] for case in combinations]


def _listed(reference: Reference) -> Iterator[tuple[str, str, list[Case]]]:
    """The level, a name for messages, and the cases of each entry of the test plan."""
    for section in reference.design.under(r"验证|测试|verif|test"):
        if not re.search(r"测试|用例|test|\bl0", section.title, re.IGNORECASE):
            continue
        for table in section.tables:
            if table and cell(table[0], "^(参数|param)") and cell(table[0], "^(值|取值|value)"):  # one case, downwards
                table = [{cell(row, "^(参数|param)"): cell(row, "^(值|取值|value)") for row in table}]
            for row in table:
                name, stated = next(iter(row.values()), ""), cell(row, "级别|层级|level")
                level = _LEVEL.search(f"L{stated}" if stated.isdigit() else stated or name) or _LEVEL.search(
                    section.title
                )
                yield f"L{level[1] or 2}" if level else "L0", name, _cases_in(row, reference)
        for line in section.lines if not section.tables else ():
            level = _LEVEL.search(line) or _LEVEL.search(section.title)
            if cases := _cases_in({"": line}, reference):
                yield f"L{level[1] or 2}" if level else "L0", line, cases


def tile_of(size: str, reference: Reference, case: Case) -> int | None:
    """The block size along it."""
    tiles = {name: case.get(name, value) for name, value in reference.design.tiles.items()}
    for name, value in tiles.items():
        if re.sub("block|tile|size|l1$|^b(?=.$)", "", loosely(name)) == loosely(size):
            return int(value)
    is_only_axis = len(tiles) == 1 and len(reference.sizes) == 1
    return next(iter(tiles.values())) if is_only_axis else None


def _completed(case: Case, reference: Reference, blocks: int = 1) -> Case:
    design, sizes = reference.design, {}
    for name in reference.sizes:
        places = [
            len(it.shape) - it.shape.index(name) for it in reference.tensors.values() if it.shape and name in it.shape
        ]
        usual = _WINDOW if re.fullmatch("K[DHW]", name) else _OUTER if min(places, default=1) > 2 else _UNTILED
        tile = tile_of(name, reference, case)
        sizes[name] = case.get(
            name,
            blocks * tile if tile else design.value_of(name) or usual * (blocks if name in reference.sizes[:1] else 1),
        )
    return sizes | case


def _allows(case: Case, reference: Reference, multiples: dict[str, str]) -> bool:
    """Whether the design covers these sizes, and its golden function takes them."""
    design = reference.design
    stated = re.findall(r"(\w+)\s*%\s*(\w+)\s*==\s*0", design.text, re.ASCII)
    for size, divisor in [*multiples.items(), *stated]:
        step = int(divisor) if divisor.isdigit() else design.value_of(divisor, case)
        if type(case.get(size)) is int and type(step) is int and step and case[size] % step:
            return False
    notes = " ".join(it.note for it in reference.tensors.values())
    if any(
        case.get(size, 0) & (case.get(size, 0) - 1)
        for size in re.findall(r"(\w+)[^,;|]{0,12}?(?:2 ?的幂|power of (?:2|two))", notes, re.ASCII)
        if type(case.get(size)) is int
    ):
        return False
    try:
        reference.results_for(case)
    except DesignError:
        return False
    return True


def _variants(base: Case, reference: Reference) -> Iterator[Case]:
    """More blocks, and tails. A size that has no block of its own may fill UB, so it only shrinks."""
    tiles = {name: tile_of(name, reference, base) for name in reference.sizes}
    free = [name for name in tiles if tiles[name] or reference.design.value_of(name) is None]
    with_tail = {name: (tile + tile // 2 + 1 if (tile := tiles[name]) else max(1, base[name] - 1)) for name in free}
    yield base | with_tail
    yield base | {name: blocks * tile for blocks, (name, tile) in zip(itertools.cycle([3, 2]), tiles.items()) if tile}
    yield from (base | {name: with_tail[name]} for name in free)
    yield from (base | {name: base[name] + tile} for name, tile in tiles.items() if tile)
    yield from (base | {name: max(1, (tiles[name] or base[name]) // 2)} for name in free)
    yield base | {name: 1 for name in free[:1]}


def listed_plan(reference: Reference) -> Plan:
    """L0 is derived from the shapes if the design lists none. Its performance cases are left out."""
    plan, unread = Plan(), []
    for level, name, cases in _listed(reference):
        if level in plan.levels:
            plan.levels[level] += [_completed(case, reference) for case in cases]
            unread += [f"`{name}`"] * (not cases)
    if unread:
        plan.remarks.append(f"these entries of the test plan give no sizes, and are not run: {', '.join(unread)}")
    if not plan.levels["L0"]:
        plan.levels["L0"] = [
            _completed({"dtype": it}, reference, blocks) for blocks in (1, 2) for it in reference.dtypes
        ]
        plan.remarks.append("the design lists no L0 case, so they are derived from its shapes")
    for level, cases in plan.levels.items():
        plan.levels[level] = [case for number, case in enumerate(cases) if case not in cases[:number]]
    results = reference.results_for(plan.smallest)
    reference.positive = any(it.is_floating_point() and it.isnan().any() for it in results)  # a logarithm or a root
    return plan


def extend_l1(plan: Plan, reference: Reference, multiples: dict[str, str]) -> None:
    """`multiples` gives, for a size that the kernel takes only in whole blocks, the name of the block's."""
    known = [case for cases in plan.levels.values() for case in cases]
    derived: list[Case] = []
    for sizes in _variants(plan.smallest, reference):
        cases = [
            case for it in reference.dtypes if (case := sizes | {"dtype": it}) not in known and case not in derived
        ]
        derived += cases if cases and len(derived) < _MOST_DERIVED and _allows(cases[0], reference, multiples) else []
    plan.levels["L1"] += derived or ([] if plan.levels["L1"] else [plan.smallest])
    if multiples:
        rules = ", ".join(f"{size} of {block}" for size, block in multiples.items())
        plan.remarks.append(f"the design covers only whole blocks, so the derived cases keep to multiples: {rules}")
