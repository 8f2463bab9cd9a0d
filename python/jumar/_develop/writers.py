"""The three sources of a kernel: the design's pseudocode, the planner and a language model."""

import ast
import functools
import re
from dataclasses import dataclass
from typing import Any

import torch

from jumar import _core
from jumar._design.errors import UnsupportedError
from jumar._design.plan import plan_function
from jumar._design.wrapper import host_fault
from jumar._develop import source as code
from jumar._develop.cases import Plan, extend_l1, listed_plan, tile_of
from jumar._develop.design import Design
from jumar._develop.errors import DesignError, IncompleteError
from jumar._develop.feasibility import check_buffers, check_calls, dialect_of
from jumar._develop.operator_file import Kernel, host_name
from jumar._develop.pseudocode import kernel_from_pseudocode
from jumar._develop.reference import PRODUCT_SIZES, reference_of
from jumar._input.errors import InputError
from jumar._llm import Conversation, LanguageModel, python_in
from jumar._tilelang import names

_INSTRUCTIONS = """You write TileLang kernels for Ascend NPUs, in the {title}. Reply with one Python block, with \
English comments, that imports only tilelang, tilelang.language as T and torch. It defines the kernel's builder, and \
the host function `{host}`, which has the golden function's parameters, takes tensors on `npu` and returns what the \
golden function returns. The kernel does all the arithmetic: the host function only creates and reshapes tensors. \
Handle sizes that the blocks do not divide. These are all the calls that exist:
{calls}"""


class RefusedError(Exception):
    """A model's kernel cannot be tested as it is. The message tells it why."""


class NoKernelError(DesignError):
    """The design is sound as far as can be seen, but neither its pseudocode nor the planner gives a kernel."""


@dataclass
class Writer:
    design: Design
    chip: _core.Chip

    def __post_init__(self) -> None:
        check_calls(self.design)
        self.dialect = dialect_of(self.design)
        self.reference = reference_of(self.design)
        self.plan: Plan = listed_plan(self.reference)
        self.host = host_name(self.reference)

    def _mode(self, is_expert: bool) -> str | None:
        return None if self.dialect != "npuir" else "Expert" if is_expert else "Developer"

    def first(self) -> Kernel:
        """It also adds to the plan the L1 cases that this kernel must pass."""
        try:
            kernel = kernel_from_pseudocode(self.reference, self.host, self.dialect)
            kernel.mode = self._mode(self.design.is_expert)
            extend_l1(self.plan, self.reference, kernel.multiples)
            return kernel
        except IncompleteError as lack:
            check_buffers(self.design, self.plan.smallest, self.chip)
            try:
                kernel = self.planned()
            except NoKernelError as refusal:
                raise NoKernelError(f"{lack}; and {refusal}") from None
            self.plan.remarks.append(f"{lack}, so the kernel is planned from the golden function")
            return kernel

    def planned(self) -> Kernel:
        reference, plan = self.reference, self.plan
        extend_l1(plan, reference, {})
        golden, arguments_for = reference.load()
        cases = [case for cases in plan.levels.values() for case in cases if case["dtype"] in reference.dtypes]
        with torch.device("meta"):
            examples = [arguments_for(**case) for case in cases]
        declared = [reference.dtype_expression(it) for it in self.design.outputs]

        @functools.wraps(golden)
        def as_declared(*arguments: Any, **keywords: Any) -> Any:
            """A golden function often returns float32 where the design's output is narrower."""
            result, first = golden(*arguments, **keywords), next(iter([*arguments, *keywords.values()]))
            is_narrower = declared == ["dtype"] and torch.is_tensor(result) and torch.is_tensor(first)
            return (
                result.to(first.dtype)
                if is_narrower and result.is_floating_point() and first.is_floating_point()
                else result
            )

        order = PRODUCT_SIZES if reference.is_product else reference.sizes[-2:]
        along = [tile_of(size, reference, {}) for size in order]
        tile = [it for it in along if it] if all(along) else list(self.design.tiles.values())[:3]
        try:
            source = plan_function(as_declared, examples, name=self.host, dialect=self.dialect, tile=tile)
        except (UnsupportedError, InputError) as error:
            raise NoKernelError(f"the golden function cannot be planned: {error}") from None
        return Kernel(source, "the planner, which followed the golden function", mode=self._mode(True))

    def conversation(self, model: LanguageModel) -> Conversation:
        table = names.DIALECTS[self.dialect]
        entries = {it.name: it for it in (*names.SHARED.entries.values(), *table.entries.values())}
        calls = "\n".join(f"{it.usage}: {it.summary}" for it in entries.values())
        return Conversation(model, _INSTRUCTIONS.format(title=table.title, host=self.host, calls=calls))

    def from_reply(self, reply: str, model: LanguageModel, taken: set[str]) -> Kernel:
        """`taken` are the names of the golden function and of the tests."""
        source = python_in(reply)
        try:
            ast.parse(source)
            defined, used = code.bound_names(source), code.free_names(source)
        except (SyntaxError, ValueError) as error:
            raise RefusedError(f"it is not Python: {error}") from None
        if self.host not in defined:
            raise RefusedError(f"it does not define `{self.host}`")
        if meddled := sorted(taken & {*defined, *used}) or re.findall(r"jumar|torch\.testing", source):
            raise RefusedError(f"it uses `{meddled[0]}`, which belongs to the tests")
        # A model may count on the file's imports.
        imported = f"import torch, tilelang, tilelang.language as T\n{source}"
        if fault := host_fault(imported, self.host):
            raise RefusedError(fault)
        return Kernel(
            code.english_only(source), f"the language model {model.name}", mode=self._mode(self.design.is_expert)
        )
