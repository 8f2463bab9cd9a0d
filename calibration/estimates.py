"""What the timing model says of a row. Each kernel runs once; other constants only replay its trace."""

import functools
from collections import defaultdict
from collections.abc import Mapping

import numpy
from jumar import _core

from calibration.published import TOTAL
from calibration.recipes import Terms

Constants = Mapping[str, float]


@functools.cache
def _trace(kernel: str, chip: str) -> bytes:
    executable = _core.Executable(_core.parse_kernel(kernel))
    inputs = [(it.dtype, it.shape) for it in executable.kernel.params if it.role == "input"]
    binding = executable.bind(inputs)
    memory = [numpy.zeros(it.bytes, numpy.uint8) for it in binding.tensors]  # Its pages are never touched.
    options = _core.LaunchOptions(_core.find_chip(chip), check_hazards=False, threads=1)
    options.timing_only = options.keep_trace = True
    result = executable.launch(binding, [it.ctypes.data for it in memory], options)
    if not result.completed:
        raise RuntimeError("\n".join(map(str, result.diagnostics)))
    return result.trace


@functools.cache
def _times_us(kernel: str, chip: str, constants: tuple[tuple[str, float], ...]) -> dict[str, float]:
    estimate = _core.replay(_trace(kernel, chip), _core.find_chip(chip), dict(constants))
    busy = {f"{core}.{pipe}": us for core, pipes in estimate.busy_us.items() for pipe, us in pipes.items()}
    return {TOTAL: estimate.total_us, **busy}


def estimate_us(terms: Terms, chip: str, constants: Constants) -> dict[str, float]:
    """By the keys of `Row.times_us`. A constant that is not given keeps its built-in value."""
    times: dict[str, float] = defaultdict(float)
    for weight, kernel in terms:
        for key, us in _times_us(kernel, chip, tuple(constants.items())).items():
            times[key] += weight * us
    return times


def total_us(terms: Terms, chip: str, constants: Constants) -> float:
    return estimate_us(terms, chip, constants)[TOTAL]
