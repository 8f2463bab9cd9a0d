"""The host function for a kernel from pseudocode."""

import ast
import json
import re

from jumar._develop import source as code
from jumar._develop.design import Design
from jumar._develop.errors import IncompleteError
from jumar._develop.reference import Reference
from jumar._develop.tensors import Tensor, dtypes_in
from jumar._input.text import loosely


def shape_of(tensor: Tensor) -> str:
    if tensor.shape is None:
        raise IncompleteError(f"the shape of `{tensor.name}`, {tensor.stated_shape}, cannot be read")
    return code.as_tuple(tensor.shape)


def _output_indices(design: Design) -> list[int]:
    """The outputs are the kernel's last parameters."""
    return list(range(-(len(design.outputs) or 1), 0))


def jit_options(design: Design, dialect: str) -> str:
    rest = 'target="npuir"' if dialect == "npuir" else "pass_configs=pass_configs"
    return f"out_idx={_output_indices(design)}, {rest}"


class HostWriter:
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
        in_order = [*given.values(), None].index(None)
        arguments = [it if place < in_order else f"{name}={it}" for place, (name, it) in enumerate(given.items()) if it]
        return f"({', '.join(arguments)})"

    def launch(self, entry: ast.FunctionDef, whole: ast.Module, dialect: str) -> str:
        reference, design = self.reference, self.reference.design
        chain, function = entry.name + self.call(entry), entry
        if reference.tensors.keys() & set(re.findall(r"\w+", chain)):  # it is a host function itself
            return f"return {chain}"
        while (
            (inner := self._returned(function))
            and not code.decorator(inner, "prim_func")
            and code.functions_in(inner)[1:]
        ):
            chain, function = chain + self.call(inner), inner
        prim_func = next(
            (it for it in code.functions_in(function) + code.functions_in(whole) if code.decorator(it, "prim_func")),
            None,
        )
        if prim_func is None:
            raise IncompleteError("the pseudocode has no `T.prim_func`")
        builder = next(
            it for it in reversed(code.functions_in(whole)) if prim_func in it.body or it is code.functions_in(whole)[0]
        )
        jit = code.decorator(builder, "jit")
        indices = {it.arg: code.evaluate(ast.unparse(it.value), {}) for it in getattr(jit, "keywords", ())}
        if jit is None:
            indices["out_idx"] = _output_indices(design)
            chain = f"tilelang.compile({chain}, {jit_options(design, dialect)})"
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
        allocation = '{} = torch.empty({}, dtype=getattr(torch, {}), device="npu")'
        lines = [
            allocation.format(name, shape_of(it), reference.dtype_expression(it))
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
            lines += [f"{code.as_tuple(sizes)} = {parameter}.shape"] * any(it != "_" for it in sizes)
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
        return f"def {name}({', '.join(parameters)}):\n" + code.indented("\n".join([*lines, launch]))
