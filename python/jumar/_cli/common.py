"""What the commands share: how one is conducted, and refused."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import typer

from jumar._cli import script
from jumar._files import NO_ROOM, NoRoomError
from jumar._input.errors import InputError
from jumar._runtime.report import begin_report, write_report
from jumar._runtime.session import Session, using


def refuse(message: str) -> NoReturn:
    typer.echo(f"error: {message}", err=True)
    raise typer.Exit(script.USAGE)


def refusing(work: Callable[[], None], as_json: dict[str, Any] | None) -> Callable[[], None]:
    """Turns a file that cannot be used into wrong usage. `as_json` is then printed, with a `summary`."""

    def guarded() -> None:
        try:
            work()
        except (InputError, NoRoomError) as error:
            if as_json is not None:
                print(json.dumps(as_json | {"summary": str(error)}))
            raise script.UsageError(str(error)) from None

    return guarded


def want_of_room(error: OSError) -> str:
    """Raises the error again unless it is a full disk's."""
    if error.errno not in NO_ROOM:
        raise error
    return f"cannot write {error.filename or 'the output'}: {error.strerror}"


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
    except (script.UsageError, NoRoomError) as error:
        refuse(str(error))
    except OSError as error:
        refuse(want_of_room(error))
    finally:
        if report:
            with _writing(report):
                write_report(session, report)
