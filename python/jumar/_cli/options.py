"""The arguments and options that several commands take."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from jumar._runtime.options import HELP, Hazards, Options, Via

Command = Callable[..., None]

Script = Annotated[str, typer.Argument(metavar="FILE", help="A Python script (- for standard input), .asc or .cpp.")]
Arguments = Annotated[list[str] | None, typer.Argument(metavar="ARGS", help="Passed to FILE, options included.")]
Module = Annotated[bool, typer.Option("-m", help="FILE is a module, as in `python -m pytest`.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help=HELP["report"])]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else on standard output.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help=HELP["ray"])]
Defines = Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="A macro for Ascend C.")]
Includes = Annotated[list[Path] | None, typer.Option("-I", metavar="DIR", help="A folder of headers for Ascend C.")]
Sources = Annotated[list[Path] | None, typer.Option("--source", metavar="FILE", help="Another Ascend C source file.")]
KernelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The `kernels` folder: GROUP/NAME.py and NAME.pt.")]
Kernels = Annotated[list[str] | None, typer.Option("--kernel", metavar="NAME", help="Only this kernel; repeatable.")]
Remote = Annotated[
    str | None, typer.Option(metavar="URL", help="http(s)://, s3:// or a folder; by default, JUMAR_GOLDEN_REMOTE.")
]
Base = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Holds the operators' categories; by default, TILING_RESOURCE_BASE.")
]

_OF_A_RUN: dict[str, Any] = {
    "soc": Annotated[str, typer.Option(metavar="CHIP", help=HELP["soc"])],
    "hazards": Annotated[Hazards, typer.Option(help=HELP["hazards"])],
    "strict": Annotated[bool, typer.Option("--strict", help=HELP["strict"])],
    "via": Annotated[Via, typer.Option(help=HELP["via"])],
    "threads": Annotated[int, typer.Option(metavar="N", help=HELP["threads"])],
    "max_steps": Annotated[int | None, typer.Option(metavar="N", help=HELP["max_steps"])],
    "timing_only": Annotated[bool, typer.Option("--timing-only", help=HELP["timing_only"])],
    "ray": Ray,
}
_ALWAYS = ("soc", "strict", "threads", "max_steps")


def with_options(*more: str, **fixed: Any) -> Callable[[Command], Command]:
    """Spells out a command's parameter `options` for Typer: those that every run has, and `more`, less the `fixed`."""
    kind = inspect.Parameter.KEYWORD_ONLY
    offered = [
        inspect.Parameter(name, kind, default=getattr(Options, name), annotation=annotation)
        for name, annotation in _OF_A_RUN.items()
        if name in (*_ALWAYS, *more) and name not in fixed
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def spelt_out(**given: Any) -> None:
            from jumar._cli.common import refuse

            try:
                options = Options(**{it.name: given.pop(it.name) for it in offered}, **fixed)
            except ValueError as error:
                refuse(str(error))
            command(options=options, **given)

        own = [it.replace(kind=kind) for it in inspect.signature(command).parameters.values() if it.name != "options"]
        spelt_out.__signature__ = inspect.Signature(own + offered)  # type: ignore[attr-defined]
        spelt_out.__annotations__ = {it.name: it.annotation for it in own + offered}
        return spelt_out

    return decorate
