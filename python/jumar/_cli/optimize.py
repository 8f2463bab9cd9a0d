"""`jumar optimize`: what it prints, and how it ends."""

import dataclasses
import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from jumar._cli.common import Json, MaxSteps, Ray, Soc, Strict, Threads, options_of, refuse
from jumar._cli.output import working
from jumar._input.errors import InputError
from jumar._runtime.options import Options


def optimize(
    operator: Annotated[str, typer.Argument(metavar="CATEGORY/OP", help="Such as math/abs.", show_default=False)],
    base: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds the categories; or TILING_RESOURCE_BASE.")
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A case file. By default, cases come from the OpDef.")
    ] = None,
    as_json: Json = False,
    soc: Soc = Options.soc,
    strict: Strict = False,
    threads: Threads = Options.threads,
    max_steps: MaxSteps = None,
    ray: Ray = None,
) -> None:
    """Make an Ascend C operator faster, and keep only what is proven right."""
    options = options_of(soc, "warn", strict, "ir", threads, max_steps)
    from jumar._optimize.loop import Job, Optimisation
    from jumar._optimize.record import FORMAT
    from jumar._workers import open_pool

    def tell(line: str) -> None:
        print(line, file=sys.stderr if as_json else sys.stdout, flush=True)

    try:
        job = dataclasses.replace(Job.find(operator, base), cases=cases, options=options)
        with warnings.catch_warnings(record=True) as caught:
            optimisation = Optimisation(job, tell)
        for warning in caught:
            print(f"warning: {warning.message}", file=sys.stderr)
        with open_pool(ray) as pool, working(f"optimising {operator}"):
            report = optimisation.run(pool)
    except InputError as error:
        if as_json:
            nothing = dict.fromkeys(("baseline_score", "best_score", "output_dir"))
            print(json.dumps({"format": FORMAT, "summary": str(error)} | nothing))
        refuse(str(error))
    print(json.dumps(report.as_json(), indent=1) if as_json else f"{operator}: {report.summary}")
    if report.error:
        refuse(report.error)
