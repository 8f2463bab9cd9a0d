"""The commands, their options and their help. Each imports its work only when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import jumar
from jumar._cli.options import (
    Arguments,
    Base,
    Defines,
    Includes,
    Json,
    KernelFolder,
    Kernels,
    Module,
    Ray,
    Remote,
    Report,
    Script,
    Sources,
    with_options,
)
from jumar._develop import Mode
from jumar._runtime.options import Options

# Options end at the script's name: everything after it is the script's.
_PASS_THROUGH = {"allow_interspersed_args": False}

app = typer.Typer(
    name="jumar",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
golden_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Record and replay cases of Triton kernels.")
app.add_typer(golden_app, name="golden")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"jumar {jumar.__version__}")
        raise typer.Exit


def _print_cmake_dir(asked: bool) -> None:
    if asked:
        from jumar._ascendc.sources import INSTALLED

        print(INSTALLED / "cmake")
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
    """Write, check and run Ascend NPU kernels without a card.

    Start with `jumar run FILE`, on a TileLang or Triton script or an Ascend C program as it is. Times for the chip are
    estimates.
    """


@app.command(context_settings=_PASS_THROUGH)
@with_options("hazards", "via", "timing_only", "ray")
def run(
    options: Options,
    file: Script,
    args: Arguments = None,
    module: Module = False,
    defines: Defines = None,
    includes: Includes = None,
    sources: Sources = None,
    report: Report = None,
) -> None:
    """Run a script, tests or a program on the virtual NPU.

    Races, hangs and bad accesses are reported at their source lines. The exit status is 1 if the script fails, 2 for
    wrong usage and 3 for an error diagnostic.

    \b
    jumar run add.py --its-own-option
    jumar run --hazards warn -m pytest tests/
    jumar run -D TILE=256 add.asc
    """
    from jumar._cli import common, program, script
    from jumar._runtime.session import Session

    build = program.BuildOptions(defines or (), includes or (), sources or ())
    common.conduct(Session(options), report, lambda: script.run(file, args or [], is_module=module, build=build))


@app.command("compile", context_settings=_PASS_THROUGH)
@with_options("hazards")
def compile_(
    options: Options,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A Python script, or a .jir dump.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a folder for each kernel.")],
    args: Arguments = None,
    module: Module = False,
    dump_passes: Annotated[
        bool, typer.Option("--dump-passes", help="Also write the IR after each pass, and what it changed.")
    ] = False,
    report: Report = None,
) -> None:
    """Write a script's kernels as Ascend C projects.

    The script is run, and each kernel that it compiles gets a project to build with CANN.

    \b
    jumar compile -o out add.py
    """
    from jumar._cli import common, export

    session = export.ExportingSession(options, output, dump_passes)
    common.conduct(session, report, lambda: session.export(file, args or [], is_module=module))


@app.command("profile", context_settings=_PASS_THROUGH)
@with_options("hazards", "via", "timing_only")
def profile_(
    options: Options,
    file: Script,
    args: Arguments = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets the three files.")] = Path(
        "jumar-profile"
    ),
    module: Module = False,
    defines: Defines = None,
    includes: Includes = None,
    sources: Sources = None,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Show where the kernels' estimated time goes.

    Runs FILE, names the bottlenecks and their source lines, and writes report.html, a Perfetto trace.json and
    PipeUtilization.csv.

    \b
    jumar profile -o out add.py
    """
    from jumar._cli import common, profile, program, script
    from jumar._profile.run import ProfilingSession

    session = ProfilingSession(options)
    build = program.BuildOptions(defines or (), includes or (), sources or ())

    def work() -> None:
        script.run(file, args or [], is_module=module, build=build)

    common.conduct(session, report, lambda: profile.profile(session, file, work, output, as_json))


@app.command("passes")
def passes_(
    question: Annotated[list[str] | None, typer.Argument(metavar="QUESTION", help="In English or Chinese.")] = None,
    needs: Annotated[list[str] | None, typer.Option(metavar="DATA", help="For `place`: what the pass reads.")] = None,
    gives: Annotated[list[str] | None, typer.Option(metavar="DATA", help="For `place`: what it produces.")] = None,
    language: Annotated[Literal["en", "zh"] | None, typer.Option(help="By default, that of the question.")] = None,
    short: Annotated[bool, typer.Option("--short", help="Print the report's short form.")] = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid graph.")] = False,
    as_json: Json = False,
) -> None:
    """Explain the compiler's pipeline of passes.

    With no question, all of it. Answers are computed from the compiler's own registry, with no language model.

    \b
    jumar passes relate plan_memory insert_sync
    jumar passes place --needs addressed --gives synced
    jumar passes where does a new sync optimisation pass go
    """
    from jumar._cli import common, passes, script

    if short + as_json + mermaid > 1:
        common.refuse("choose one of --short, --json and --mermaid")
    form: passes.Form = "json" if as_json else "mermaid" if mermaid else "short" if short else "markdown"
    try:
        passes.answer(question or [], needs or [], gives or [], language, form)
    except script.UsageError as error:
        common.refuse(str(error))


