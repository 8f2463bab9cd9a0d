"""A kernel from the design's pseudocode, where that is complete.

It may be a whole builder, a bare `T.prim_func`, or only the `with T.Kernel` block. The design's tables and its tiling
give what the shorter forms leave out.
"""

import ast
import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from jumar._develop import source as code
from jumar._develop.design import Design
from jumar._develop.reference import Reference, with_definitions
from jumar._develop.tensors import Tensor, dtypes_in
from jumar._input.text import loosely


class IncompleteError(Exception):
    """The message says what the pseudocode lacks."""


@dataclass
class Kernel:
    source: str  # defines the host function, which has the golden function's parameters
    origin: str
    options: dict[str, int] = field(default_factory=dict)  # the host function's keywords, which a case may set
    multiples: dict[str, str] = field(default_factory=dict)  # the block that a size must be a multiple of
    mode: str | None = None  # of the NPUIR dialect


def _indented(text: str) -> str:
    return textwrap.indent(text.rstrip("\n"), "    ") + "\n"


def _functions(node: ast.AST) -> list[ast.FunctionDef]:
    return [it for it in ast.walk(node) if isinstance(it, ast.FunctionDef)]


def _as_tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _shape(tensor: Tensor) -> str:
    if tensor.shape is None:
        raise IncompleteError(f"the shape of `{tensor.name}`, {tensor.stated_shape}, cannot be read")
    return _as_tuple(tensor.shape)


def _as_prim_func(block: str, reference: Reference) -> str:
    design = reference.design
    if not design.outputs:
        raise IncompleteError("the design has no table of outputs")
    spelt = {loosely(name): name for name in code.free_names(block)}
    parameters = (
        f"{spelt.get(loosely(it.name), it.name)}: T.Tensor({_shape(it)}, {reference.dtype_expression(it)}),"
        for it in (*design.inputs, *design.outputs)
    )
    return f"@T.prim_func\ndef main(\n{_indented(chr(10).join(parameters))}):\n{_indented(block)}"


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


def _jit_options(design: Design, dialect: str) -> str:
    """The outputs are the kernel's last parameters."""
    rest = 'target="npuir"' if dialect == "npuir" else "pass_configs=pass_configs"
    return f"out_idx={list(range(-(len(design.outputs) or 1), 0))}, {rest}"


def _as_builder(prim_func: str, reference: Reference, dialect: str) -> str:
    design = reference.design
    inputs = [*reference.sizes, *reference.scalars, *design.tiles]
    body = _formulas(code.free_names(prim_func), design, {loosely(name): name for name in inputs})
    body += "\n" * bool(body) + prim_func.rstrip() + f"\n\nreturn {_functions(ast.parse(prim_func))[0].name}\n"
    parameters = [it for it in code.free_names(f"def f():\n{_indented(body)}") if it in inputs or "dtype" in it]
    head = f"@tilelang.jit({_jit_options(design, dialect)})\ndef {design.name}_kernel({', '.join(parameters)}):"
    return f"{head}\n{_indented(body)}"


def _with_formulas(builder: str, design: Design) -> str:
    """A builder may lean on names that the tiling computes from its own parameters."""
    function = _functions(ast.parse(builder))[0]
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


