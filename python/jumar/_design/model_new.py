"""`model_new_tilelang.py`: the model's own constructor, so that it has the same weights, and a new `forward`."""

import ast
import copy
from collections.abc import Sequence

from jumar._design.errors import UnsupportedError


def _globals_used(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    if isinstance(node, ast.FunctionDef):
        own = {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}.union(
            *map(_names_bound, node.body)
        )
        outside = [node.args, *node.decorator_list, *filter(None, [node.returns])]
        return set().union(*map(_globals_used, node.body)) - own | set().union(*map(_globals_used, outside))
    return set().union(*map(_globals_used, ast.iter_child_nodes(node)))


def _names_bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    parts = list(ast.walk(statement))
    imported = {part.asname or part.name.partition(".")[0] for part in parts if isinstance(part, ast.alias)}
    return imported | {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}


def _only_constructing(definition: ast.ClassDef, called: set[str]) -> ast.ClassDef:
    """Without its description, and without the methods that constructing it does not call."""
    kept = copy.copy(definition)
    body = definition.body[bool(ast.get_docstring(definition)) :]
    kept.body = [node for node in body if not isinstance(node, ast.FunctionDef) or f".{node.name}" in called] or [
        ast.Pass()
    ]
    return kept


def model_new(model_source: str, module: str, builders: Sequence[str], parameters: str, body: str) -> str:
    """`parameters` and `body` are those of `forward`."""
    statements = ast.parse(model_source).body
    model = next((s for s in reversed(statements) if isinstance(s, ast.ClassDef) and s.name == "Model"), None)
    if model is None:
        raise UnsupportedError(
            "Model", "model.py must define it with a `class` statement, for its constructor to be copied"
        )
    # Names of the module, and after a dot those of attributes.
    needed, known = {"Model", ".__init__", ".reset_parameters"}, set[str]()
    while needed != known:
        known = set(needed)
        kept = [
            _only_constructing(s, needed - {".forward"}) if isinstance(s, ast.ClassDef) else s
            for s in statements
            if _names_bound(s) & needed
        ]
        needed = needed.union(*map(_globals_used, kept))
        needed |= {f".{part.attr}" for s in kept for part in ast.walk(s) if isinstance(part, ast.Attribute)}
    for part in (part for statement in kept for part in ast.walk(statement)):
        if isinstance(part, ast.Name) and part.id == "Model":
            part.id = "ModelNew"
        elif isinstance(part, ast.ClassDef) and part.name == "Model":
            part.name = "ModelNew"
        elif isinstance(part, ast.FunctionDef) and ast.get_docstring(part) and len(part.body) > 1:
            del part.body[0]

    imports = [ast.unparse(s) for s in kept if isinstance(s, ast.Import | ast.ImportFrom)]
    listed = ", ".join(builders) if len(builders) < 3 else "(\n" + "".join(f"    {name},\n" for name in builders) + ")"
    parts = [
        "\n".join(dict.fromkeys(["import torch", *imports])) + f"\n\nfrom design.tile_level.{module} import {listed}"
    ]
    for statement in kept:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            parts.append(ast.unparse(statement))
        if getattr(statement, "name", "") == "ModelNew":
            header, _, members = parts[-1].partition("\n")
            forward = f"    def forward({', '.join(filter(None, ['self', parameters]))}):\n{body.rstrip()}"
            kept_members = "" if members.strip() == "pass" else members.lstrip("\n") + "\n\n"
            parts[-1] = f"{header}\n{kept_members}{forward}"
    return "\n\n\n".join(parts) + "\n"
