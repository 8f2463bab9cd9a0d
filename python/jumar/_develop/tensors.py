"""The tables of a design that give tensors: their names, shapes and dtypes."""

import ast
import re
from dataclasses import dataclass

from jumar._develop.document import Row, Section, cell
from jumar._develop.source import names_in, parsed

_SPELLINGS = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}
_SHORT = {"fp": "float", "f": "float", "bf": "bfloat", "i": "int", "u": "uint"}
_DTYPE = re.compile(
    r"(?<![a-z0-9_])(?:(bfloat|float|u?int|fp|bf|f|i|u)(8|16|32|64)|(half|float|double|int|long|bool))(?![a-z0-9_])"
)
IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[str, ...] | None  # Python expressions; None if the design's cannot be read
    dtypes: tuple[str, ...]  # none: that of the first input
    note: str = ""
    stated_shape: str = ""

    @property
    def symbols(self) -> list[str]:
        names = (name for size in self.shape or () for name in names_in(ast.parse(size)))
        return [name for name in dict.fromkeys(names) if name not in ("T", "min", "max") or name in (self.shape or ())]


def dtypes_in(text: str) -> tuple[str, ...]:
    found = _DTYPE.findall(text.lower())
    names = (_SPELLINGS.get(word, word) or _SHORT.get(kind, kind) + bits for kind, bits, word in found)
    return tuple(dict.fromkeys(names))


def bracketed(text: str) -> list[str]:
    """What stands inside each outermost pair of round or square brackets."""
    found, depth, begin = [], 0, 0
    for place, letter in enumerate(text):
        if letter in "([":
            begin, depth = begin if depth else place + 1, depth + 1
        elif letter in ")]" and depth:
            depth -= 1
            found += [text[begin:place]] * (depth == 0)
    return found


def shape_in(text: str) -> tuple[str, ...] | None:
    inside = next(iter(bracketed(text)), None)
    sizes = re.sub(r"\s*\*\s*|(?<=\d)x(?=\d)|\s+x\s+", ",", text) if inside is None else inside
    sizes = re.sub(r"\\text|[{}]", "", sizes).replace("\\cdot", "*").replace("、", ",")
    sizes = re.sub(r"\bceil\(([^()/]+)/([^()/]+)\)", r"T.ceildiv(\1, \2)", sizes)
    tree = parsed(f"[{re.sub('(?<!/)/(?!/)', '//', sizes)}]") if sizes.isascii() and sizes.strip() else None
    listed = tree.body[0].value if tree and isinstance(tree.body[0], ast.Expr) else None
    if not isinstance(listed, ast.List) or "..." in sizes or any(isinstance(it, ast.Starred) for it in listed.elts):
        return None
    return tuple(map(ast.unparse, listed.elts))


def tensors_in(rows: list[Row], earlier: list[Tensor]) -> list[Tensor]:
    """A row whose shape is a dash or the word for a scalar gives no tensor."""
    tensors: list[Tensor] = []
    for row in rows:
        stated = cell(row, "shape|形状|维度")
        names = cell(row, "参数|张量|名|数据$|name|tensor|buffer|param") or next(iter(row.values()), "")
        if re.fullmatch(r"[-—/]*|\(\s*\)|.*(标量|scalar).*|n/a", stated, re.IGNORECASE):
            continue
        known = {it.name: it for it in (*earlier, *tensors)}
        model = next((known[name] for name in IDENTIFIER.findall(stated) if name in known), None)
        is_alike = re.search("same|同|一致", stated, re.IGNORECASE) and "," not in stated
        shape = (model or next(iter(known.values()))).shape if is_alike and known else shape_in(stated)
        dtypes = dtypes_in(cell(row, "dtype|类型|type"))
        for name in IDENTIFIER.findall(names.partition("(")[0]):
            tensors.append(Tensor(name, shape, dtypes, " ".join(row.values()), stated))
    return tensors


def tensors_in_prose(sections: list[Section]) -> list[Tensor]:
    """Lines such as `Input: (B, C, H, W)`."""
    lines = (re.match(r"([A-Za-z_]\w*)\s*:\s*([(\[].*)", line, re.ASCII) for it in sections for line in it.lines)
    return [Tensor(it[1], shape, (), it[0], it[2]) for it in lines if it and (shape := shape_in(it[2]))]
