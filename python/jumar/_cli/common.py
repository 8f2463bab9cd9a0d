"""What the commands share: their options, and how one is conducted."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from jumar._cli import script
from jumar._input.errors import InputError
from jumar._runtime.options import HELP, Hazards, Options, Via
from jumar._runtime.report import begin_report, write_report
from jumar._runtime.session import Session, using

# Options end at the script's name: everything after it is the script's.
PASS_THROUGH = {"allow_interspersed_args": False}

File = Annotated[
    str, typer.Argument(metavar="FILE", help="A Python script, or an Ascend C program.", show_default=False)
]
Arguments = Annotated[list[str] | None, typer.Argument(metavar="ARGS", help="Passed to the script.")]
Module = Annotated[bool, typer.Option("-m", help="FILE is a module, as in `python -m pytest`.")]
Soc = Annotated[str, typer.Option(metavar="CHIP", help=HELP["soc"])]
HazardsOption = Annotated[Hazards, typer.Option(help=HELP["hazards"])]
Strict = Annotated[bool, typer.Option("--strict", help=HELP["strict"])]
ViaOption = Annotated[Via, typer.Option(help=HELP["via"])]
Threads = Annotated[int, typer.Option(metavar="N", help=HELP["threads"])]
MaxSteps = Annotated[int | None, typer.Option(metavar="N", help=HELP["max_steps"])]
TimingOnly = Annotated[bool, typer.Option("--timing-only", help=HELP["timing_only"])]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help=HELP["report"])]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else on standard output.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help=HELP["ray"])]
Defines = Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="A macro for Ascend C.")]
Includes = Annotated[list[Path] | None, typer.Option("-I", metavar="DIR", help="A folder of headers for Ascend C.")]
Sources = Annotated[list[Path] | None, typer.Option("--source", metavar="FILE", help="Another file of the program.")]


def refuse(message: str) -> NoReturn:
    typer.echo(f"error: {message}", err=True)
    raise typer.Exit(script.USAGE)


def refusing(work: Callable[[], None], as_json: dict[str, Any] | None) -> Callable[[], None]:
    """Turns a file that cannot be used into wrong usage. `as_json` is then printed, with a `summary`."""

    def guarded() -> None:
        try:
            work()
        except InputError as error:
            if as_json is not None:
                print(json.dumps(as_json | {"summary": str(error)}))
            raise script.UsageError(str(error)) from None

    return guarded


def options_of(*values: Any) -> Options:
    try:
        return Options(*values)
    except ValueError as error:
        refuse(str(error))


@contextlib.contextmanager
def _writing(report: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        refuse(f"cannot write the report {report}: {error.strerror}")


def conduct(session: Session, report: Path | None, work: Callable[[], None]) -> NoReturn:
    if report:
        with _writing(report):
            report = begin_report(session, report)
    try:
        with using(session):
            raise typer.Exit(script.status_of(work, session))
    except script.UsageError as error:
        refuse(str(error))
    finally:
        if report:
            with _writing(report):
                write_report(session, report)
