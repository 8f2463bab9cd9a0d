"""Asks a language model for a design that the planner cannot make. It faces the same checks."""

import ast
import tempfile
from pathlib import Path

import torch

from jumar._design.check import outcomes, wrapper_report
from jumar._design.errors import UnsupportedError
from jumar._design.plan import plan_function
from jumar._design.task import WRAPPER, Files, Task
from jumar._input.errors import InputError
from jumar._input.text import read_text
from jumar._llm import Conversation, LanguageModel, python_blocks
from jumar._runtime.options import Options
from jumar._runtime.session import using
from jumar._verify.cases import describe
from jumar._verify.compare import mismatches
from jumar._verify.outcome import WatchingSession

ATTEMPTS = 3
_CASES_SHOWN = 12
_TODO = "TODO(tile-level)"
_ALLOWED_IMPORTS = ("tilelang", "torch", "math", "design")
_INSTRUCTIONS = """\
You write kernels for Ascend NPUs in TileLang's Ascend C dialect. Given a PyTorch model, reply with exactly three \
Python blocks, in this order:
1. {block_level}: the builder with its tasks, loops, workspaces and barriers, and a `# {todo}` comment in place of \
each piece of arithmetic.
2. {tile_level}: the same builder, complete, with no such comment.
3. {wrapper}: a class `ModelNew` with the constructor and the `forward` parameters of `Model`. It imports the builder \
from `design.tile_level.{name}`.
One launch must do all the computation, with block and vector operations wherever they can. The wrapper may only \
create and rearrange tensors. Import only tilelang and torch. Serve every shape and dtype of the cases. This is a \
kernel in the dialect, with its host code:
```python
{example}```"""


def _form_fault(task: Task, files: Files) -> str:
    if _TODO not in files[task.block_level] or _TODO in files[task.tile_level]:
        return f"the block level must have `{_TODO}` comments, and the tile level none"
    for path, text in files.items():
        try:
            nodes = list(ast.walk(ast.parse(text)))
        except SyntaxError as error:
            return f"{path}, line {error.lineno}: {error.msg}"
        modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        modules += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
        if foreign := [module for module in modules if module.partition(".")[0] not in _ALLOWED_IMPORTS]:
            return f"{path} imports {foreign[0]}, and may import only tilelang and torch"
    return ""


def _fault(task: Task, files: Files, options: Options) -> str:
    if fault := _form_fault(task, files):
        return fault
    session = WatchingSession(options, quiet=True)
    with tempfile.TemporaryDirectory(prefix=".design-", dir=task.folder) as name, using(session):
        for path, text in files.items():
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_text(text, encoding="utf-8")
        if fault := wrapper_report(Path(name)).fault:
            return f"the wrapper check fails: {fault}"
        try:
            failed = next((each for each in list(outcomes(task, Path(name), session)) if not each.passed), None)
        except InputError as error:
            return str(error).replace(f"{name}/", "")
    if failed is None:
        return ""
    found = [str(failed.fault)] if failed.fault else mismatches(failed.comparisons)
    return f"on ({failed.inputs}): {'; '.join(found)}".replace(f"{name}/", "")


def ask(model: LanguageModel, task: Task, refusal: UnsupportedError, options: Options) -> Files:
    """Raises UnsupportedError if no attempt passes."""
    example = plan_function(lambda x: x.softmax(-1), [[torch.empty(64, 512)]], name="softmax")
    paths = {"block_level": task.block_level, "tile_level": task.tile_level, "wrapper": WRAPPER}
    conversation = Conversation(model, _INSTRUCTIONS.format(todo=_TODO, name=task.name, example=example, **paths))
    cases = [", ".join(describe(value) for _, value in case.values()) for case in task.cases()[:_CASES_SHOWN]]
    question = f"```python\n{read_text(task.model.path)}```\nCases:\n" + "\n".join(cases) + f"\nSo far, {refusal}."
    for _ in range(ATTEMPTS):
        blocks = python_blocks(conversation.ask(question))
        files = dict(zip(paths.values(), blocks, strict=False))
        fault = (
            _fault(task, files, options) if len(blocks) == len(paths) else f"it has {len(blocks)} Python blocks, not 3"
        )
        if not fault:
            return files
        question = f"That design is refused: {fault}\nReply with all three blocks again."
    raise UnsupportedError(
        refusal.operation, f"nor could {model.name} in {ATTEMPTS} attempts. The last was refused: {fault}"
    )
