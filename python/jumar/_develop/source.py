"""Small readings and edits of Python source that keep its layout."""

import ast
import builtins
import io
import symtable
import textwrap
import tokenize
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Located = ast.expr | ast.stmt

_ARITHMETIC = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Constant, ast.Name, ast.Tuple, ast.List, ast.Call)
_CALLS: dict[str, Any] = {"min": min, "max": max, "int": int, "ceildiv": lambda a, b: -(-a // b)}
_LARGEST_EXPONENT = 64


def parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def names_in(node: ast.AST) -> list[str]:
    """In the order of the text."""
    found = sorted((it for it in ast.walk(node) if isinstance(it, ast.Name)), key=lambda it: (it.lineno, it.col_offset))
    return list(dict.fromkeys(it.id for it in found))


def evaluate(expression: str, values: Mapping[str, Any]) -> Any:
    """Arithmetic on numbers and on `values`; None for anything else."""
    tree = parsed(expression.strip().replace("T.ceildiv", "ceildiv"))
    if not tree or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr):
        return None
    whole = ast.Expression(tree.body[0].value)
    for node in ast.walk(whole):
        if not isinstance(node, (*_ARITHMETIC, ast.operator, ast.unaryop, ast.Load)):
            return None
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.LShift):
            exponent = evaluate(ast.unparse(node.right), values)
            if not isinstance(exponent, int | float) or exponent > _LARGEST_EXPONENT:
                return None
    try:
        return eval(compile(whole, "<design>", "eval"), {"__builtins__": _CALLS}, dict(values))
    except (NameError, TypeError, ArithmeticError, ValueError):
        return None


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)


def bound_names(source: str) -> set[str]:
    """At its top level."""
    return {it.get_name() for it in symtable.symtable(source, "<design>", "exec").get_symbols() if it.is_local()}


def free_names(source: str) -> list[str]:
    """Those that it uses, and that neither it nor Python defines."""
    tables = _tables(symtable.symtable(source, "<design>", "exec"))
    used = {it.get_name() for table in tables for it in table.get_symbols() if it.is_global() and it.is_referenced()}
    free = used - bound_names(source) - set(vars(builtins))
    return [name for name in names_in(ast.parse(source)) if name in free]


def text_of(source: str, statement: ast.stmt) -> str:
    """Its whole lines, with its decorators."""
    first = min([statement.lineno, *(it.lineno for it in getattr(statement, "decorator_list", ()))])
    return "\n".join(source.split("\n")[first - 1 : statement.end_lineno]) + "\n"


def edited(source: str, changes: Iterable[tuple[Located, str]]) -> str:
    """Each node's text is replaced. Of two that overlap, the later one is."""
    data = source.encode()
    starts = [0]
    for line in data.split(b"\n"):
        starts.append(starts[-1] + len(line) + 1)
    spans = [
        (starts[it.lineno - 1] + it.col_offset, starts[(it.end_lineno or 0) - 1] + (it.end_col_offset or 0), text)
        for it, text in changes
    ]
    untouched = len(data)
    for begin, end, text in sorted(spans, reverse=True):
        if end <= untouched:
            data, untouched = data[:begin] + text.encode() + data[end:], begin
    return data.decode()


def renamed(source: str, names: Mapping[str, str]) -> str:
    uses = (it for it in ast.walk(ast.parse(source)) if isinstance(it, ast.Name) and it.id in names)
    return edited(source, ((it, names[it.id]) for it in uses))


def english_only(source: str) -> str:
    """Without the comments and docstrings that are not ASCII."""
    lines: list[str | None] = list(source.split("\n"))
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT and not token.string.isascii():
            lines[token.start[0] - 1] = token.line[: token.start[1]].rstrip() or None
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and len(node.body) > 1 and not (ast.get_docstring(node) or "").isascii():
            for number in range(node.body[0].lineno - 1, node.body[0].end_lineno or 0):
                lines[number] = None
    return "\n".join(line.rstrip() for line in lines if line is not None)


def parameters_of(function: ast.FunctionDef) -> dict[str, ast.expr | None]:
    """With their defaults."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults, *arguments.kw_defaults]
    return {it.arg: default for it, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True)}


def decorator(function: ast.FunctionDef, name: str) -> ast.expr | None:
    """The one whose name ends so, called or not."""
    return next((it for it in function.decorator_list if ast.unparse(it).partition("(")[0].endswith(name)), None)


def indented(text: str) -> str:
    return textwrap.indent(text.rstrip("\n"), "    ") + "\n"


def functions_in(node: ast.AST) -> list[ast.FunctionDef]:
    return [it for it in ast.walk(node) if isinstance(it, ast.FunctionDef)]


def as_tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"
