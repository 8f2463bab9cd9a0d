"""Prints how far the timing model's estimates are from published times."""

import argparse
import sys
from pathlib import Path

from jumar import _core

from calibration import stored, tables
from calibration.estimates import total_us
from calibration.published import Row, by_family, published_rows
from calibration.recipes import Recipe, recipes


def _fit_all(rows: list[Row], kernels: dict[str, Recipe]) -> stored.Fits:
    from calibration.fit import fit

    without = {}
    for family in by_family(rows):
        print(f"fitting without {family}", file=sys.stderr)
        without[family] = fit([row for row in rows if row.family != family], kernels)
    print("fitting with no family left out", file=sys.stderr)
    return stored.Fits(fit(rows, kernels), without)


def _stale_constants(fits: stored.Fits) -> dict[str, float]:
    compiled = {it.name: it.value for it in _core.timing_constants(_core.find_chip("910B2"))}
    return {name: value for name, value in fits.built_in.items() if compiled[name] != value}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m calibration", description=__doc__)
    parser.add_argument("--rows", action="store_true", help="list every row too")
    parser.add_argument("--fit", action="store_true", help="first make the fits again: minutes, and needs SciPy")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the left-out estimates: needs Matplotlib")
    options = parser.parse_args(arguments)
    if options.plot:
        from calibration.plot import draw  # now, so that a missing package costs no wait

    kernels = recipes()
    rows = [row for row in published_rows() if not row.left_out]
    if options.fit:
        stored.save(_fit_all(rows, kernels))
    fits = stored.load()
    left_out = {row.name: total_us(kernels[row.name].terms, row.chip, fits.without_family[row.family]) for row in rows}
    fitted = {row.name: total_us(kernels[row.name].terms, row.chip, fits.built_in) for row in rows}

    shown = [tables.summary, tables.families] + [tables.each_row] * options.rows
    print("\n\n".join(table(rows, left_out, fitted) for table in shown))
    if options.plot:
        draw(rows, left_out, options.plot)
    if stale := _stale_constants(fits):
        sys.exit(f"src/isa/timing.cpp does not hold the fitted values; give it these, and build: {stale}")


if __name__ == "__main__":
    main()
