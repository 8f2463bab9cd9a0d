"""Builds an operator's host code, and runs each of its callbacks in a fresh process: see src/op_worker."""

import contextlib
import dataclasses
import json
import os
import re
import signal
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy
import torch

from jumar import _core, _processes
from jumar._ascendc import toolchain
from jumar._ascendc.sources import is_ours
from jumar._input.text import loosely
from jumar._operator import definition, dtypes
from jumar._operator.call import Call
from jumar._operator.project import Project
from jumar._runtime.diagnostics import caller_label

__tracebackhide__ = True

PROCESSOR_SECONDS = 10.0
_WAITING_SECONDS = 300.0  # for code that sleeps, on a machine however busy
_MOST_BLOCKS = 65535
_SHOWN_LINES = 8
_LOADER_FAILED = 127
# Hand-written aclnn code may pass a small input in host memory without the OpDef saying so.
_SMALL_INPUT_BYTES = 1024
# Some repositories' logging headers expect their build to define these.
_LOG_NAMES = {"OPS_UTILS_LOG_SUB_MOD_NAME": '"OP_TILING"', "OPS_UTILS_LOG_PACKAGE_TYPE": '""'}
_STEPS = {"describe": "the host code", "dtypes": "InferDataType", "shapes": "InferShape", "tiling": "the tiling"}


class TemplateArgument(NamedTuple):
    name: str
    value: int
    is_type: bool


@dataclass(frozen=True)
class Tiling:
    key: int
    blocks: int
    workspace_bytes: int  # with the system's part
    data: bytes
    template_arguments: tuple[TemplateArgument, ...] | None = None
    kernel_type: int | None = None  # these two as ASCENDC_TPL_SEL gives them
    struct: str = ""


@dataclass
class _Outcome:
    answers: list[dict[str, Any]]
    printed: str
    status: int | None  # None if it had to be stopped

    def last(self, key: str) -> Any:
        return next((answer[key] for answer in reversed(self.answers) if key in answer), None)


