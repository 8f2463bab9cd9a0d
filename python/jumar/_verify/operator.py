"""Runs an Ascend C operator and a model on the same cases."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch

from jumar import _core
from jumar._input.errors import InputError
from jumar._operator.call import usage
from jumar._operator.definition import Definition
from jumar._operator.operator import Operator
from jumar._operator.outputs import NotInferredError
from jumar._operator.project import loosely
from jumar._runtime.session import Session
from jumar._verify.cases import Case, describe
from jumar._verify.compare import Comparison, Tolerance, compare, flatten
from jumar._verify.model import ModelFile, Values
from jumar._verify.verdict import Verdict


@dataclass
class Outcome:
    case: Case
    inputs: str
    comparisons: list[Comparison] = field(default_factory=list)
    fault: _core.Diagnostic | None = None
    remarks: list[str] = field(default_factory=list)
    estimated_us: float | None = None

    @property
    def verdict(self) -> Verdict:
        if self.fault:
            return Verdict.of(self.fault)
        return Verdict.PRECISION_FAIL if any(c.mismatch for c in self.comparisons) else Verdict.PRECISION_PASS

    @property
    def max_diff(self) -> float:
        return max((comparison.max_diff for comparison in self.comparisons), default=0.0)


class WatchingSession(Session):
    """A session keeps a fault once, but each case that has it must fail."""

    heard: list[_core.Diagnostic]

    def record(self, diagnostics: Iterable[_core.Diagnostic]) -> None:
        self.heard = list(diagnostics)
        super().record(self.heard)


def check(operator: Operator, model: ModelFile, case: Case, tolerance: Tolerance, session: WatchingSession) -> Outcome:
    """`session` must be the current one."""
    values = model.named(case.values())
    outcome = Outcome(case, ", ".join(f"{name}={describe(value)}".lstrip("=") for name, value in values))
    try:
        wanted = [tensor for _, tensor in flatten("its result", model.run(case.values(), case.place))]
    except TypeError as error:
        raise InputError(f"{model.path}: {error}") from None
    if not wanted:
        raise InputError(f"{model.path}: the model returns no tensor on {case.place}, so there is nothing to compare")

    definition = operator._definition
    arguments = match_arguments(definition, values, case, outcome.remarks)
    launched = len(session.launches)
    session.heard = []
    try:
        results = operator(**arguments, out=_outputs_if_needed(operator, arguments, wanted, session))
    except _core.DiagnosticError as error:
        outcome.fault = error.args[0]
        return outcome
    if len(session.launches) > launched:
        outcome.estimated_us = session.launches[-1].estimated_us

    by_output = zip(definition.outputs, [results] if len(definition.outputs) == 1 else results, strict=True)
    got = [named for parameter, result in by_output for named in flatten(parameter.name, result)]
    outcome.comparisons = [compare(*named, want, tolerance) for named, want in zip(got, wanted, strict=False)]
    if len(got) < len(wanted) or (len(got) > len(wanted) and any(p.kind == "list" for p in definition.outputs)):
        count = f"has {len(got)} output tensors, and the model {len(wanted)}"
        outcome.comparisons.append(Comparison(definition.name, mismatch=count))
    else:
        outcome.remarks += [
            f"the model gives nothing for `{name}`, which is not compared" for name, _ in got[len(wanted) :]
        ]

    outcome.fault = next((found for found in session.heard if found.severity == "error"), None)
    if outcome.verdict is Verdict.PRECISION_PASS:  # zeros that merely happen to be right
        outcome.fault = next((found for found in session.heard if found.code == "unwritten-output"), None)
    return outcome


def match_arguments(definition: Definition, values: Values, case: Case, remarks: list[str]) -> dict[str, Any]:
    """By name where the operator has it, and the rest in order."""
    inputs = [parameter.name for parameter in definition.inputs]
    attributes = [attribute.name for attribute in definition.attributes]
    known = {loosely(name): name for name in (*attributes, *inputs)}
    matched = {known[loosely(name)]: value for name, value in values if loosely(name) in known}
    rest = [(name, value) for name, value in values if loosely(name) not in known]

    def holds_tensors(value: Any) -> bool:
        items = value if isinstance(value, list | tuple) else [value]
        return any(isinstance(item, torch.Tensor) for item in items)

    for position, (name, value) in enumerate(rest):
        free = [parameter for parameter in definition.inputs if parameter.name not in matched]
        tensors_to_come = sum(holds_tensors(later) for _, later in rest[position + 1 :])
        is_input = holds_tensors(value) or (
            len(free) > tensors_to_come and (free[0].kind == "optional") == (value is None)
        )
        target = next((n for n in (inputs if is_input else attributes) if n not in matched), None)
        if target is not None:
            matched[target] = value
            remarks += [f"`{name}` is passed as `{target}`"] * bool(name and not holds_tensors(value))
        elif is_input:
            raise InputError(f"{case.place}: `{name or describe(value)}` has no place in {usage(definition)}")
        else:
            remarks.append(f"the operator has no attribute for `{name or value}`, so only the model gets it")

    needed = [p.name for p in definition.inputs if p.kind != "optional"]
    needed += [attribute.name for attribute in definition.attributes if attribute.default is None]
    if missing := next((name for name in needed if matched.get(name) is None), None):
        raise InputError(f"{case.place}: the case gives nothing for `{missing}` of {usage(definition)}")
    return matched


def _outputs_if_needed(
    operator: Operator, arguments: dict[str, Any], wanted: list[torch.Tensor], session: Session
) -> Any:
    """The model's shapes and dtypes, for an operator that cannot infer its own."""
    with session.recording_errors(), torch._C.DisableTorchFunction():
        try:
            operator._bind((), arguments, None)
        except NotInferredError:
            outputs = operator._definition.outputs
            blanks = [torch.empty(tensor.shape, dtype=tensor.dtype, device="meta") for tensor in wanted]
            if len(outputs) == 1:
                return blanks if outputs[0].kind == "list" else blanks[0]
            if len(outputs) != len(blanks) or any(parameter.kind == "list" for parameter in outputs):
                raise
            return blanks
    return None
