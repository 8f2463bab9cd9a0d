"""The results of the fits, kept in fits.json because they take minutes."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from calibration.estimates import Constants

PATH = Path(__file__).with_name("fits.json")
FORMAT = 1


@dataclass(frozen=True)
class Fits:
    built_in: Constants  # what src/isa/timing.cpp must hold
    without_family: dict[str, Constants]


def load() -> Fits:
    fields = json.loads(PATH.read_text(encoding="utf-8"))
    if fields.pop("format") != FORMAT:
        raise SystemExit(f"{PATH} is of another format: make it again with --fit")
    return Fits(**fields)


def save(fits: Fits) -> None:
    PATH.write_text(json.dumps({"format": FORMAT, **asdict(fits)}, indent=1) + "\n", encoding="utf-8")