class Host:
    def __init__(self, project: Project, chip: _core.Chip) -> None:
        self.chip = chip
        sources = project.host_sources()
        includes = project.includes(sources)
        # Tiling may set a template kernel's key as a plain number, without ever including the list of arguments.
        if not includes.marks.lists_template_arguments and (header := project.template_key_header()):
            sources.append(header)
            includes = project.includes(sources)
        self._name = project.folder.name
        self._unit = toolchain.Unit(
            sources[0] if sources else None,
            "host",
            include_folders=project.folders,
            defines=_LOG_NAMES,
            headers=includes.redirections,
            more_sources=sources[1:],
            precompiled=("jumar/op/host.h",),
        )
        self._library = toolchain.build(self._unit)[0]
        described = self._run("describe", b"", None, None)
        self.definition = definition.parse(self._choose(described["operators"], project), described, chip.family)
        self._name = self.definition.name

    def _choose(self, operators: list[dict[str, Any]], project: Project) -> dict[str, Any]:
        kernels = [loosely(path.stem) for path in project.kernel_sources()]
        chosen = operators if len(operators) == 1 else [op for op in operators if loosely(op["name"]) in kernels]
        if len(chosen) > 1:
            chosen = [op for op in chosen if loosely(op["name"]) == loosely(project.folder.name)]
        if len(chosen) != 1:
            names = ", ".join(op["name"] for op in operators) or "no operator"
            way_out = "keep one OpDef and its `OP_ADD` in op_host, or name the folder after the one to load"
            message = f"{project.folder / 'op_host'} defines {names}"
            raise _core.DiagnosticError(_core.Diagnostic("invalid-kernel", message, help=way_out))
        return chosen[0]

    def infer_dtypes(self, call: Call) -> list[list[str]]:
        codes = self._run("dtypes", _request(call), call, self.definition.shape_loc)["types"]
        return _by_output(call, [self.definition.type_named(code) for code in codes])

    def infer_shapes(self, call: Call) -> list[list[list[int] | None]]:
        """None for an output that it leaves alone."""
        return _by_output(call, self._run("shapes", _request(call), call, self.definition.shape_loc)["shapes"])

    def tile(self, call: Call, has_cube: bool) -> Tiling:
        """For a kernel that has a cube core, `GetCoreNum` counts those."""
        result = self._run("tiling", _request(call, has_cube), call, self.definition.tiling_loc)
        data = struct.pack(f"={len(result['words'])}Q", *result["words"])
        tiling = Tiling(result["key"], result["blocks"], next(iter(result["workspaces"]), 0), data)
        if instance := result["instance"]:
            arguments = tuple(TemplateArgument(**argument) for argument in instance["arguments"])
            tiling = dataclasses.replace(
                tiling,
                template_arguments=arguments,
                kernel_type=instance["kernel_type"],
                struct=instance["tiling_struct"],
            )
        return tiling

    def _run(self, command: str, request: bytes, call: Call | None, loc: _core.SourceLoc | None) -> Any:
        if not self._library.exists():  # someone has emptied the cache
            self._library = toolchain.build(self._unit)[0]
        outcome = self._spawn(command, request)
        result = outcome.last("result")
        if result is not None and not _fault_in(result):
            sys.stdout.write(outcome.printed)
            return result
        raise _core.DiagnosticError(self._explain(f"{_STEPS[command]} of {self._name}", outcome, call, loc))

    def _spawn(self, command: str, request: bytes) -> _Outcome:
        with contextlib.ExitStack() as files:
            asked, answers, printed = (files.enter_context(_processes.file_in_memory()) for _ in range(3))
            asked.write(request)
            asked.seek(0)
            program = toolchain.INSTALLED / "libexec" / "jumar-host"
            arguments = (self._library, command, f"Ascend{self.chip.name}", round(PROCESSOR_SECONDS * 1e3))
            try:
                status = _processes.run(
                    list(map(str, (program, *arguments, answers.fileno()))),
                    _WAITING_SECONDS,
                    stdin=asked,
                    stdout=printed,
                    stderr=printed,
                    pass_fds=[answers.fileno()],
                )
            except OSError as error:
                message = f"cannot start {program}: {error.strerror}"
                raise _core.DiagnosticError(_core.Diagnostic("toolchain", message)) from None
            answers.seek(0)
            printed.seek(0)
            lines = [line.decode(errors="replace") for line in answers if line.endswith(b"\n")]
            return _Outcome(list(map(json.loads, lines)), printed.read().decode(errors="replace"), status)

    def _explain(self, step: str, outcome: _Outcome, call: Call | None, loc: Any) -> _core.Diagnostic:
        missing = re.search(r"undefined symbol: (\S+)", outcome.printed)
        if missing and outcome.status == _LOADER_FAILED:
            name = (_output_of("c++filt", missing[1]) or missing[1]).strip()
            message = f"{step} uses `{name}`, which neither its op_host folder nor Jumar defines"
            return _core.Diagnostic("unknown-api", message, [_core.Label(loc)] if loc else [])

        errors = [answer for answer in outcome.answers if "error" in answer]
        what, way_out = _what_happened(outcome)
        places = [*self._lines_at(outcome.last("frames") or ())][:1]
        places = places or [_core.SourceLoc(e["file"], e["line"]) for e in errors if e["line"]][:1]
        labels = [_core.Label(place) for place in places or ([loc] if loc else [])]
        notes = [f"it logged: {text}" for text in dict.fromkeys(error["error"].strip() for error in errors)]
        notes = notes[:_SHOWN_LINES]
        notes += [f"it printed: {line[:200]}" for line in outcome.printed.strip().splitlines()[-_SHOWN_LINES:]]
        if call:
            labels.append(caller_label("called here"))
            notes.append(f"the call has {call}")
        return _core.Diagnostic("tiling", f"{step} {what}", labels, notes, way_out)

    def _lines_at(self, offsets: Sequence[int]) -> Iterator[_core.SourceLoc]:
        """Those in the operator's own code."""
        text = _output_of("addr2line", "-e", str(self._library), *map(hex, offsets)) if offsets else ""
        for file, line in re.findall(r"^(/.*):([1-9]\d*)", text, re.MULTILINE):
            if not is_ours(file) and "/include/c++/" not in file:
                yield _core.SourceLoc(file, int(line))


