"""One version of an operator, run on one case."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from jumar import _core
from jumar._operator import dtypes
from jumar._operator.definition import Definition
from jumar._operator.host import Host
from jumar._operator.operator import Operator
from jumar._operator.outputs import NotInferredError
from jumar._profile.run import ProfilingSession
from jumar._profile.summary import summary_of
from jumar._runtime.diagnostics import is_silenced, render, source_line
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using
from jumar._verify.arguments import match_arguments
from jumar._verify.cases import Case, describe_all
from jumar._verify.compare import flatten
from jumar._verify.outcome import spoils_result


@dataclass
class Trial:
    inputs: str  # in words
    failure: str = ""  # why it did not run to its end
    us: float = 0.0
    hazards: dict[str, str] = field(default_factory=dict)  # each one's text, by what stays the same when lines move
    is_clean: bool = False
    outgrown: str = ""  # an output whose shape was guessed, and proved too small
    tensors: list[tuple[str, torch.Tensor]] = field(default_factory=list)  # the outputs, then the inputs afterwards
    launch: dict[str, Any] | None = None  # as `jumar profile --json` has it
    lines_run: set[tuple[str, int]] = field(default_factory=set)


class _Witness(ProfilingSession):
    """Also hears what a comment silences, or a candidate could hide its race behind one."""

    heard: list[_core.Diagnostic]

    def launched(self, kernel: str, blocks: int, result: _core.LaunchResult, **times: Any) -> None:
        self.heard = list(result.diagnostics)
        super().launched(kernel, blocks, result, **times)


class Version:
    def __init__(self, folder: Path, options: Options, of: "Version | None" = None, keeps_host: bool = False) -> None:
        """`of` is the original. Raises DiagnosticError and FileNotFoundError."""
        self.folder = folder
        self._options = options
        with using(Session(options, quiet=True)):
            self._operator = Operator(folder, of.folder if of else None, of._host if of and keeps_host else None)
            self._host: Host = self._operator.host

    @property
    def definition(self) -> Definition:
        return self._host.definition

    def host_files(self) -> set[str]:
        project = self._operator.project
        sources = [*project.host_sources(), *filter(None, [project.template_key_header()])]
        return {os.path.relpath(file, self.folder) for file in project.includes(sources).files}

    def run(self, case: Case) -> Trial:
        """Raises InputError if the case does not suit the OpDef."""
        values = case.values()
        trial = Trial(describe_all(values))
        arguments = match_arguments(self.definition, values, case, [])
        session = _Witness(self._options, quiet=True)
        session.heard = []
        try:
            with using(session):
                out = _outputs_of(case) if case.outputs else self._outputs_if_needed(arguments)
                results = self._operator.run((), arguments, out)
        except _core.DiagnosticError as error:
            trial.failure = render(error.args[0])
            return trial

        by_output = zip(self.definition.outputs, results, strict=True)
        given = [(parameter, arguments.get(parameter.name)) for parameter in self.definition.inputs]
        trial.tensors = [named for parameter, value in (*by_output, *given) for named in flatten(parameter.name, value)]
        trial.us = session.kernel_us()
        trial.hazards = {_identity(found): render(found) for found in session.heard}
        trial.is_clean = trial.us > 0 and all(map(is_silenced, filter(spoils_result, session.heard)))
        if out is not None and not case.outputs:
            trial.outgrown = next(
                (it.name for it in self.definition.outputs if _is_overrun(it.name, session.heard)), ""
            )
        for launch in session.costliest():
            trial.launch = summary_of(session)["launches"][0]
            trial.lines_run = {(site.loc.file, site.loc.line) for site in launch.profile.sites}
        return trial

    def _outputs_if_needed(self, arguments: dict[str, Any]) -> Any:
        """Outputs that cannot be inferred are taken to be like the first input. A wrong guess fails to run cleanly."""
        try:
            self._operator.bind((), arguments, None)
        except NotInferredError:
            first = next((arguments.get(parameter.name) for parameter in self.definition.inputs), None)
            likes: list[Any] = first if isinstance(first, list) else [first]
            if not likes or not isinstance(likes[0], torch.Tensor):
                raise
            own = dtypes.type_of(likes[0].dtype)
            signature = next((i for i, it in enumerate(self.definition.inputs[0].choices) if own in it.types), 0)
            outputs: list[Any] = []
            for parameter in self.definition.outputs:
                types = parameter.choices[signature].types
                dtype = dtypes.dtype_of(own if own in types else types[0])
                blanks = [torch.empty(like.shape, dtype=dtype, device="meta") for like in likes]
                outputs.append(blanks if parameter.kind == "list" else blanks[0])
            return outputs[0] if len(outputs) == 1 else outputs
        return None


def _outputs_of(case: Case) -> Any:
    """As `out=` takes them."""

    def blank(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(blank, value))
        return value.to("meta") if isinstance(value, torch.Tensor) else value

    outputs = [blank(value) for _, value in replace(case, arguments=case.outputs).values()]
    return outputs[0] if len(outputs) == 1 else outputs


def _is_overrun(tensor: str, heard: list[_core.Diagnostic]) -> bool:
    overruns = (found for found in heard if (found.code, found.severity) == ("out-of-bounds", "error"))
    return any(re.search(rf"`{re.escape(tensor)}[`\[]", text) for it in overruns for text in (it.message, *it.notes))


def _identity(found: _core.Diagnostic) -> str:
    """An error is known by the text of its lines, and a warning by its code alone."""
    labels = found.labels if found.severity == "error" else []
    lines = sorted("".join(source_line(label.loc.file, label.loc.line).split()) for label in labels)
    return " ".join([found.severity, found.code, *lines])