class _Host:
    """Writes the function that takes the golden function's arguments, builds the kernel and calls it."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self.options: dict[str, int] = {}

    def argument(self, name: str, default: ast.expr | None, function: ast.FunctionDef) -> str | None:
        reference, design = self.reference, self.reference.design
        own = [*reference.defaults, *reference.sizes]
        alike = [it for it in own if it == name] or [
            it for it in own if it not in reference.tensors and it.lower() == name.lower()
        ]
        if alike:
            return alike[0]
        if tensor := next((key for key, it in reference.tensors.items() if it.name == name), None):
            return tensor
        if "dtype" in name and (
            default is None or (name == "dtype" or dtypes_in(ast.unparse(default)) == reference.dtypes[:1])
        ):
            return '"float32"' if name.startswith("acc") else "dtype"
        if tile := next((it for it in design.tiles if loosely(it) == loosely(name)), None):
            self.options[tile] = design.tiles[tile]
            return tile
        if default is not None:
            return None
        if (value := design.value_of(name)) is not None:
            return repr(value)
        if len(abbreviated := [it for it in reference.sizes if it.lower().startswith(name.lower())]) == 1:
            return abbreviated[0]
        if name not in code.names_in(function):
            return "None"
        raise IncompleteError(f"the pseudocode's `{function.name}` takes `{name}`, which the design gives no value")

    def call(self, function: ast.FunctionDef) -> str:
        given = {name: self.argument(name, default, function) for name, default in code.parameters_of(function).items()}
        in_order = len(list(given.values())) if None not in given.values() else list(given.values()).index(None)
        arguments = [it if place < in_order else f"{name}={it}" for place, (name, it) in enumerate(given.items()) if it]
        return f"({', '.join(arguments)})"

    def launch(self, entry: ast.FunctionDef, whole: ast.Module, dialect: str) -> str:
        reference, design = self.reference, self.reference.design
        chain, function = entry.name + self.call(entry), entry
        if reference.tensors.keys() & set(re.findall(r"\w+", chain)):  # it is a host function itself
            return f"return {chain}"
        while (inner := self._returned(function)) and not code.decorator(inner, "prim_func") and _functions(inner)[1:]:
            chain, function = chain + self.call(inner), inner
        prim_func = next(
            (it for it in _functions(function) + _functions(whole) if code.decorator(it, "prim_func")), None
        )
        if prim_func is None:
            raise IncompleteError("the pseudocode has no `T.prim_func`")
        builder = next(it for it in reversed(_functions(whole)) if prim_func in it.body or it is _functions(whole)[0])
        jit = code.decorator(builder, "jit")
        indices = {it.arg: code.evaluate(ast.unparse(it.value), {}) for it in getattr(jit, "keywords", ())}
        if jit is None:
            indices["out_idx"] = list(range(-(len(design.outputs) or 1), 0))
            chain = f"tilelang.compile({chain}, {_jit_options(design, dialect)})"
        parameters = prim_func.args.args
        made = [indices.get(key) for key in ("out_idx", "workspace_idx")]
        hidden = {
            index % len(parameters)
            for it in made
            if it is not None
            for index in (it if isinstance(it, list | tuple) else [it])
        }
        passed = [it for place, it in enumerate(parameters) if place not in hidden]
        outputs = [] if made[0] is not None else design.outputs
        tensors = self._tensors_for(passed[: len(passed) - len(outputs)])
        if not outputs:
            return f"return {chain}({', '.join(tensors)})"
        names = [f"{it.name}_out" if it.name in reference.defaults else it.name for it in outputs]
        lines = [
            f'{name} = torch.empty({_shape(it)}, dtype=getattr(torch, {reference.dtype_expression(it)}), device="npu")'
            for name, it in zip(names, outputs, strict=True)
        ]
        return "\n".join([*lines, f"{chain}({', '.join([*tensors, *names])})", f"return {', '.join(names)}"])

    @staticmethod
    def _returned(function: ast.FunctionDef) -> ast.FunctionDef | None:
        name = ast.unparse(function.body[-1]).removeprefix("return ")
        return next((it for it in function.body if isinstance(it, ast.FunctionDef) and it.name == name), None)

    def _tensors_for(self, parameters: list[ast.arg]) -> list[str]:
        tensors = self.reference.tensors
        if len(parameters) != len(tensors):
            theirs = ", ".join(it.arg for it in parameters)
            raise IncompleteError(
                f"the pseudocode's kernel takes ({theirs}), and the golden function ({', '.join(tensors)})"
            )
        by_name = {loosely(it): name for name, tensor in tensors.items() for it in (name, tensor.name)}
        names = [by_name.get(loosely(it.arg), "") for it in parameters]
        names = names if set(names) == set(tensors) else list(tensors)
        for parameter, name in zip(parameters, names, strict=True):
            shape = next(iter(getattr(parameter.annotation, "args", ())), None)
            if isinstance(shape, ast.Tuple | ast.List) and len(shape.elts) != len(tensors[name].shape or ()):
                raise IncompleteError(
                    f"the pseudocode is only a step of the operator: its `{parameter.arg}` is not `{name}`"
                )
        return names

    def function(self, name: str, launch: str, multiples: dict[str, str]) -> str:
        reference, design = self.reference, self.reference.design
        lines, known = [], set(reference.defaults)
        for parameter, tensor in reference.tensors.items():
            sizes = [it if it in reference.sizes and it not in known else "_" for it in tensor.shape or ()]
            known.update(sizes)
            lines += [f"{_as_tuple(sizes)} = {parameter}.shape"] * any(it != "_" for it in sizes)
        if unknown := [it for it in reference.sizes if it not in known and re.search(rf"\b{it}\b", launch)]:
            raise IncompleteError(f"`{unknown[0]}` is no axis of an input, so the kernel cannot be told it")
        if typed := next(
            (key for key, it in reference.tensors.items() if reference.dtype_expression(it) == "dtype"), None
        ):
            lines.append(f'dtype = str({typed}.dtype).removeprefix("torch.")')
            lines.append(
                f'if dtype not in {json.dumps(reference.dtypes)}:\n    raise ValueError(f"{{dtype}} is not supported")'
            )
        elif "dtype" not in known:
            lines.append(f'dtype = "{reference.dtypes[0]}"')
        for size, block in multiples.items():
            step = block if block in self.options or block in known else design.value_of(block) or block
            lines.append(
                f'if {size} % {step}:\n    raise ValueError(f"{size} = {{{size}}} is not a multiple of {{{step}}}")'
            )
        parameters = [
            it if default is None else f"{it}={ast.unparse(default)}" for it, default in reference.defaults.items()
        ]
        parameters += ["*", *(f"{it}={value}" for it, value in self.options.items())] * bool(self.options)
        return f"def {name}({', '.join(parameters)}):\n" + _indented("\n".join([*lines, launch]))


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
    known = {_functions(ast.parse(it))[0].name: it for it in others} | {"pass_configs": _pass_configs(design)}
    source, missing = with_definitions(entry, design, known)
    if missing:
        raise IncompleteError(
            f"the pseudocode uses {', '.join(f'`{it}`' for it in missing[:4])}, which the design does not define"
        )
    whole, host = ast.parse(source), _Host(reference)
    launch = host.launch(_functions(whole.body[-1])[0], whole, dialect)
    multiples = multiples_in(source, reference)
    # A host function of the design's own decides for itself which sizes its kernels get.
    guarded = multiples if "T.Kernel" in entry else {}
    source, _ = with_definitions(f"{source}\n\n{host.function(name, launch, guarded)}", design, known)
    return Kernel(code.english_only(source), "the design's pseudocode", host.options, guarded)
