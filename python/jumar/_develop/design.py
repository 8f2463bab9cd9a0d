"""What DESIGN.md says. Sections are found by their titles, since their numbers vary."""

import ast
import functools
import keyword
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jumar._develop.document import Row, Section, cell, read_sections, under
from jumar._develop.source import evaluate, names_in, parsed
from jumar._develop.tensors import IDENTIFIER, Tensor, dtypes_in, tensors_in, tensors_in_prose
from jumar._input.errors import InputError
from jumar._input.text import loosely

# The template's defaults, then the finer standard's. Each is atol and rtol.
_USUAL_TOLERANCE = {"float16": (1e-2, 1e-2), "float32": (1e-4, 1e-4), "bfloat16": (1e-2, 5e-3)}
_NUMBER = r"(\d+\.?\d*(?:e-?\d+)?|\.\d+)"
_STATED = rf"\s*[=:]\s*(?:[ar]tol\s*=\s*)?{_NUMBER}"
_TILE = re.compile(r"block|tile|^b[mnk]$|^[mnk]_l[01]$", re.IGNORECASE)
_COUNT = re.compile(r"num|count|total|idx|_id$|options|pool", re.IGNORECASE)
# These parts tell of the GPU's kernel, or of ways that were not taken.
_NOT_THE_PLAN = r"源算子|迁移分析|算法调研|差异|附录|appendix"


