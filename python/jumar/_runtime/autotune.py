"""`tilelang.autotune`: compiles, runs and checks every candidate, and keeps the best of those that pass."""

import copy
import functools
import inspect
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jumar import _core
from jumar._runtime.diagnostics import error_at_caller
from jumar._runtime.jit import KernelFactory
from jumar._runtime.kernel import JITKernel
from jumar._runtime.profiler import TensorSupplyType, as_list, compare, copies
from jumar._runtime.session import Launch, Session, current_session, using

__tracebackhide__ = True

Config = Mapping[str, Any]


def stand_in_cost(launch: Launch, chip: _core.Chip) -> float:
    """Ranks tilings of one problem while there is no timing model; it is not a time.

    The busiest core's share of the work, plus a little for each block that it has to start.
    """
    blocks = max(launch.blocks, 1)
    return math.ceil(blocks / chip.cube_cores) * (1 / blocks + 0.002)


@dataclass(frozen=True)
class Settings:
    configs: Sequence[Config] | Callable[..., Sequence[Config]]
    # The next three pace measurements on a card. One run of each candidate is enough here.
    warmup: int = 25
    rep: int = 100
    timeout: float = 100
    supply_type: TensorSupplyType = TensorSupplyType.Auto
    ref_prog: Callable[..., Any] | None = None
    supply_prog: Callable[..., Any] | None = None
    rtol: float = 1e-2
    atol: float = 1e-2
    max_mismatched_ratio: float = 0.01
    skip_check: bool = False
    manual_check_prog: Callable[..., Any] | None = None
    cache_input_tensors: bool = True


@dataclass
class _Trial:
    config: Config
    session: Session
    kernel: JITKernel | None = None  # None if the candidate was dropped
    failure: Exception | None = None

    def rank(self) -> tuple[bool, float]:
        """Under `--hazards warn` a candidate with a hazard survives, but any clean one beats it."""
        has_hazard = any(diagnostic.severity == "error" for diagnostic in self.session.diagnostics)
        return has_hazard, stand_in_cost(self.session.launches[-1], self.session.chip)

    def why_dropped(self) -> str:
        if isinstance(self.failure, _core.DiagnosticError):
            return f"{self.config}: error[{self.failure.args[0].code}]: {self.failure.args[0].message}"
        return f"{self.config}: {type(self.failure).__name__}: {self.failure}"


def _call_with_leading(function: Callable[..., Any], *args: Any) -> Any:
    """Calls a callback with as many of `args` as it takes: the dialects differ in how many they pass."""
    signature = inspect.signature(function)
    for count in range(len(args), 0, -1):
        try:
            signature.bind(*args[:count])
        except TypeError:
            continue
        return function(*args[:count])
    return function()


class _Examiner:
    """Runs candidates. Those with the same parameters share one set of inputs and one run of the reference."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._checks = settings.ref_prog is not None and not settings.skip_check
        supply = settings.supply_prog
        self._inputs_follow_config = supply is not None and len(inspect.signature(supply).parameters) > 1
        self._params: object = None
        self._inputs: list[Any] = []
        self._expected: Any = None
        self.reference_ms: float | None = None

    def _prepare(self, kernel: JITKernel, config: Config) -> None:
        settings = self._settings
        if kernel.input_params == self._params and settings.cache_input_tensors and not self._inputs_follow_config:
            return
        self._params = kernel.input_params
        if settings.supply_prog:
            self._inputs = as_list(_call_with_leading(settings.supply_prog, kernel.input_params, config))
        else:
            self._inputs = kernel.get_profiler(settings.supply_type)._get_inputs()
        if self._checks and settings.ref_prog:
            started = time.perf_counter()
            self._expected = settings.ref_prog(*copies(self._inputs))
            self.reference_ms = (time.perf_counter() - started) * 1e3

    def _check(self, actual: Any) -> None:
        settings = self._settings
        if settings.manual_check_prog:
            settings.manual_check_prog(as_list(actual), as_list(self._expected))
        else:
            compare(actual, self._expected, settings.rtol, settings.atol, settings.max_mismatched_ratio)

    def examine(self, make: Callable[..., JITKernel], config: Config) -> _Trial:
        session = Session(current_session().options, quiet=True)
        try:
            with using(session):
                kernel = make(**config)
        except Exception as failure:  # factories reject configurations with `assert`
            return _Trial(config, session, failure=failure)
        self._prepare(kernel, config)  # a fault in the user's reference is not the candidate's
        try:
            with using(session):
                actual = kernel(*copies(self._inputs))
            if self._checks:
                self._check(actual)
        except (_core.DiagnosticError, AssertionError) as failure:
            return _Trial(config, session, failure=failure)
        return _Trial(config, session, kernel)


def _give_up(name: str, trials: list[_Trial]) -> Exception:
    """The first candidate's own failure, in full, is the best lead."""
    print(f"jumar: none of the {len(trials)} configurations of `{name}` works:", file=sys.stderr)
    for trial in trials:
        print(f"  {trial.why_dropped()}", file=sys.stderr)
    assert trials[0].failure is not None
    return trials[0].failure


def _tune(factory: Callable[..., JITKernel], settings: Settings, /, *args: Any, **kwargs: Any) -> JITKernel:
    configs = settings.configs
    configs = list(_call_with_leading(configs, args, kwargs) if callable(configs) else configs)
    name, signature = getattr(factory, "__name__", "kernel"), inspect.signature(factory)
    if not configs or not all(isinstance(config, Mapping) for config in configs):
        raise error_at_caller(
            "bad-argument",
            f"`autotune` has no configurations to try for `{name}` in {configs!r:.60}",
            'give `configs` a list of dicts of keyword arguments, such as `[{"tile": 64}, {"tile": 128}]`',
        )
    given = {*signature.bind_partial(*args, **kwargs).arguments, *kwargs}
    if given.issuperset(configs[0]):
        return factory(*args, **kwargs)
    remaining = [{key: value for key, value in config.items() if key not in given} for config in configs]
    candidates = [config for index, config in enumerate(remaining) if config not in remaining[:index]]

    examiner = _Examiner(settings)
    session, trials = current_session(), []
    for config in candidates:
        trials.append(examiner.examine(functools.partial(factory, *args, **kwargs), config))
        session.launches += trials[-1].session.launches
    best = min((trial for trial in trials if trial.kernel), key=_Trial.rank, default=None)
    if best is None or best.kernel is None:
        raise _give_up(name, trials)
    session.record(best.session.diagnostics)
    kernel = copy.copy(best.kernel)  # the factory's own stays untuned
    kernel.config, kernel.ref_latency = dict(best.config), examiner.reference_ms
    kernel.latency = best.session.launches[-1].wall_ms
    return kernel


def autotune(*args: Any, **kwargs: Any) -> Callable[[Callable[..., JITKernel]], KernelFactory]:
    """Stacked above `jit`. Each configuration supplies keyword arguments that the caller leaves out."""
    settings = Settings(*args, **kwargs)

    def decorate(factory: Callable[..., JITKernel]) -> KernelFactory:
        if not isinstance(factory, KernelFactory):
            raise error_at_caller(
                "bad-argument",
                "`@tilelang.autotune` must stand above `@tilelang.jit`",
                "swap the two, or add the second",
            )
        return KernelFactory(factory, functools.partial(_tune, factory, settings))

    return decorate
