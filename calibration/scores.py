"""How good a set of estimates is. Only rows of grade A and B count."""

import itertools
import statistics
from collections.abc import Iterable, Mapping

from calibration.published import Row

Estimates = Mapping[str, float]  # microseconds, by row
TIE = 1.1  # Most rows are one run with no stated variance, so closer times cannot be told apart.


def error(row: Row, estimates: Estimates) -> float:
    return estimates[row.name] / row.total_us - 1


def absolute_errors(rows: Iterable[Row], estimates: Estimates) -> list[float]:
    return [abs(error(row, estimates)) for row in rows if row.is_reliable]


def median_error(rows: Iterable[Row], estimates: Estimates) -> float:
    return statistics.median(absolute_errors(rows, estimates))


def ladder_pairs(rows: Iterable[Row]) -> list[tuple[Row, Row]]:
    """The faster one first."""
    by_time = sorted((row for row in rows if row.is_reliable), key=lambda row: row.total_us)
    pairs = itertools.combinations(by_time, 2)
    return [(a, b) for a, b in pairs if a.ladder == b.ladder and b.total_us >= TIE * a.total_us]


def misranked(rows: Iterable[Row], estimates: Estimates) -> list[tuple[Row, Row]]:
    """Estimates within 1% of each other rank nothing, and so count as wrong."""
    return [(a, b) for a, b in ladder_pairs(rows) if estimates[b.name] < 1.01 * estimates[a.name]]