def _fault_in(result: dict[str, Any]) -> tuple[str, str] | None:
    """What is wrong with the result of a callback that has returned, and the way out."""
    if result.get("status"):
        return "failed", ""
    if "blocks" not in result:
        return None
    if result["blocks"] is None:
        return "did not set the number of blocks", "call `context->SetBlockDim`"
    if not 0 < result["blocks"] <= _MOST_BLOCKS:
        return f"asked for {result['blocks']:,} blocks", f"a launch has 1 to {_MOST_BLOCKS:,}"
    if (instance := result["instance"]) and not instance["is_selected"]:
        shown = ", ".join(f"{argument['name']} = {argument['value']}" for argument in instance["arguments"])
        return (
            f"set the key {result['key']}{f' ({shown})' if shown else ''}, for which the kernel has no instance",
            "pack the key with GET_TPL_TILING_KEY, from arguments that ASCENDC_TPL_SEL lists",
        )
    return None


def _what_happened(outcome: _Outcome) -> tuple[str, str]:
    number = outcome.last("signal") or -min(outcome.status or 0, 0)
    if (result := outcome.last("result")) and (fault := _fault_in(result)):
        return fault
    if outcome.status is None:
        return f"did not end within {_WAITING_SECONDS:g} s", "look for a wait that nothing ends"
    if exception := outcome.last("exception"):
        return f"threw an exception: {exception}", ""
    if number == signal.SIGPROF:
        return f"did not end within {PROCESSOR_SECONDS:g} s of processor time", "look for an endless loop"
    if number == signal.SIGXFSZ:
        return "did not stop printing", "look for an endless loop"
    if not number:
        return f"ended its process, with status {outcome.status}", ""
    cause = (
        "an integer division by zero"
        if number == signal.SIGFPE
        else "a null pointer, such as an absent input's shape or the data of an input without ValueDepend"
    )
    return f"crashed: {signal.strsignal(number)} (signal {number})", f"look for {cause}"


def _output_of(*command: str) -> str:
    """Empty without binutils: a fault is worth reporting even so."""
    try:
        return subprocess.run(command, capture_output=True, check=False).stdout.decode(errors="replace")
    except OSError:
        return ""


def _by_output(call: Call, flat: list[Any]) -> list[list[Any]]:
    items = iter(flat)
    return [[next(items) for _ in group] for group in call.outputs]


def _words(*values: int) -> bytes:
    return struct.pack(f"={len(values)}q", *values)


def _bytes(data: bytes) -> bytes:
    return _words(len(data)) + data + bytes(8 - len(data) % 8)


def _attribute(value: Any, type_name: str) -> bytes:
    if type_name == "str":
        return _words(0) + _bytes(os.fsencode(value) + b"\0")
    element = {"bool": numpy.bool_, "int": numpy.int64, "float": numpy.float32}[re.findall(r"\w+", type_name)[-1]]

    def packed(values: Any) -> bytes:
        with numpy.errstate(over="ignore"):
            return _bytes(numpy.array(values, element).tobytes())

    depth = type_name.count("[")
    if depth == 0:
        return _words(0) + packed(value)
    rows = [_words(len(row)) + packed(row) for row in (value if depth == 2 else [value])]
    return (_words(2, len(rows)) if depth == 2 else _words(1)) + b"".join(rows)


def _request(call: Call, has_cube: bool = False) -> bytes:
    op = call.definition
    parts = [_bytes(op.name.encode())]
    for parameters, groups in ((op.inputs, call.inputs), (op.outputs, call.outputs)):
        parts.append(_words(len(parameters)))
        for parameter, group in zip(parameters, groups, strict=True):
            parts.append(_words(len(group)))
            for tensor in group:
                codes = op.type_codes[dtypes.type_of(tensor.dtype)], op.format_codes[call.format_of(parameter)]
                is_seen = parameters is op.inputs and (parameter.is_read_on_host or tensor.nbytes <= _SMALL_INPUT_BYTES)
                parts += [_words(*codes, tensor.dim(), *tensor.shape), _bytes(_values(tensor) if is_seen else b"")]
    parts.append(_words(len(op.attributes)))
    parts += [_attribute(value, a.type) for a, value in zip(op.attributes, call.attributes, strict=True)]
    return b"".join(parts) + _words(torch.are_deterministic_algorithms_enabled(), has_cube)


def _values(tensor: torch.Tensor) -> bytes:
    flat = tensor.new_empty(tensor.numel()).copy_(tensor.detach().reshape(-1))
    return flat.view(torch.uint8).numpy().tobytes()