class Design:
    def __init__(self, path: Path) -> None:
        self.path = path
        everything = read_sections(path)
        self.title = next((it.title for it in everything if it.title), "")
        self.sections = [it for it in everything if not re.search(_NOT_THE_PLAN, it.path, re.IGNORECASE)]

    def under(self, pattern: str) -> list[Section]:
        return under(self.sections, pattern)

    def code_under(self, pattern: str) -> list[str]:
        return [code for section in self.under(pattern) for code in section.code]

    @functools.cached_property
    def text(self) -> str:
        return "\n".join(part for it in self.sections for part in (it.title, it.text, *it.code))

    @functools.cached_property
    def name(self) -> str:
        stated = [line for it in self.under("算子名|operator name") for line in it.lines]
        stated += re.findall(r"算子名称?\s*[:|]\s*(.+)", self.text)
        for text in (*stated, self.title, self.path.absolute().parent.name):
            if words := re.match(r"\W*([A-Za-z_][A-Za-z0-9_]*(?:[ -][A-Za-z0-9_]+)*)", text):
                name = re.sub(r"(?i)[ _-](operator |op )?design( document)?$", "", words[1])
                name = re.sub(r"[ -]", "_", name).lower().rstrip("_")
                return name + "_op" * keyword.iskeyword(name)
        raise InputError(f"{self.path} has no operator name in Latin letters: give one under `算子名称`")

    @property
    def is_expert(self) -> bool:
        """A mixed design counts, since it names its memories."""
        chosen = re.search(
            r"(?:选定模式|选型结论|编程模式|mode)\s*[:|]\s*(developer|expert|混合)", self.text, re.IGNORECASE
        )
        return chosen is not None and chosen[1].lower() != "developer"

    def _rows(self, own: str, other: str) -> list[Row]:
        """Of the first section about only `own`; else those rows of a shared table that say so."""
        for section in self.sections:
            rows = [row for row in section.rows if cell(row, "shape|形状|维度")]
            if rows and re.search(own, section.title, re.IGNORECASE):
                if not re.search(other, section.title, re.IGNORECASE):
                    return rows
                if marked := [row for row in rows if any(re.match(own, it, re.IGNORECASE) for it in row.values())]:
                    return marked
        return []

    @functools.cached_property
    def inputs(self) -> list[Tensor]:
        return tensors_in(self._rows("输入|input", "输出|output"), [])

    @functools.cached_property
    def outputs(self) -> list[Tensor]:
        return tensors_in(self._rows("输出|output", "输入|input"), self.inputs)

    @property
    def buffers(self) -> list[Tensor]:
        return tensors_in(self._rows("缓冲|buffer", "host|pytorch"), self.inputs)

    @property
    def tensors_in_prose(self) -> list[Tensor]:
        return tensors_in_prose(self.sections)

    @property
    def pseudocode(self) -> list[str]:
        """The section meant for it comes first."""
        everywhere = [code for it in self.sections for code in it.code if "T.Kernel" in code]
        return list(dict.fromkeys([*self.code_under("计算伪代码|(?<!循环)伪代码|pseudo"), *everywhere]))

    @property
    def api_names(self) -> list[str]:
        """Each `T.name` of its pseudocode and of its table of calls."""
        cells = [
            cell(row, "api") for it in self.under("api 映射|api mapping") if "确认" not in it.title for row in it.rows
        ]
        code = [re.sub("#.*", "", it) for it in self.code_under("计算伪代码|pseudo")]
        names = re.findall(r"(?<![\w.])T\.((?:tile\.)?\w+)(?![\w*.])", "\n".join([*code, *cells]), re.ASCII)
        return [name for name in dict.fromkeys(names) if not name.endswith(("xxx", "_")) and name != "tile"]

    def _assignments(self) -> Iterator[tuple[str, str]]:
        """The most authoritative first."""
        tiling = self.code_under("tiling|分块|划分")
        for code in dict.fromkeys([*tiling, *(code for it in self.sections for code in it.code)]):
            tree = parsed(code)
            for statement in tree.body if tree else ():
                if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
                    target, value = statement.targets[0], statement.value
                    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                        yield from zip(map(ast.unparse, target.elts), map(ast.unparse, value.elts), strict=False)
                    else:
                        yield ast.unparse(target), ast.get_source_segment(code, value) or ""
            if not tree and code in tiling:
                yield from re.findall(r"^(\w+)\s*=([^#\n]+)", code, re.MULTILINE)
        for section in self.under("tiling|分块|划分|配置|参数"):
            for row in section.rows:
                name, number, *_ = *row.values(), "", ""
                if isinstance(evaluate(number, {}), int | float):
                    yield name, number
            yield from re.findall(rf"([A-Za-z_]\w*)\s*=\s*{_NUMBER}(?![\w*+/-])", section.text, re.ASCII)
        for code in (code for it in self.sections for code in it.code):
            yield from re.findall(rf"^\s+([A-Z][A-Z0-9_]+) = {_NUMBER}\s*(?:#.*)?$", code, re.MULTILINE)

    @functools.cached_property
    def definitions(self) -> dict[str, str]:
        """A Python expression for each name that it gives a value or a formula."""
        found: dict[str, str] = {}
        for name, value in self._assignments():
            if IDENTIFIER.fullmatch(name) and parsed(value.strip()):
                found.setdefault(name, value.strip())
        # An autotuner's first candidates stand for the sizes that are chosen among them.
        for name, value in list(found.items()):
            size, choices = re.sub("_(options|pool|candidates)$", "", name), evaluate(value, {})
            if size != name and isinstance(choices, list) and choices and evaluate(found.get(size, ""), {}) is None:
                found[size] = repr(choices[0])
        numbers = {name: evaluate(value, {}) for name, value in found.items()}
        # A table may give a number, and beside it the formula that it comes from.
        for row in (row for section in self.sections for row in section.rows):
            name, formula = next(iter(row.values()), ""), " ".join(row.values()).rpartition("=")[2].strip()
            if numbers.get(name) and IDENTIFIER.search(formula) and evaluate(formula, numbers) == numbers[name]:
                found[name] = formula.replace("/", "//") if formula.count("/") == 1 and name not in formula else formula
        return {"VEC_NUM": "2"} | {name: value for name, value in found.items() if value != name}

    def spelling_of(self, name: str) -> str | None:
        """That of the definition which `name` means."""
        alike = (it for it in self.definitions if len(name) > 1 and loosely(it) == loosely(name))
        return name if name in self.definitions else next(alike, None)

    def value_of(self, name: str, given: Mapping[str, Any] = {}, depth: int = 8) -> Any:
        """A number or a string, or None. `given` wins over the design."""
        spelling = self.spelling_of(name)
        known = [value for it, value in given.items() if it == name or (len(it) > 1 and loosely(it) == loosely(name))]
        if known or spelling is None or depth == 0:
            return known[0] if known else None
        formula = self.definitions[spelling]
        values = {it: self.value_of(it, given, depth - 1) for it in names_in(ast.parse(formula))}
        value = evaluate(formula, {it: value for it, value in values.items() if value is not None})
        return value if isinstance(value, int | float | str) else None

    @functools.cached_property
    def tiles(self) -> dict[str, int]:
        """Its block sizes, in its own order."""
        sizes = {name: evaluate(value, {}) for name, value in self.definitions.items()}
        named = (name for name in sizes if _TILE.search(name) and not _COUNT.search(name))
        unique = {loosely(name): name for name in reversed([name for name in named if type(sizes[name]) is int])}
        return {name: sizes[name] for name in sizes if name in unique.values() and sizes[name] > 0}

    @functools.cached_property
    def _stated_tolerances(self) -> dict[str, tuple[float, float]]:
        """The empty name stands for every dtype."""
        found: dict[str, tuple[float, float]] = {}

        def note(dtypes: str, atol: re.Match[str] | None, rtol: re.Match[str] | None) -> None:
            if atol and rtol:
                for dtype in dtypes_in(dtypes) or [""]:
                    found.setdefault(dtype, (float(atol[1]), float(rtol[1])))

        for section in self.under("精度|容差|验证标准|tolerance|precision"):
            for row in section.rows:
                numbers = (re.search(_NUMBER, cell(row, it).lower()) for it in ("atol|绝对", "rtol|相对"))
                note(next(iter(row.values()), ""), *numbers)
            for line in section.lines if not found else ():
                note(line, *(re.search(f"{it}{_STATED}", line.lower()) for it in ("atol", "rtol")))
        return found

    def tolerance(self, dtype: str) -> tuple[float, float]:
        """atol and rtol."""
        stated = self._stated_tolerances
        return stated.get(dtype) or stated.get("") or _USUAL_TOLERANCE.get(dtype, (0.0, 0.0))
