"""The design's golden function, and the function that makes its arguments for a case."""

import ast
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from jumar._develop import source as code
from jumar._develop.definitions import is_declaration, with_definitions
from jumar._develop.design import Design
from jumar._develop.errors import DesignError
from jumar._develop.tensors import IDENTIFIER, Tensor
from jumar._input.text import loosely

Case = dict[str, Any]  # sizes and scalars by name, and "dtype"

PRODUCT_SIZES = ["M", "N", "K"]  # in the order in which a design lists them
_STRUCTURED = re.compile(r"seqlens|offsets?\b|metadata|indptr|sizes\b|偏移|边界|元数据", re.IGNORECASE)
_INDEX = re.compile(r"idx|index|indices|\bids?\b|label|target|索引|下标", re.IGNORECASE)
_MASK = re.compile(r"mask|掩码|cond", re.IGNORECASE)


def _golden_of(design: Design) -> tuple[str, ast.FunctionDef]:
    blocks = design.code_under(r"golden|验证|verif")
    functions = [
        (block, it)
        for block in blocks
        for it in getattr(code.parsed(block), "body", ())
        if isinstance(it, ast.FunctionDef)
    ]
    called = {name for _, function in functions for name in code.names_in(function)}
    ranked = sorted(functions, key=lambda it: (not re.search("golden|ref", it[1].name), it[1].name in called))
    if ranked and is_declaration(ranked[0][1]):
        return ranked[0]
    for block in blocks:
        try:
            ast.parse(block)
        except SyntaxError as error:
            raise DesignError(
                f"the golden function is not Python: {error.msg}, in `{(error.text or '').strip()}`"
            ) from None
    raise DesignError("the design has no golden function: give one in PyTorch, in a Python block under `Golden 函数`")


def _on_the_cpu(source: str) -> str:
    changes: list[tuple[code.Located, str]] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in ("npu", "cuda"):
            changes.append((node, f"{ast.get_source_segment(source, node.func.value)}.cpu()"))
        elif isinstance(node, ast.Constant) and re.fullmatch(r"(npu|cuda)(:\d+)?", str(node.value)):
            changes.append((node, '"cpu"'))
    return code.edited(source, changes)


@dataclass
class Reference:
    design: Design
    source: str  # defines `name`
    name: str
    defaults: dict[str, ast.expr | None]  # of all its parameters
    tensors: dict[str, Tensor] = field(default_factory=dict)  # by parameter
    positive: bool = False  # whether its inputs must be

    @property
    def dtypes(self) -> tuple[str, ...]:
        """Those that the operator is for."""
        stated = [it.dtypes for it in (*self.tensors.values(), *self.design.inputs, *self.design.outputs) if it.dtypes]
        return next((it for it in stated if "float" in it[0]), stated[0] if stated else ("float16",))

    @property
    def scalars(self) -> list[str]:
        return [name for name in self.defaults if name not in self.tensors]

    @property
    def sizes(self) -> list[str]:
        """The names in its inputs' shapes that a case chooses."""
        symbols = dict.fromkeys(name for tensor in self.tensors.values() for name in tensor.symbols)
        outputs = {name.partition("_")[0] for tensor in self.design.outputs for name in tensor.symbols}
        symbols |= dict.fromkeys(name for name in self.scalars if name in outputs)
        return [name for name in symbols if name not in self.design.tiles]

    @property
    def is_product(self) -> bool:
        return sorted(self.sizes) == sorted(PRODUCT_SIZES)

    def dtype_expression(self, tensor: Tensor) -> str:
        return "dtype" if len(tensor.dtypes) != 1 or tensor.dtypes == self.dtypes else f'"{tensor.dtypes[0]}"'

    def _is_float(self, tensor: Tensor) -> bool:
        return "float" in (tensor.dtypes or self.dtypes)[0]

    def _range_of(self, name: str, tensor: Tensor) -> str:
        """More arguments for `sample`."""
        if self._is_float(tensor):
            is_uniform = any(
                {name, tensor.name} & set(IDENTIFIER.findall(it))
                for it in re.findall(r"\brand\(([^)]*)", self.design.text)
            )
            return ", 0, 1" if is_uniform else ", 0.5, 2" if self.positive else ""
        if stated := re.search(r"\[\s*(-?\w+)\s*,\s*(\w+)\s*\)", tensor.note, re.ASCII):
            return f", {stated[1]}, {stated[2]}"
        if _STRUCTURED.search(tensor.note):
            way = f"give a Python block in the test plan that sets it, such as `{tensor.name} = torch.tensor([0, N])`"
            raise DesignError(
                f"`{tensor.name}` holds offsets or sizes, and the design has no code that makes them: {way}"
            )
        indexed = next((it.shape for it in self.tensors.values() if it is not tensor and it.shape), None)
        if _INDEX.search(tensor.note) and indexed and not _MASK.search(tensor.note):
            return f", 0, min([{', '.join(indexed)}])"
        return ", 0, 2" if _MASK.search(tensor.note) or tensor.dtypes == ("bool",) else ""

    def _preparation(self) -> list[str]:
        """The test plan's own statements on the inputs: `mask[:, 0] = 1`, or the whole of an integer one."""
        tensors = {loosely(it): name for name, tensor in self.tensors.items() for it in (name, tensor.name)}
        lines = []
        for block in self.design.code_under("测试|test"):
            for statement in getattr(code.parsed(block), "body", ()):
                text = _on_the_cpu(ast.unparse(statement))
                others = set(code.free_names(text)) - {"torch", "dtype", *self.sizes}
                if not isinstance(statement, ast.Assign) or any(loosely(it) not in tensors for it in others):
                    continue
                target = statement.targets[0]
                name = tensors.get(loosely(code.names_in(target)[0]))
                if name and (isinstance(target, ast.Subscript) or not self._is_float(self.tensors[name])):
                    used = (it for it in code.names_in(statement) if it not in self.sizes)
                    lines.append(code.renamed(text, {it: tensors.get(loosely(it), it) for it in used}))
        return lines

    def arguments_source(self) -> str:
        """Defines `arguments_for`, which takes a case as keywords."""
        symbols = [name for tensor in self.tensors.values() for name in tensor.symbols]
        keywords = []
        for name in dict.fromkeys([*symbols, *self.scalars]):
            default = self.defaults.get(name)
            value = self.design.value_of(name) if default is None else ast.unparse(default)
            keywords.append(name if name in self.sizes or value is None else f"{name}={value}")
        prepared = self._preparation()
        body = [
            f"{name} = sample([{', '.join(it.shape or ())}], {self.dtype_expression(it)}{self._range_of(name, it)})"
            for name, it in self.tensors.items()
            if not any(line.startswith(f"{name} = ") for line in prepared)
        ]
        body += [*prepared, f"return [{', '.join(self.defaults)}]"]
        keywords += ["dtype"] * ("dtype" not in self.scalars)
        return f"def arguments_for(*, {', '.join(keywords)}, **_):\n" + textwrap.indent("\n".join(body), "    ") + "\n"

    def load(self) -> tuple[Callable[..., Any], Callable[..., list[Any]]]:
        """The golden function and `arguments_for`."""
        namespace: dict[str, Any] = {}
        text = f"import torch\nimport tilelang.language as T\n{self.source}\n{SAMPLE}\n{self.arguments_source()}"
        exec(compile(text, str(self.design.path), "exec"), namespace)
        return namespace[self.name], namespace["arguments_for"]

    def results_for(self, case: Case) -> list[torch.Tensor]:
        try:
            golden, arguments_for = self.load()
            results = golden(*arguments_for(**case))
        except DesignError:
            raise
        except Exception as error:
            shapes = ", ".join(f"`{name}` {it.stated_shape}" for name, it in self.tensors.items())
            cause = str(error).partition("\n")[0]
            raise DesignError(
                f"the golden function fails on {shapes} with {case}: {type(error).__name__}: {cause}"
            ) from None
        listed = results if isinstance(results, list | tuple) else [results]
        if not (tensors := [torch.as_tensor(it) for it in listed if it is not None]):
            raise DesignError("the golden function returns no tensor, so there is nothing to compare")
        return tensors


