"""Fits the model's free constants to rows: robust least squares on logarithms, drawn towards priors."""

import math
from collections.abc import Mapping, Sequence

import numpy
from numpy.typing import NDArray
from scipy.optimize import least_squares

from calibration.estimates import Constants, estimate_us
from calibration.priors import PRIORS
from calibration.published import TOTAL, Row
from calibration.recipes import Recipe

Vector = NDArray[numpy.float64]

# The misses that count as one unit of error. Larger ones count less and less, so that no row can bend the rest.
TOTAL_SPREAD = 0.05
BUSY_SPREAD = 0.2
STEP = 0.1  # for slopes: long enough to see past the small jumps of a simulation
REACHES = (1, 0.7, 0.4, 0.2, 0.1)  # of each round, as powers of a prior's factor
ROUNDS_WITH_NEW_SLOPES = 4
# Scored, but never fitted to. Each of its pipes was over twice as slow as other sources have it, for no known reason.
UNEXPLAINED_FAMILY = "topk"


def _spreads(row: Row) -> dict[str, float]:
    """What is fitted of a row. The scalar code is not the original's, and a pipe's time says little if it is tiny."""
    pipes = [key for key, us in row.times_us.items() if not key.endswith(".S") and us > row.total_us / 200]
    return dict.fromkeys(pipes, BUSY_SPREAD) | {TOTAL: TOTAL_SPREAD}


def _constants_at(point: Vector) -> Constants:
    return {name: prior.value * math.exp(x) for (name, prior), x in zip(PRIORS.items(), point, strict=True)}


def fit(rows: Sequence[Row], recipes: Mapping[str, Recipe]) -> Constants:
    """Every fit starts from the priors, and sees no row but these.

    A replay of all rows takes seconds, so each round solves a linear model of them, within a reach that shrinks.
    """
    rows = [row for row in rows if row.is_reliable and row.family != UNEXPLAINED_FAMILY]
    doubt = numpy.log([prior.factor for prior in PRIORS.values()])

    def misses(point: Vector, *, in_miniature: bool = False) -> Vector:
        constants, found = _constants_at(point), []
        for row in rows:
            recipe = recipes[row.name]
            times = estimate_us((in_miniature and recipe.miniature) or recipe.terms, row.chip, constants)
            found += [math.log(times[key] / row.times_us[key]) / spread for key, spread in _spreads(row).items()]
        return numpy.concatenate([found, point / doubt])

    def slopes_at(point: Vector) -> Vector:
        nearby = [misses(point + step, in_miniature=True) for step in STEP * numpy.eye(len(point))]
        return (numpy.array(nearby) - misses(point, in_miniature=True)).T / STEP

    point = numpy.zeros(len(PRIORS))
    for number, reach in enumerate(REACHES):
        if number < ROUNDS_WITH_NEW_SLOPES:
            slopes = slopes_at(point)
        point = point + _best_step(misses(point), slopes, reach * doubt)
    return {name: float(f"{value:.3g}") for name, value in _constants_at(point).items()}


def _best_step(misses: Vector, slopes: Vector, reach: Vector) -> Vector:
    """The last of `misses` are the priors', which count in full. The rows' count as their logarithms (Cauchy's loss).

    That has local minima, so the search starts from the best step under a convex loss.
    """
    is_row = numpy.arange(len(misses)) < len(misses) - len(reach)

    def forgiving(squares: Vector) -> Vector:
        """The loss, and its first two derivatives."""
        cauchy = numpy.array([numpy.log1p(squares), 1 / (1 + squares), -1 / (1 + squares) ** 2])
        return numpy.where(is_row, cauchy, [squares, numpy.ones_like(squares), numpy.zeros_like(squares)])

    step = numpy.zeros_like(reach)
    for loss in ("soft_l1", forgiving):
        step = least_squares(
            lambda it: misses + slopes @ it, step, lambda _: slopes.copy(), (-reach, reach), loss=loss
        ).x
    return step