@app.command()
@with_options()
def design(
    options: Options,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds model.py, with a class `Model`, and its cases.")],
    check: Annotated[bool, typer.Option("--check", help="Also run the design, and compare it with the model.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Write nothing: check the design that is there.")] = False,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Turn a PyTorch model into a fused TileLang kernel.

    Writes design/ and model_new_tilelang.py in DIR. A file that you have edited is copied before it is replaced.

    \b
    jumar design add_rms_norm --check
    """
    from jumar._runtime.activation import install

    install()  # before PyTorch is imported
    from jumar._cli.common import conduct
    from jumar._cli.design import Designing
    from jumar._verify.outcome import WatchingSession

    session = WatchingSession(options)
    conduct(session, report, Designing(session, folder, check, keep, as_json).run)


@app.command()
@with_options()
def develop(
    options: Options,
    design: Annotated[Path, typer.Option(metavar="FILE", help="The operator's DESIGN.md.")],
    review: Annotated[Path, typer.Option(metavar="FILE", help="Its REVIEW.md, which must be a pass.")],
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the Stage Result; by default, from the folders' names.")
    ] = None,
    mode: Annotated[
        Mode, typer.Option(help="Write the file, or repair it after a RUNTIME_FAIL or a PRECISION_FAIL.")
    ] = "first_impl",
    attempt: Annotated[int, typer.Option(metavar="N", min=1, help="This attempt's number; it names the backup.")] = 1,
    last_failure: Annotated[
        str, typer.Option(metavar="TEXT", help="What went wrong last time, for a language model to read.")
    ] = "",
    design_revision: Annotated[
        int, typer.Option(metavar="N", min=0, help="Raise it when the design has changed, and work starts anew.")
    ] = 0,
    max_attempts: Annotated[
        int, typer.Option(metavar="N", min=1, help="Go on repairing until a pass, or so many attempts.")
    ] = 1,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Write an operator from its design document, and test it.

    Writes OP.py beside the design and prints the Stage Result. The exit status is that of `jumar verify`.

    \b
    jumar develop --design DESIGN.md --review REVIEW.md --max-attempts 3
    """
    from jumar._cli.develop import Developing

    Developing(design, review, project, mode, attempt, last_failure, design_revision, max_attempts, as_json).conduct(
        options, report
    )


@app.command()
@with_options("hazards")
def verify(
    options: Options,
    target: Annotated[
        Path, typer.Argument(metavar="FILE|DIR", help="An OP.py with tests, or a folder with op_host and op_kernel.")
    ],
    level: Annotated[
        str | None, typer.Option(metavar="L", help="For FILE: the tests to run, such as L0; by default, all.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For DIR: has the reference `Model`; by default, DIR/model.py.")
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For DIR: a case file; by default, the model's own cases.")
    ] = None,
    atol: Annotated[
        float | None, typer.Option(metavar="X", help="For DIR: the absolute tolerance; by default, the dtype's.")
    ] = None,
    rtol: Annotated[
        float | None, typer.Option(metavar="X", help="For DIR: the relative tolerance; by default, the dtype's.")
    ] = None,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Give the verdict on a TileLang or Ascend C operator.

    A hazard is never a pass. The exit status is 0 for PRECISION_PASS, 1 for PRECISION_FAIL, 2 for wrong usage, 3 for
    DESIGN_ERROR and 4 for RUNTIME_FAIL.

    \b
    jumar verify scaled_sum.py --level L0
    jumar verify scale_add --model reference.py --cases cases.json
    """
    from jumar._cli.common import conduct, refuse

    if target.suffix == ".py" and not target.is_dir():
        from jumar._cli.develop import verify_file

        if (model, cases, atol, rtol) != (None,) * 4:
            refuse(f"--model, --cases, --atol and --rtol are for an operator's folder: {target} has its own tests")
        verify_file(target, level or "all", options, report, as_json)
    if level is not None:
        refuse(f"--level is for an `{{op}}.py`, and {target} is none")
    if any(tolerance is not None and not 0 <= tolerance < float("inf") for tolerance in (atol, rtol)):
        refuse("a tolerance must be a finite number, 0 or more")
    from jumar._runtime.activation import install

    install()  # before PyTorch is imported
    from jumar._cli.verify import Verification
    from jumar._verify.compare import Tolerance
    from jumar._verify.outcome import WatchingSession

    session = WatchingSession(options)
    conduct(session, report, Verification(session, target, model, cases, Tolerance(atol, rtol), as_json).run)


@app.command("optimize")
@with_options(hazards="warn")
def optimize_(
    options: Options,
    operator: Annotated[str, typer.Argument(metavar="CATEGORY/OP", help="The operator's folder within the base.")],
    base: Base = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A case file; by default, cases come from the OpDef.")
    ] = None,
    as_json: Json = False,
    ray: Ray = None,
) -> None:
    """Make a faster copy of an Ascend C operator.

    A change is kept only if it gives the same values, has no new hazard and is estimated to be faster. The copy goes
    to output_ops/, or to OUTPUT_BASE. MAX_ITERATIONS is 3 unless it is set.

    \b
    jumar optimize math/abs --base ops-math
    """
    from jumar._cli.optimize import optimize

    optimize(operator, base, cases, options, ray, as_json)


@app.command("serve")
@with_options(threads=1)
def serve_(
    options: Options,
    base: Base = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs JUMAR_SERVE_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 for any that is free.")] = 6666,
    workers: Annotated[int, typer.Option(metavar="N", min=0, help="Evaluations at once; 0 for one per processor.")] = 0,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=1, help="The most for one evaluation.")] = 600,
    ray: Ray = None,
) -> None:
    """Score Ascend C operators that are posted to /evaluate.

    The service compiles and runs the code that it is sent, under bubblewrap if that is installed.
    """
    from jumar._cli.serve import serve

    serve(base, host, port, workers, timeout, options, ray)


@app.command()
def mcp() -> None:
    """Offer these commands to a coding assistant.

    An MCP server on standard input and output, for the assistant to start.
    """
    from jumar._cli import common, extras

    if remedy := extras.remedy("mcp"):
        common.refuse(f"this needs a package: `{remedy}`")
    from jumar._mcp import server

    server.run()


@app.command("doctor")
def doctor_(as_json: Json = False) -> None:
    """Say what is missing on this machine, and how to get it.

    It runs a small kernel each way to find out. The exit status is 1 if something is MISSING; what is only absent is
    optional.
    """
    from jumar._cli.doctor import doctor

    doctor(as_json)


@app.command("build-library", hidden=True)
def build_library(
    sources: list[Path],
    output: Annotated[Path, typer.Option("-o")],
    defines: Defines = None,
    includes: Includes = None,
    auto_sync: bool = True,
) -> None:
    """Not public: `jumar_add_library` in the CMake package runs it."""
    from jumar._ascendc.library import write_library
    from jumar._cli import common, program, script
    from jumar._runtime.session import Session

    build = program.BuildOptions(defines or (), includes or (), sources[1:])
    common.conduct(
        Session(), None, lambda: write_library(script.unit_of(sources[0], build), output, auto_sync=auto_sync)
    )


@golden_app.command("record", context_settings=_PASS_THROUGH)
def golden_record(
    folder: KernelFolder,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A script that launches the reference kernels.")],
    args: Arguments = None,
    kernels: Kernels = None,
    as_json: Json = False,
) -> None:
    """Record what a script's launches take and give.

    The script runs with the real Triton, on a GPU or under TRITON_INTERPRET=1. Each of DIR's kernels that it launches
    gets a NAME.pt. Options go before DIR.

    \b
    jumar golden record --kernel scale kernels launch_on_gpu.py
    """
    from jumar._cli import golden

    golden.record(folder, kernels or [], file, args or [], as_json)


@golden_app.command("test")
@with_options("hazards", "via", "ray")
def golden_test(
    options: Options,
    folder: KernelFolder,
    kernels: Kernels = None,
    remote: Remote = None,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Run each kernel on its recorded cases, and compare.

    A local NAME.pt wins. A missing one is fetched from the remote, and removed afterwards.

    \b
    jumar golden test kernels --kernel scale
    """
    from jumar._cli import golden

    golden.replay(folder, kernels or [], remote, options, report, as_json, pushes=False)


@golden_app.command("push")
@with_options()
def golden_push(
    options: Options,
    folder: KernelFolder,
    kernels: Kernels = None,
    remote: Remote = None,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Publish each local file whose cases all pass.

    \b
    jumar golden push kernels --remote s3://bucket/kernels
    """
    from jumar._cli import golden

    golden.replay(folder, kernels or [], remote, options, report, as_json, pushes=True)
