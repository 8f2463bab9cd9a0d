"""Runs an Ascend C operator and a model on the same cases."""

from typing import Any

import torch

from jumar import _core
from jumar._input.errors import InputError
from jumar._operator.operator import Operator
from jumar._operator.outputs import NotInferredError
from jumar._runtime.session import Session
from jumar._verify.arguments import match_arguments
from jumar._verify.cases import Case, describe_all
from jumar._verify.compare import Comparison, Tolerance, compare, flatten
from jumar._verify.model import ModelFile
from jumar._verify.outcome import Outcome, WatchingSession, spoils_result


def check(operator: Operator, model: ModelFile, case: Case, tolerance: Tolerance, session: WatchingSession) -> Outcome:
    """`session` must be the current one."""
    values = model.named(case.values())
    outcome = Outcome(case, describe_all(values))
    try:
        wanted = [tensor for _, tensor in flatten("its result", model.run(case.values(), case.place))]
    except TypeError as error:
        raise InputError(f"{model.path}: {error}") from None
    if not wanted:
        raise InputError(f"{model.path}: the model returns no tensor on {case.place}, so there is nothing to compare")

    definition = operator.definition
    arguments = match_arguments(definition, values, case, outcome.remarks)
    launched = len(session.launches)
    session.heard = []
    try:
        results = operator.run((), arguments, _outputs_if_needed(operator, arguments, wanted, session))
    except _core.DiagnosticError as error:
        outcome.fault = error.args[0]
        return outcome
    if len(session.launches) > launched:
        outcome.estimated_us = session.launches[-1].estimated_us

    by_output = zip(definition.outputs, results, strict=True)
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
    if outcome.passed:
        outcome.fault = next(filter(spoils_result, session.heard), None)
    return outcome


def _outputs_if_needed(
    operator: Operator, arguments: dict[str, Any], wanted: list[torch.Tensor], session: Session
) -> Any:
    """The model's shapes and dtypes, for an operator that cannot infer its own."""
    with session.recording_errors():
        try:
            operator.bind((), arguments, None)
        except NotInferredError:
            outputs = operator.definition.outputs
            blanks = [torch.empty(tensor.shape, dtype=tensor.dtype, device="meta") for tensor in wanted]
            if len(outputs) == 1:
                return blanks if outputs[0].kind == "list" else blanks[0]
            if len(outputs) != len(blanks) or any(parameter.kind == "list" for parameter in outputs):
                raise
            return blanks
    return None
