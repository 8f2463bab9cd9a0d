"""`jumar optimize`: what it prints, and how it ends."""

import dataclasses
import json
import sys
import warnings
from pathlib import Path

from jumar._cli.common import refuse
from jumar._files import NoRoomError
from jumar._input.errors import InputError
from jumar._optimize.loop import Job, Optimisation
from jumar._optimize.record import FORMAT
from jumar._runtime.options import Options
from jumar._workers import open_pool


def optimize(
    operator: str, base: Path | None, cases: Path | None, options: Options, ray: str | None, as_json: bool
) -> None:
    def tell(line: str) -> None:
        print(line, file=sys.stderr if as_json else sys.stdout, flush=True)

    try:
        job = dataclasses.replace(Job.find(operator, base), cases=cases, options=options)
        with warnings.catch_warnings(record=True) as caught:
            optimisation = Optimisation(job, tell)
        for warning in caught:
            print(f"warning: {warning.message}", file=sys.stderr)
        with open_pool(ray) as pool:
            report = optimisation.run(pool)
    except (InputError, NoRoomError) as error:
        if as_json:
            nothing = dict.fromkeys(("baseline_score", "best_score", "output_dir"))
            print(json.dumps({"format": FORMAT, "summary": str(error)} | nothing))
        refuse(str(error))
    print(json.dumps(report.as_json(), indent=1) if as_json else f"{operator}: {report.summary}")
    if report.error:
        refuse(report.error)
