"""The text of `{op}.py`. Only its kernel part is ever replaced, so that no repair can touch the tests."""

import ast
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from jumar._develop import source as code
from jumar._develop.cases import Plan
from jumar._develop.reference import SAMPLE, Case, Reference

_KERNEL, _TESTS = "# ---- Kernel ----\n", "# ---- Tests ----\n"
_REVISION = re.compile(r"^DESIGN_REVISION = (\d+)$", re.MULTILINE)


# The template's own imports.
_ALWAYS = [
    "import argparse",
    "import os",
    "import sys",
    "import tilelang",
    "import tilelang.language as T",
    "import torch",
]


@dataclass
class Kernel:
    source: str  # defines the host function, which has the golden function's parameters
    origin: str
    options: dict[str, int] = field(default_factory=dict)  # the host function's keywords, which a case may set
    multiples: dict[str, str] = field(default_factory=dict)  # the block that a size must be a multiple of
    mode: str | None = None  # of the NPUIR dialect


def host_name(reference: Reference) -> str:
    return f"npu_{reference.design.name}"


def _without_imports(source: str) -> tuple[str, list[str]]:
    imports = [it for it in ast.parse(source).body if isinstance(it, ast.Import | ast.ImportFrom)]
    rest = code.edited(source, ((it, "") for it in imports))
    return re.sub(r"\n{4,}", "\n\n\n", rest).strip("\n") + "\n", [ast.unparse(it) for it in imports]


def _literal(value: object) -> str:
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _listing(cases: list[Case]) -> str:
    rows = (", ".join(f"{name}={_literal(value)}" for name, value in case.items()) for case in cases)
    return "[\n" + "".join(f"    dict({row}),\n" for row in rows) + "]" if cases else "[]"


def _kernel_part(kernel: Kernel, imported: list[str]) -> str:
    """It brings what only it needs, so that another can take its place."""
    text, imports = _without_imports(re.sub(r'\A\s*""".*?"""\n', "", kernel.source, flags=re.DOTALL))
    head = [f"# From {kernel.origin}.", *(it for it in dict.fromkeys(imports) if it not in imported)]
    head += [f'os.environ["TILELANG_ASCEND_MODE"] = "{kernel.mode}"'] if kernel.mode else []
    head.append(
        f"KERNEL_OPTIONS = {json.dumps(list(kernel.options))}  # keywords of the host function that a case may set"
    )
    return "\n".join(head) + f"\n\n\n{text}\n\n"


def operator_file(reference: Reference, plan: Plan, kernel: Kernel, revision: int) -> str:
    design = reference.design
    golden, imports = _without_imports(reference.source)
    dtypes = dict.fromkeys([*reference.dtypes, *(case["dtype"] for cases in plan.levels.values() for case in cases)])
    template = Template((Path(__file__).parent / "operator.py.in").read_text(encoding="utf-8"))
    return template.substitute(
        op=design.name,
        design=design.path.name if design.path.name.isascii() else "its design",
        revision=revision,
        imports="".join(f"{it}\n" for it in dict.fromkeys(imports) if it not in _ALWAYS),
        golden=golden,
        golden_name=reference.name,
        kernel=_KERNEL + _kernel_part(kernel, [*_ALWAYS, *imports]) + _TESTS,
        host=host_name(reference),
        tolerance="".join(f'    "{it}": {design.tolerance(it)},\n' for it in dtypes),
        sample=SAMPLE,
        arguments_for=reference.arguments_source(),
        smallest=plan.levels["L0"].index(plan.smallest),
        first_size=_literal(next(iter(reference.sizes), "")),
        **{level: _listing(cases) for level, cases in plan.levels.items()},
    )


def kernel_span(text: str) -> tuple[int, int] | None:
    """None in a file that `develop` did not write."""
    begin, end = text.find(_KERNEL), text.find(_TESTS)
    return (begin + len(_KERNEL), end) if 0 <= begin < end else None


def with_kernel(text: str, kernel: Kernel) -> str:
    span = kernel_span(text)
    assert span
    return text[: span[0]] + _kernel_part(kernel, text[: span[0]].splitlines()) + text[span[1] :]


def revision_of(text: str) -> int | None:
    found = _REVISION.search(text)
    return int(found[1]) if found else None
