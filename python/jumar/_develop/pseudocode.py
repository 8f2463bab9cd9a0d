"""A kernel from the design's pseudocode, where that is complete.

It may be a whole builder, a bare `T.prim_func`, or only the `with T.Kernel` block. The design's tables and its tiling
give what the shorter forms leave out.
"""

import ast
import re

from jumar._develop import source as code
from jumar._develop.definitions import with_definitions
from jumar._develop.design import Design
from jumar._develop.errors import IncompleteError
from jumar._develop.host import HostWriter, jit_options, shape_of
from jumar._develop.operator_file import Kernel
from jumar._develop.reference import Reference
from jumar._input.text import loosely


def _as_prim_func(block: str, reference: Reference) -> str:
    design = reference.design
    if not design.outputs:
        raise IncompleteError("the design has no table of outputs")
    spelt = {loosely(name): name for name in code.free_names(block)}
    parameters = (
        f"{spelt.get(loosely(it.name), it.name)}: T.Tensor({shape_of(it)}, {reference.dtype_expression(it)}),"
        for it in (*design.inputs, *design.outputs)
    )
    return f"@T.prim_func\ndef main(\n{code.indented(chr(10).join(parameters))}):\n{code.indented(block)}"


def _formulas(names: list[str], design: Design, known: dict[str, str]) -> str:
    """Assignments for those of `names` that the design computes from `known`, which gives spellings."""
    lines: dict[str, str] = {}

    def define(name: str) -> None:
        formula = design.definitions.get(name, "")
        used = [it for it in code.names_in(ast.parse(formula)) if it != name] if not formula.startswith("{") else []
        if name in lines or loosely(name) in known or not used or name == "pass_configs":
            return
        lines[name] = ""
        for it in used:
            define(it)
        del lines[name]
        lines[name] = (
            f"{name} = {code.renamed(formula, {it: known[loosely(it)] for it in used if loosely(it) in known})}\n"
        )

    for name in names:
        define(name)
    return "".join(lines.values())


def _as_builder(prim_func: str, reference: Reference, dialect: str) -> str:
    design = reference.design
    inputs = [*reference.sizes, *reference.scalars, *design.tiles]
    body = _formulas(code.free_names(prim_func), design, {loosely(name): name for name in inputs})
    body += "\n" * bool(body) + prim_func.rstrip() + f"\n\nreturn {code.functions_in(ast.parse(prim_func))[0].name}\n"
    parameters = [it for it in code.free_names(f"def f():\n{code.indented(body)}") if it in inputs or "dtype" in it]
    head = f"@tilelang.jit({jit_options(design, dialect)})\ndef {design.name}_kernel({', '.join(parameters)}):"
    return f"{head}\n{code.indented(body)}"


def _with_formulas(builder: str, design: Design) -> str:
    """A builder may lean on names that the tiling computes from its own parameters."""
    function = code.functions_in(ast.parse(builder))[0]
    lines = _formulas(code.free_names(builder), design, {loosely(name): name for name in code.parameters_of(function)})
    first = function.body[bool(ast.get_docstring(function))]
    line = min([first.lineno, *(it.lineno for it in getattr(first, "decorator_list", ()))])
    text = builder.split("\n")
    return "\n".join(
        [*text[: line - 1], *(" " * first.col_offset + it for it in lines.splitlines()), *text[line - 1 :]]
    )


def _pass_configs(design: Design) -> str:
    stated = design.definitions.get("pass_configs") or next(
        iter(re.findall(r"pass_configs\s*=\s*(\{[^}]*\})", design.text)), ""
    )
    if code.parsed(stated) and stated.strip("{} \n"):
        return f"pass_configs = {stated}"
    keys = () if design.is_expert else ("AUTO_SYNC", "MEMORY_PLANNING", "AUTO_CV_COMBINE", "AUTO_CV_SYNC")
    return "pass_configs = {\n" + "".join(f"    tilelang.PassConfigKey.TL_ASCEND_{it}: True,\n" for it in keys) + "}"


def _builders(reference: Reference, dialect: str) -> list[str]:
    """The text of each top-level function."""
    design = reference.design
    blocks = design.pseudocode
    first = next((it for it in blocks if "T.Kernel" in it), None)
    if first is None:
        raise IncompleteError("the design has no pseudocode with a `T.Kernel`")
    if not (tree := code.parsed(first)):
        raise IncompleteError("the pseudocode is not Python")
    if any(isinstance(it, ast.Constant) and it.value is ... for it in ast.walk(tree)):
        raise IncompleteError("the pseudocode leaves parts out with `...`")
    launching = next(it for it in tree.body if "T.Kernel" in ast.unparse(it) or it is tree.body[-1])
    if not isinstance(launching, ast.FunctionDef):
        return [_as_builder(_as_prim_func(code.text_of(first, launching), reference), reference, dialect)]
    if code.decorator(launching, "prim_func"):
        return [_as_builder(code.text_of(first, launching), reference, dialect)]
    functions = {
        it.name: _with_formulas(code.text_of(block, it), design)
        for block in reversed(blocks)
        for it in reversed(getattr(code.parsed(block), "body", ()))
        if isinstance(it, ast.FunctionDef) and not code.decorator(it, "prim_func")
    }
    # The entry is whatever leads to the first kernel, and nothing else leads to.
    entry, seen = launching.name, set()
    while callers := [name for name, it in functions.items() if name not in seen and entry in code.free_names(it)]:
        seen.add(entry := callers[0])
    return [functions.pop(entry), *functions.values()]


def multiples_in(source: str, reference: Reference) -> dict[str, str]:
    """Sizes that are divided by a block size with no care for the rest, or rounded up to one."""
    sizes = {name.lower(): name for name in reference.sizes}
    found = re.findall(r"(?<![\w)] [-+*] )\b(\w+) // ([A-Za-z_]\w*)", ast.unparse(ast.parse(source)))
    found += re.findall(r"\((\w+) \+ (\w+) - 1\) // \2 \* \2", source)
    blocks = ((sizes.get(size.lower()), block) for size, block in found)
    return {size: block for size, block in blocks if size and type(reference.design.value_of(block)) is int}


def kernel_from_pseudocode(reference: Reference, name: str, dialect: str) -> Kernel:
    design = reference.design
    entry, *others = _builders(reference, dialect)
    known = {code.functions_in(ast.parse(it))[0].name: it for it in others} | {"pass_configs": _pass_configs(design)}
    source, missing = with_definitions(entry, design, known)
    if missing:
        raise IncompleteError(
            f"the pseudocode uses {', '.join(f'`{it}`' for it in missing[:4])}, which the design does not define"
        )
    whole, host = ast.parse(source), HostWriter(reference)
    launch = host.launch(code.functions_in(whole.body[-1])[0], whole, dialect)
    multiples = multiples_in(source, reference)
    # A host function of the design's own decides for itself which sizes its kernels get.
    guarded = multiples if "T.Kernel" in entry else {}
    source, _ = with_definitions(f"{source}\n\n{host.function(name, launch, guarded)}", design, known)
    return Kernel(code.english_only(source), "the design's pseudocode", host.options, guarded)
