"""The commands and their options. Nothing here imports PyTorch."""

import functools
from pathlib import Path
from typing import Annotated, Literal

import typer

import jumar
from jumar._ascendc import toolchain
from jumar._ascendc.library import write_library
from jumar._cli import develop, doctor, export, golden, optimize, passes, profile, script, serve
from jumar._cli.common import (
    PASS_THROUGH,
    Arguments,
    Defines,
    File,
    HazardsOption,
    Includes,
    Json,
    MaxSteps,
    Module,
    Ray,
    Report,
    Soc,
    Sources,
    Strict,
    Threads,
    TimingOnly,
    ViaOption,
    conduct,
    options_of,
    refuse,
    refusing,
)
from jumar._cli.program import BuildOptions
from jumar._profile.run import ProfilingSession
from jumar._runtime.activation import install
from jumar._runtime.options import Options
from jumar._runtime.session import Session

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(golden.app, name="golden")
app.command()(develop.develop)
app.command()(optimize.optimize)
app.command()(serve.serve)
app.command()(doctor.doctor)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"jumar {jumar.__version__}")
        raise typer.Exit


def _print_cmake_dir(asked: bool) -> None:
    if asked:
        print(toolchain.INSTALLED / "cmake")
        raise typer.Exit


@app.callback()
def _jumar(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
    cmake_dir: Annotated[
        bool,
        typer.Option("--cmake-dir", callback=_print_cmake_dir, is_eager=True, help="Show CMake's Jumar_DIR and exit."),
    ] = False,
) -> None:
    """Write, check and run Ascend NPU kernels without a card."""


@app.command(context_settings=PASS_THROUGH)
def run(
    file: File,
    args: Arguments = None,
    module: Module = False,
    soc: Soc = Options.soc,
    hazards: HazardsOption = Options.hazards,
    strict: Strict = False,
    via: ViaOption = Options.via,
    threads: Threads = Options.threads,
    max_steps: MaxSteps = None,
    timing_only: TimingOnly = False,
    ray: Ray = None,
    report: Report = None,
    defines: Defines = None,
    includes: Includes = None,
    sources: Sources = None,
) -> None:
    """Run a script, tests or an Ascend C program on the virtual NPU."""
    session = Session(options_of(soc, hazards, strict, via, threads, max_steps, timing_only, ray))
    build = BuildOptions(defines or (), includes or (), sources or ())
    conduct(session, report, lambda: script.run(file, args or [], is_module=module, build=build))


@app.command("build-library", hidden=True)
def build_library(
    sources: list[Path],
    output: Annotated[Path, typer.Option("-o")],
    defines: Defines = None,
    includes: Includes = None,
    auto_sync: bool = True,
) -> None:
    """For `jumar_add_library` in the CMake package alone."""
    build = BuildOptions(defines or (), includes or (), sources[1:])
    conduct(Session(), None, lambda: write_library(script.unit_of(sources[0], build), output, auto_sync=auto_sync))


@app.command("compile", context_settings=PASS_THROUGH)
def compile_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A Python script, or a .jir dump.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a folder for each kernel.")],
    args: Arguments = None,
    module: Module = False,
    dump_passes: Annotated[
        bool, typer.Option("--dump-passes", help="Also write the IR after each pass, and what it changed.")
    ] = False,
    soc: Soc = Options.soc,
    hazards: HazardsOption = Options.hazards,
    strict: Strict = False,
    threads: Threads = Options.threads,
    max_steps: MaxSteps = None,
    report: Report = None,
) -> None:
    """Run a script and write its kernels as Ascend C projects."""
    session = export.ExportingSession(options_of(soc, hazards, strict, "ir", threads, max_steps), output, dump_passes)
    conduct(session, report, lambda: session.export(file, args or [], is_module=module))


