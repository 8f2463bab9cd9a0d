"""The pytest plugin. Without `--jumar`, and outside `jumar run`, it only declares its options."""

import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any, get_args

import pytest

from jumar._runtime.activation import activate, is_active
from jumar._runtime.diagnostics import render
from jumar._runtime.options import HELP, Hazards, Via
from jumar._runtime.report import begin_report, merge_report, report_of, write_report
from jumar._runtime.session import Session, current_session

_FOR_WORKERS = "_JUMAR_XDIST_OPTIONS"
_FORMS: dict[str, dict[str, Any]] = {
    "soc": {"metavar": "CHIP"},
    "hazards": {"choices": get_args(Hazards)},
    "strict": {"action": "store_true"},
    "via": {"choices": get_args(Via)},
    "threads": {"type": int, "metavar": "N"},
    "max_steps": {"type": int, "metavar": "N"},
    "timing_only": {"action": "store_true"},
    "ray": {"metavar": "ADDRESS"},
    "report": {"metavar": "FILE"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("jumar", "running Ascend kernels without a card")
    group.addoption("--jumar", action="store_true", help="Run the tests' kernels on Jumar's virtual NPU.")
    group.addoption("--jumar-golden", metavar="DIR", help="Replay the golden cases of this `kernels` folder.")
    group.addoption("--jumar-remote", metavar="URL", help="Where golden files that are not local come from.")
    for name, form in _FORMS.items():
        group.addoption(f"--jumar-{name.replace('_', '-')}", default=None, help=HELP[name], **form)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser) -> Generator[None, None, None]:
    _activate(early_config)  # before any conftest.py can import `tilelang`
    yield
    arguments = early_config.known_args_namespace
    if arguments.jumar_golden:
        from jumar._golden.plugin import GoldenTests, add_kernel_option

        add_kernel_option(parser)
        early_config.pluginmanager.register(GoldenTests(Path(arguments.jumar_golden), arguments.jumar_remote))


def _activate(early_config: pytest.Config) -> None:
    arguments = early_config.known_args_namespace
    given = {name: value for name in _FORMS if (value := getattr(arguments, f"jumar_{name}")) is not None}
    is_worker = "PYTEST_XDIST_WORKER" in os.environ and _FOR_WORKERS in os.environ
    if not (arguments.jumar or arguments.jumar_golden or is_worker or is_active()):
        if given:
            raise pytest.UsageError("the --jumar-* options need --jumar")
        return
    report = given.pop("report", None)
    session = current_session()
    try:
        activate(**(json.loads(os.environ.pop(_FOR_WORKERS)) if is_worker else given))
        path = begin_report(session, report) if report and not is_worker else None
    except (ValueError, RuntimeError, OSError) as error:
        raise pytest.UsageError(f"jumar: {error}") from None
    session.under_pytest = True
    early_config.pluginmanager.register(_Run(session, path), "jumar-run")


class _Run:
    def __init__(self, session: Session, report: Path | None) -> None:
        self._session = session
        self._report = report

    def pytest_report_header(self) -> str:
        options = self._session.options
        return f"jumar: virtual Ascend{self._session.chip.name}, hazards={options.hazards}, via={options.via}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ[_FOR_WORKERS] = json.dumps(vars(self._session.options))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if report := getattr(node, "workeroutput", {}).get("jumar"):
            self._session.quiet = True  # the summary shows them
            merge_report(self._session, report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["jumar"] = report_of(self._session)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """pytest hides what passing tests print, and that includes warnings."""
        if self._session.diagnostics:
            terminalreporter.section("Jumar diagnostics")
            for diagnostic in self._session.diagnostics:
                terminalreporter.line(render(diagnostic))

    def pytest_unconfigure(self) -> None:
        os.environ.pop(_FOR_WORKERS, None)
        if self._report:
            write_report(self._session, self._report)