SAMPLE = '''def sample(shape, dtype, low=None, high=None):
    """Normal values or small integers; or uniform ones from `low` to below `high`."""
    dtype = getattr(torch, dtype)
    if not dtype.is_floating_point:
        return torch.randint(*((0 if dtype == torch.uint8 else -8, 8) if low is None else (low, high)), shape).to(dtype)
    return (torch.randn(shape) if low is None else low + (high - low) * torch.rand(shape)).to(dtype)
'''


def _bind(reference: Reference, is_given: Callable[[str], bool]) -> None:
    """Finds each parameter's tensor: by name in the table, then by name in the text, then by position."""
    design, defaults = reference.design, reference.defaults
    unused = list(design.inputs)
    for name in defaults:
        if tensor := next((it for it in unused if loosely(it.name) == loosely(name)), None):
            reference.tensors[name] = tensor
            unused.remove(tensor)
    rest = [name for name in reference.scalars if defaults[name] is None and not is_given(name)]
    in_prose = {loosely(it.name): it for it in design.tensors_in_prose}
    stems = [name.lower().partition("_")[0] for name in rest]
    if rest and all(stem in in_prose and len(stem) > 1 for stem in stems):
        unused = [replace(in_prose[stem], dtypes=reference.dtypes) for stem in stems]
    if len(rest) > len(unused):
        where = "a row under `输入张量`, or a value in the test plan"
        raise DesignError(
            f"the golden function takes `{rest[len(unused)]}`, and the design has no such input: give it {where}"
        )
    bound = reference.tensors | dict(zip(rest, unused, strict=False))
    reference.tensors = {name: bound[name] for name in defaults if name in bound}
    for tensor in reference.tensors.values():
        if tensor.shape is None:
            raise DesignError(
                f"the shape of `{tensor.name}`, {tensor.stated_shape}, is not a list of sizes such as (M, N)"
            )


def reference_of(design: Design) -> Reference:
    block, function = _golden_of(design)
    name = f"golden_{design.name}"
    text = re.sub(rf"\bdef {function.name}\b", f"def {name}", code.text_of(block, function), count=1)
    source, missing = with_definitions(code.renamed(text, {function.name: name}), design)
    if missing:
        raise DesignError(f"the golden function uses `{missing[0]}`, which the design does not define")
    reference = Reference(design, code.english_only(_on_the_cpu(source)), name, code.parameters_of(function))

    tests = design.under("测试|用例|test")
    symbols = {symbol for tensor in design.inputs for symbol in tensor.symbols}

    def is_given(parameter: str) -> bool:
        in_tests = any(parameter in row for it in tests for row in it.rows)
        in_tests |= any(re.search(rf"\b{parameter}\s*[=∈]", it.text) for it in tests)
        return in_tests or parameter in symbols or design.value_of(parameter) is not None

    _bind(reference, is_given)
    return reference
