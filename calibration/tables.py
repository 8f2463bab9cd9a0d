"""The tables of docs/timing.md, as Markdown."""

import statistics
from collections.abc import Callable, Iterable, Sequence

from calibration.published import Row, by_family
from calibration.scores import Estimates, absolute_errors, error, ladder_pairs, median_error, misranked

BOTH = ("Family left out of the fit", "Built-in constants")


def _table(head: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    head_line, *others = ("| " + " | ".join(map(str, cells)) + " |" for cells in (head, *lines))
    return "\n".join([head_line, "|---|" + "--:|" * (len(head) - 1), *others])


def summary(rows: Sequence[Row], left_out: Estimates, fitted: Estimates) -> str:
    pairs = len(ladder_pairs(rows))
    figures: dict[str, Callable[[Estimates], str]] = {
        "Median error": lambda it: f"{median_error(rows, it):.1%}",
        "Mean error": lambda it: f"{statistics.mean(absolute_errors(rows, it)):.1%}",
        "Nine rows in ten are within": lambda it: f"{statistics.quantiles(absolute_errors(rows, it), n=10)[-1]:.0%}",
        "Worst error": lambda it: f"{max(absolute_errors(rows, it)):.0%}",
        "Ladder pairs ranked correctly": lambda it: f"{pairs - len(misranked(rows, it))} of {pairs}",
    }
    head = f"{sum(row.is_reliable for row in rows)} rows of {len(by_family(rows))} families"
    return _table((head, *BOTH), ((name, of(left_out), of(fitted)) for name, of in figures.items()))


def families(rows: Sequence[Row], left_out: Estimates, fitted: Estimates) -> str:
    lines = (
        (
            f"`{name}`",
            sum(row.is_reliable for row in own),
            *(f"{median_error(own, it):.0%}" for it in (left_out, fitted)),
        )
        for name, own in by_family(rows).items()
    )
    return _table(("Median error of", "Rows", *BOTH), lines)


def each_row(rows: Sequence[Row], left_out: Estimates, fitted: Estimates) -> str:
    lines = (
        (
            row.name,
            row.grade,
            f"{row.total_us:,.1f} us",
            *(f"{it[row.name]:,.1f} us, {error(row, it):+.0%}" for it in (left_out, fitted)),
        )
        for row in rows
    )
    return _table(("Row", "Grade", "Measured", *BOTH), lines)
