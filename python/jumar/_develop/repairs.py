"""Changes to a kernel's source that may cure a failure. Each is only a guess until the tests have passed."""

import ast
import re
from collections.abc import Callable, Iterator

from jumar._develop import source as code
from jumar._develop.operator_file import kernel_span
from jumar._develop.outcome import Outcome
from jumar._verify.verdict import Verdict

Changes = Iterator[tuple[code.Located, str]]

_NARROW = ("float16", "bfloat16", "half")
_TILE = re.compile(r"^(block|tile)_?\w*$|^b[mnk]$|^[mnk]_l1$", re.IGNORECASE)
_COUNT = re.compile(r"num|count|idx|_id$", re.IGNORECASE)
_SMALLEST_TILE = 16


def _kernel_code(text: str) -> list[ast.stmt]:
    """What is no test, golden function or tolerance: the kernel part, or else whatever holds or configures a kernel."""
    statements = ast.parse(text).body
    if span := kernel_span(text):
        first, last = (text.count("\n", 0, place) + 1 for place in span)
        return [it for it in statements if first <= it.lineno < last]
    builders = [it for it in statements if "T.Kernel" in ast.unparse(it)]
    used = {name for it in builders for name in code.names_in(it)}
    return builders + [it for it in statements if isinstance(it, ast.Assign) and ast.unparse(it.targets[0]) in used]


def _nodes(statements: list[ast.stmt]) -> Iterator[ast.AST]:
    return (node for statement in statements for node in ast.walk(statement))


def _settings(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    """Each name that is assigned, given a default or passed by keyword, with its value."""
    for node in _nodes(statements):
        if isinstance(node, ast.Assign):
            target, value = node.targets[0], node.value
            is_list = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            pairs = zip(target.elts, value.elts, strict=False) if is_list else [(target, value)]  # type: ignore[attr-defined]
            yield from ((ast.unparse(name), it) for name, it in pairs)
        elif isinstance(node, ast.FunctionDef):
            yield from ((name, it) for name, it in code.parameters_of(node).items() if it)
        elif isinstance(node, ast.keyword) and node.arg:
            yield node.arg, node.value


def _wider_accumulators(statements: list[ast.stmt]) -> Changes:
    for name, value in _settings(statements):
        may_be_narrow = isinstance(value, ast.Name) or getattr(value, "value", "") in _NARROW
        if re.match(r"(acc|cal|comp)\w*_?d?type$", name) and may_be_narrow:
            yield value, '"float32"'
        elif isinstance(value, ast.Call) and ast.unparse(value.func) == "T.alloc_L0C":
            yield from ((it, '"float32"') for it in value.args[1:] if "int" not in ast.unparse(it))


def _whole_tails(statements: list[ast.stmt]) -> Changes:
    for node in _nodes(statements):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv) and isinstance(node.left, ast.Name):
            if _TILE.match(ast.unparse(node.right)) and not _COUNT.search(ast.unparse(node.right)):
                yield node, f"(({node.left.id} + {ast.unparse(node.right)} - 1) // {ast.unparse(node.right)})"
        elif (
            isinstance(node, ast.If)
            and isinstance(node.body[0], ast.Raise)
            and re.fullmatch(r"\w+ % \w+", ast.unparse(node.test))
        ):
            yield node, ""  # the guard against tails


def _halved_tiles(statements: list[ast.stmt]) -> Changes:
    for name, value in _settings(statements):
        size = getattr(value, "value", None)
        if _TILE.match(name) and not _COUNT.search(name) and type(size) is int and size % (2 * _SMALLEST_TILE) == 0:
            yield value, str(size // 2)


def _automatic_flags(statements: list[ast.stmt]) -> Changes:
    entry = "tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True"
    for name, value in _settings(statements):
        if name == "pass_configs" and isinstance(value, ast.Dict):
            stated = [
                it
                for key, it in zip(value.keys, value.values, strict=True)
                if key and "auto_sync" in ast.unparse(key).lower()
            ]
            rest = ast.unparse(value)[1:-1]
            yield (stated[0], "True") if stated else (value, f"{{{entry}{', ' * bool(rest)}{rest}}}")
    for node in _nodes(statements):
        jit = code.decorator(node, "jit") if isinstance(node, ast.FunctionDef) else None
        if jit and not re.search("pass_configs|npuir", text := ast.unparse(jit)):
            opening = (
                f"{text[:-1]}, " if text.endswith(")") and not text.endswith("()") else f"{text.removesuffix('()')}("
            )
            yield jit, f"{opening}pass_configs={{{entry}}})"


Repair = tuple[str, Callable[[list[ast.stmt]], Changes]]
_WIDER: Repair = ("accumulates in float32", _wider_accumulators)
_TAILS: Repair = ("covers tails", _whole_tails)
_TILES: Repair = ("halves the tiles", _halved_tiles)
_FLAGS: Repair = ("lets the compiler place the flags", _automatic_flags)


def _worth_trying(outcome: Outcome) -> list[Repair]:
    if outcome.verdict is Verdict.PRECISION_FAIL:
        return [_WIDER, _TAILS]
    by_code = {"capacity": [_TILES], "race": [_FLAGS], "unsupported-dtype": [_WIDER], "uninitialized": [_TAILS]}
    return by_code.get(outcome.fault.code, []) if outcome.fault else [_TAILS]


def repairs_of(text: str, outcome: Outcome) -> Iterator[tuple[str, str]]:
    """What each does, and the file after it."""
    for what, changes in _worth_trying(outcome) if code.parsed(text) else ():
        repaired = code.edited(text, changes(_kernel_code(text)))
        if (tree := code.parsed(repaired)) and ast.dump(tree) != ast.dump(ast.parse(text)):
            yield what, repaired
