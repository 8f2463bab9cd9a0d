"""Runs a kernel on its golden cases, and says how each went."""

import contextlib
import traceback
from dataclasses import dataclass, field
from typing import Any

import torch

from jumar import _core
from jumar._golden.case_file import GoldenCase, read_cases
from jumar._golden.kernels import KernelFile
from jumar._golden.remote import VARIABLE, Remote
from jumar._golden.snapshot import snapshot
from jumar._input.errors import InputError
from jumar._runtime.diagnostics import headline
from jumar._runtime.session import Session
from jumar._torch.placement import place_on_npu
from jumar._verify.compare import Comparison, Tolerance, compare, mismatches

_FOR_FLOATS, _EXACT = Tolerance(1e-3, 1e-3), Tolerance(0, 0)


@dataclass
class CaseResult:
    number: int
    comparisons: list[Comparison] = field(default_factory=list)
    error: str = ""  # why it could not be compared
    remarks: list[str] = field(default_factory=list)
    estimated_us: float | None = None

    @property
    def faults(self) -> list[str]:
        return [self.error] * bool(self.error) + mismatches(self.comparisons)

    def describe(self) -> str:
        line = f"case {self.number} {'FAIL' if self.faults else 'PASS'}"
        if not self.faults:
            line += f": max_diff {max(it.max_diff for it in self.comparisons):.3g}"
            line += "" if self.estimated_us is None else f", estimated {self.estimated_us:.1f} us"
        return "\n    - ".join([line, *self.faults, *self.remarks])


@dataclass
class KernelResult:
    kernel: KernelFile
    source: str = ""  # the file of its cases
    error: str = ""  # why no case ran
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.error and not any(case.faults for case in self.cases)

    def describe(self) -> str:
        origin = f" ({self.source})" if self.cases else ""
        head = f"- {self.kernel.title} {'PASS' if self.passed else 'FAIL'}{origin}"
        return "\n  - ".join([head, *[self.error] * bool(self.error), *(case.describe() for case in self.cases)])


def _compare(name: str, got: Any, want: Any) -> Comparison:
    if isinstance(got, torch.Tensor) != isinstance(want, torch.Tensor) or (
        not isinstance(want, torch.Tensor) and not isinstance(got, type(want))
    ):
        return Comparison(name, mismatch=f"is a {type(got).__name__}, and the reference a {type(want).__name__}")
    if not isinstance(want, torch.Tensor):
        return Comparison(name)
    try:
        common = torch.promote_types(got.dtype, want.dtype)
    except RuntimeError:  # 8-bit floats and wide unsigned integers
        common = torch.float64
    is_exact = not (common.is_floating_point or common.is_complex)
    return compare(name, got.to(common), want.to(common), _EXACT if is_exact else _FOR_FLOATS)


def _explain(error: BaseException, kernel: KernelFile, session: Session) -> str:
    """Upstream's exceptions, which a kernel's call may raise, carry a diagnostic too."""
    if error.args and isinstance(error.args[0], _core.Diagnostic):
        session.record_fatal(error.args[0])
        return headline(error.args[0])
    frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename.endswith(str(kernel.relative))]
    place = f"{kernel.root / kernel.relative}:{frames[-1].lineno}: " if frames else ""
    return str(error) if isinstance(error, InputError) else f"{place}{type(error).__name__}: {error}"


def _run(function: Any, case: GoldenCase, result: CaseResult, session: Session) -> None:
    shared = [name for name in case.gpu_output if name in case.input_data]
    result.remarks += [
        f"`{name}` is no argument, so it is not compared" for name in case.gpu_output if name not in shared
    ]
    # A copy, or a tensor that the file holds once for both sides would be compared with itself.
    arguments = snapshot(case.input_data)
    for value in arguments.values():
        if isinstance(value, torch.Tensor):
            place_on_npu(value)
    launched = len(session.launches)
    function[case.grid](**arguments)
    if len(session.launches) > launched:
        result.estimated_us = session.launches[-1].estimated_us
    result.comparisons = [_compare(name, arguments[name], case.gpu_output[name]) for name in shared]
    if result.faults:
        return
    if not any(comparison.elements for comparison in result.comparisons):
        result.error = "nothing was compared: `gpu_output` has no argument that is a tensor with numbers in it"
    elif not any(_compare(name, case.input_data[name], case.gpu_output[name]).mismatch for name in shared):
        result.remarks.append(
            "a kernel that does nothing would pass too: were the inputs copied before the reference ran?"
        )


def replay(kernel: KernelFile, remote: Remote | None, session: Session) -> KernelResult:
    """`session` must be the current one."""
    result = KernelResult(kernel)
    try:
        with contextlib.ExitStack() as stack:
            path = kernel.local_path
            result.source = str(path)
            if not path.exists():
                if remote is None:
                    raise InputError(f"there is no {path}: record it, or name a remote with `--remote` or {VARIABLE}")
                result.source, path = remote.shown(kernel.key), stack.enter_context(remote.fetched(kernel.key))
            cases = read_cases(path, result.source)
        function = kernel.entry_point()
    except Exception as error:
        result.error = _explain(error, kernel, session)
        return result
    for number, case in enumerate(cases, 1):
        result.cases.append(CaseResult(number))
        try:
            if isinstance(case, InputError):
                raise case
            _run(function, case, result.cases[-1], session)
        except Exception as error:
            result.cases[-1].error = _explain(error, kernel, session)
    return result
