"""The measurements of published.tsv."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

TOTAL = "total"


@dataclass(frozen=True)
class Row:
    name: str  # family/variant
    grade: str  # A: device time, chip and parameters known. B: one of those is missing. C: loosely reported.
    chip: str  # the one that the row is run on, which is a guess where the source does not say
    ladder: tuple[str, ...]  # rows that share this are ways to do one job on one chip
    times_us: dict[str, float]  # TOTAL, and the busy times of pipes, such as "cube.MTE2"
    left_out: str  # why there is no kernel for it

    @property
    def family(self) -> str:
        return self.name.split("/")[0]

    @property
    def total_us(self) -> float:
        return self.times_us[TOTAL]

    @property
    def is_reliable(self) -> bool:
        return self.grade in ("A", "B")


def _row(fields: dict[str, str]) -> Row:
    busy = dict(item.split("=") for item in fields["busy_us"].split())
    return Row(
        name=fields["row"],
        grade=fields["grade"],
        chip=fields["chip"],
        ladder=(fields["row"].split("/")[0], fields["stated_chip"], fields["dtype"], fields["shape"]),
        times_us={key: float(value) for key, value in {TOTAL: fields["time_us"], **busy}.items()},
        left_out=fields["left_out"],
    )


def published_rows() -> list[Row]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as file:
        return [_row(fields) for fields in csv.DictReader(file, delimiter="\t")]


def by_family(rows: Iterable[Row]) -> dict[str, list[Row]]:
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(row.family, []).append(row)
    return families