@app.command()
def verify(
    target: Annotated[Path, typer.Argument(metavar="FILE|DIR", help="`{op}.py`, or holds op_host and op_kernel.")],
    level: Annotated[str | None, typer.Option(metavar="L", help="For a FILE: L0, or all, the default.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Its class `Model` is the reference.")] = None,
    cases: Annotated[Path | None, typer.Option(metavar="FILE", help="JSON Lines; by default, the model's own.")] = None,
    atol: Annotated[
        float | None, typer.Option(metavar="X", help="Absolute tolerance; by default, the dtype's.")
    ] = None,
    rtol: Annotated[
        float | None, typer.Option(metavar="X", help="Relative tolerance; by default, the dtype's.")
    ] = None,
    as_json: Json = False,
    soc: Soc = Options.soc,
    hazards: HazardsOption = Options.hazards,
    strict: Strict = False,
    threads: Threads = Options.threads,
    max_steps: MaxSteps = None,
    report: Report = None,
) -> None:
    """Run the tests of an `{op}.py`, or compare an Ascend C operator with a PyTorch model."""
    options = options_of(soc, hazards, strict, "ir", threads, max_steps)
    if target.suffix == ".py" and not target.is_dir():
        if (model, cases, atol, rtol) != (None,) * 4:
            refuse(f"--model, --cases, --atol and --rtol are for an operator's folder: {target} has its own tests")
        plain = Session(options)
        work = functools.partial(develop.verify_file, plain, target, level or "all", as_json)
        conduct(plain, report, refusing(work, develop.REFUSAL if as_json else None))
    if level is not None:
        refuse(f"--level is for an `{{op}}.py`, and {target} is none")
    if any(tolerance is not None and not 0 <= tolerance < float("inf") for tolerance in (atol, rtol)):
        refuse("a tolerance must be a finite number, 0 or more")
    install()  # before PyTorch is imported
    from jumar._cli.verify import Verification
    from jumar._verify.compare import Tolerance
    from jumar._verify.outcome import WatchingSession

    session = WatchingSession(options)
    conduct(session, report, Verification(session, target, model, cases, Tolerance(atol, rtol), as_json).run)


@app.command()
def design(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds model.py and its cases.", show_default=False)],
    check: Annotated[bool, typer.Option("--check", help="Also run the design, and compare it with the model.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Write nothing: check the design that is there.")] = False,
    as_json: Json = False,
    soc: Soc = Options.soc,
    threads: Threads = Options.threads,
    report: Report = None,
) -> None:
    """Turn a PyTorch model into a fused TileLang kernel."""
    options = options_of(soc, "error", False, "ir", threads)
    install()  # before PyTorch is imported
    from jumar._cli.design import Designing
    from jumar._verify.outcome import WatchingSession

    session = WatchingSession(options)
    conduct(session, report, Designing(session, folder, check, keep, as_json).run)


@app.command("profile", context_settings=PASS_THROUGH)
def profile_(
    file: File,
    args: Arguments = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets the page, the trace and the table.")
    ] = Path("jumar-profile"),
    module: Module = False,
    soc: Soc = Options.soc,
    hazards: HazardsOption = Options.hazards,
    strict: Strict = False,
    via: ViaOption = Options.via,
    threads: Threads = Options.threads,
    max_steps: MaxSteps = None,
    timing_only: TimingOnly = False,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Run a script and show where its kernels' estimated time goes."""
    session = ProfilingSession(options_of(soc, hazards, strict, via, threads, max_steps, timing_only))
    conduct(session, report, lambda: profile.profile(session, file, args or [], module, output, as_json))


@app.command("passes")
def passes_(
    question: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUESTION", help="In English or Chinese; or `relate A B`; or `place` with the options."),
    ] = None,
    needs: Annotated[list[str] | None, typer.Option(metavar="DATA", help="What a new pass reads.")] = None,
    gives: Annotated[list[str] | None, typer.Option(metavar="DATA", help="What a new pass produces.")] = None,
    language: Annotated[Literal["en", "zh"] | None, typer.Option(help="By default, that of the question.")] = None,
    short: Annotated[bool, typer.Option("--short", help="The report's short form.")] = False,
    as_json: Json = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid graph.")] = False,
) -> None:
    """Explain the compiler's pipeline, or say where a new pass belongs."""
    if short + as_json + mermaid > 1:
        refuse("choose one of --short, --json and --mermaid")
    form: passes.Form = "json" if as_json else "mermaid" if mermaid else "short" if short else "markdown"
    try:
        passes.answer(question or [], needs or [], gives or [], language, form)
    except script.UsageError as error:
        refuse(str(error))


@app.command()
def mcp() -> None:
    """Offer these commands to a coding assistant, over standard input and output."""
    try:
        from jumar._mcp import server
    except ImportError:
        refuse("this needs a package: `pip install 'mcp>=2'`")
    server.run()
