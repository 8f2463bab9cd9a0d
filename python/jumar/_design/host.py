"""Host code: it picks a kernel, works out its sizes, and gives tensors the shapes that it declares."""

import functools
import inspect
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any

from jumar import _core
from jumar._design.capture import Capture, Conditions, Output
from jumar._design.symbols import literal, tidy

FOR_EMPTY, FOR_ONES, GENERAL = range(3)  # the order in which branches are tried

_WIDTH = 120
_REFUSAL = 'raise ValueError("no kernel was designed for arguments like these: add such a case, and design again")'


@functools.cache
def _compiled(condition: str) -> CodeType:
    return compile(condition, "<condition>", "eval")


def _tests(conditions: Conditions) -> list[str]:
    tests = []
    for expression, allowed in conditions.items():
        if expression.startswith("bool("):
            tests += [] if len(allowed) == 2 else [("" if "True" in allowed else "not ") + expression[5:-1]]
        elif len(allowed) > 1:
            tests.append(f"{expression} in ({', '.join(sorted(allowed))})")
        else:
            tests.append(" == ".join([expression, *allowed]))
    return [f"({test})" if " or " in test else test for test in tests]


@dataclass
class Branch:
    conditions: Conditions
    body: list[str]
    rank: int
    minds_ones: bool

    def takes(self, names: dict[str, Any]) -> bool:
        return all(eval(_compiled(test), names) for test in _tests(self.conditions))


def add_branch(branches: list[Branch], new: Branch) -> None:
    """Branches that do the same, and differ in the value of one expression, become one."""
    for old in branches:
        if old.body == new.body and old.conditions.keys() == new.conditions.keys():
            differing = [key for key, allowed in old.conditions.items() if allowed != new.conditions[key]]
            if len(differing) <= 1:
                branches.remove(old)
                merged = {key: allowed | new.conditions[key] for key, allowed in old.conditions.items()}
                return add_branch(branches, Branch(merged, old.body, old.rank, old.minds_ones))
    return branches.append(new)


def _product(factors: Sequence[str]) -> str:
    return tidy(" * ".join(f"({factor})" for factor in sorted(factors)))


def _call(head: str, arguments: Sequence[str], tail: str = ")") -> list[str]:
    whole = f"{head}{', '.join(arguments)}{tail}"
    return [whole] if len(whole) <= _WIDTH - 12 else [head, *(f"    {argument}," for argument in arguments), tail]


def _result(result: Any, names: Sequence[str], device: str) -> str:
    if isinstance(result, Output):
        shape = ", ".join(result.shape) or "()"
        if result.number is None:
            return f"torch.empty({shape}, dtype={result.dtype}, device={device})"
        return f"{names[result.number]}.view({shape})"
    if isinstance(result, dict):
        return f"{{{', '.join(f'{key!r}: {_result(item, names, device)}' for key, item in result.items())}}}"
    if isinstance(result, list | tuple):
        items = ", ".join(_result(item, names, device) for item in result)
        return f"[{items}]" if isinstance(result, list) else f"({items}{',' * (len(result) == 1)})"
    return str(result)


def body(found: Capture, plan: _core.Plan | None, builder: str, taken: Collection[str]) -> list[str]:
    """`taken` are the names of the function's parameters."""

    def local(name: str) -> str:
        return local(f"{name}_") if name in taken else name

    device = next((f"{text}.device" for text in found.inputs.values() if "{" not in text), '"npu"')
    outputs = len(found.graph.outputs)
    names = [local("out")] if outputs == 1 else [f"{local('out')}[{k}]" for k in range(outputs)]
    lines = []
    if plan:
        sizes = {size.name: _product([found.sizes[k] for k in size.factors]) for size in plan.sizes}
        variables = {name: name if text == name else local(name) for name, text in sizes.items()}
        lines += [f"{variables[name]} = {text}" for name, text in sizes.items() if text != name]
        dtype = [f'str({found.dtype_of}.dtype).removeprefix("torch.")'] * plan.takes_dtype
        lines += _call(f"{local('kernel')} = {builder}(", [*variables.values(), *dtype])
        tensors = []
        for tensor in plan.inputs:
            shape = re.sub(r"\w+", lambda word: variables.get(word[0], word[0]), tensor.shape[1:-1].rstrip(","))
            tensors.append(f"{found.inputs[tensor.name].replace('{device}', device)}.contiguous().view({shape})")
        lines += _call(f"{local('out')} = {local('kernel')}(", tensors)
    if isinstance(found.result, tuple) and len(found.result) > 1:
        return lines + _call("return (", [_result(item, names, device) for item in found.result])
    return [*lines, f"return {_result(found.result, names, device)}"]


def _shortened(conditions: Conditions) -> Conditions:
    """With one test for a list whose items are all fixed."""
    short: Conditions = {}
    absorbed = set()
    for expression, allowed in conditions.items():
        listed = re.fullmatch(r"len\((.*)\)", expression)
        items = [f"{listed[1]}[{k}]" for k in range(int(min(allowed)))] if listed and len(allowed) == 1 else []
        if listed and items and all(len(conditions.get(item, ())) == 1 for item in items):
            short[f"list({listed[1]})"] = frozenset([f"[{', '.join(min(conditions[item]) for item in items)}]"])
            absorbed.update(items)
        elif expression not in absorbed:
            short[expression] = allowed
    return short


def dispatch(branches: Sequence[Branch], indent: str) -> str:
    lines = []
    shared = {key for key in branches[0].conditions if all(key in branch.conditions for branch in branches)}
    for branch in sorted(branches, key=lambda branch: (branch.rank, _tests(branch.conditions))):
        # The kind of an argument is worth a test only where it tells branches apart.
        tests = _tests(
            _shortened(
                {k: v for k, v in branch.conditions.items() if not (k.startswith("isinstance(") and k in shared)}
            )
        )
        header = f"if {' and '.join(tests) or True}:"
        if len(indent + header) > _WIDTH:
            lines += ["if (", *_filled(tests, _WIDTH - len(indent) - 4), "):"]
        else:
            lines.append(header)
        lines += [f"    {line}" for line in branch.body]
    return "".join(f"{indent}{line}\n" for line in [*lines, _REFUSAL])


def _filled(tests: Sequence[str], width: int) -> list[str]:
    lines = [tests[0]]
    for test in tests[1:]:
        if len(f"{lines[-1]} and {test}") <= width:
            lines[-1] += f" and {test}"
        else:
            lines.append(f"and {test}")
    return [f"    {line}" for line in lines]


class _Verbatim(str):
    __repr__ = str.__str__


def parameters(signature: inspect.Signature) -> str:
    """Without annotations, which may name what the generated file does not import."""
    bare = [
        each.replace(
            annotation=each.empty,
            default=each.empty if each.default is each.empty else _Verbatim(literal(each.default)),
        )
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(bare))[1:-1]
