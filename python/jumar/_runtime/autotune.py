"""`tilelang.autotune`: compiles, runs and checks every candidate, and keeps the fastest of those that pass."""

import contextlib
import copy
import dataclasses
import functools
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jumar import _core
from jumar._progress import working
from jumar._runtime.diagnostics import error_at_caller
from jumar._runtime.distant import launch_on
from jumar._runtime.jit import KernelFactory
from jumar._runtime.kernel import Call, JITKernel
from jumar._runtime.options import Options
from jumar._runtime.profiler import TensorSupplyType, as_list, compare, copies, do_bench
from jumar._runtime.session import Session, current_session, using
from jumar._runtime.threads import on_threads
from jumar._workers import Pool, open_pool, processors

__tracebackhide__ = True

Config = Mapping[str, Any]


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
    kernel: JITKernel | None = None
    failure: Exception | None = None  # why it was dropped
    # Until it has been judged.
    call: Call | None = None
    expected: Any = None
    result: _core.LaunchResult | None = None

    def launch(self, cluster: Pool | None, abandoned: Callable[[], bool]) -> "_Trial":
        """The job for a thread. On this machine a process would only add copying, since a launch frees the GIL."""
        try:
            if self.call:
                self.result = launch_on(cluster, self.call) if cluster else self.call.launch(abandoned)
        except _core.DiagnosticError as failure:
            self.failure = failure
        return self

    def rank(self) -> tuple[bool, float]:
        """Under `--hazards warn` a candidate with a hazard survives, but any clean one beats it."""
        has_hazard = any(diagnostic.severity == "error" for diagnostic in self.session.diagnostics)
        return has_hazard, self.estimated_us()

    def estimated_us(self) -> float:
        return self.session.launches[-1].estimated_us or 0.0

    def why_dropped(self) -> str:
        if isinstance(self.failure, _core.DiagnosticError):
            return f"{self.config}: error[{self.failure.args[0].code}]: {self.failure.args[0].message}"
        summary = str(self.failure).strip().partition("\n")[0]
        return f"{self.config}: {type(self.failure).__name__}{': ' if summary else ''}{summary}"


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
    """Does all that calls the user's code, and so stays on the caller's thread: what comes before and after a launch.

    Candidates with the same parameters share one set of inputs and one run of the reference.
    """

    def __init__(self, settings: Settings, options: Options) -> None:
        self._settings = settings
        self._options = options
        self._checks = settings.ref_prog is not None and not settings.skip_check and not options.timing_only
        supply = settings.supply_prog
        self._inputs_follow_config = supply is not None and len(inspect.signature(supply).parameters) > 1
        self._params: object = None
        self._inputs: list[Any] = []
        self._expected: Any = None
        self.reference_ms: float | None = None

    def _supply(self, kernel: JITKernel, config: Config) -> None:
        settings = self._settings
        if kernel.input_params == self._params and settings.cache_input_tensors and not self._inputs_follow_config:
            return
        self._params = kernel.input_params
        if settings.supply_prog:
            self._inputs = as_list(_call_with_leading(settings.supply_prog, kernel.input_params, config))
        else:
            self._inputs = kernel.get_profiler(settings.supply_type)._get_inputs()
        if self._checks:
            self.reference_ms = do_bench(functools.partial(self._run_reference, copies(self._inputs)))

    def _run_reference(self, inputs: list[Any]) -> None:
        assert self._settings.ref_prog is not None
        self._expected = self._settings.ref_prog(*inputs)

    def _check(self, actual: Any, expected: Any) -> None:
        settings = self._settings
        if settings.manual_check_prog:
            settings.manual_check_prog(as_list(actual), as_list(expected))
        else:
            compare(actual, expected, settings.rtol, settings.atol, settings.max_mismatched_ratio)

    def prepare(self, make: Callable[..., JITKernel], config: Config) -> _Trial:
        trial = _Trial(config, Session(self._options, quiet=True))
        try:
            with using(trial.session):
                kernel = trial.kernel = make(**config)
        except Exception as failure:  # factories reject configurations with `assert`
            trial.failure = failure
            return trial
        self._supply(kernel, config)  # a fault in the user's reference is not the candidate's
        trial.expected = self._expected
        try:
            with using(trial.session):
                trial.call = kernel.bind(kernel.prepare(), tuple(copies(self._inputs)), {})
        except _core.DiagnosticError as failure:
            trial.failure = failure
        return trial

    def judge(self, trial: _Trial) -> _Trial:
        try:
            if trial.kernel and trial.call and trial.result:
                actual = trial.kernel.finish(trial.call, trial.result)
                if self._checks:
                    self._check(actual, trial.expected)
        except (_core.DiagnosticError, AssertionError) as failure:
            traceback.clear_frames(failure.__traceback__)  # they hold its tensors
            trial.failure = failure
        trial.call = trial.expected = trial.result = None
        return trial


def _try_all(name: str, prepared: Iterable[_Trial], total: int, examiner: _Examiner, workers: int) -> list[_Trial]:
    trials, ray = [], current_session().options.ray
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(open_pool(ray)) if ray else None
        tuning = stack.enter_context(working(f"tuning {name}", total))
        jobs = (functools.partial(it.launch, cluster) for it in prepared)
        for trial in stack.enter_context(contextlib.closing(on_threads(jobs, cluster.workers if cluster else workers))):
            trials.append(examiner.judge(trial))
            tuning.done += 1
    return trials


def _say_what_was_dropped(name: str, trials: list[_Trial]) -> None:
    dropped = [trial for trial in trials if trial.failure is not None]
    if len(dropped) == len(trials):
        print(f"jumar: none of the {len(trials)} configurations of `{name}` works:", file=sys.stderr)
    elif dropped:
        print(f"jumar: dropped {len(dropped)} of the {len(trials)} configurations of `{name}`:", file=sys.stderr)
    for trial in dropped:
        print(f"  {trial.why_dropped()}", file=sys.stderr)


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

    session = current_session()
    threads = session.options.threads or processors()
    workers = min(threads, len(candidates))
    examiner = _Examiner(settings, dataclasses.replace(session.options, threads=threads // workers))
    prepared = (examiner.prepare(functools.partial(factory, *args, **kwargs), config) for config in candidates)
    with session.off_the_clock():
        trials = _try_all(name, prepared, len(candidates), examiner, workers)
    session.launches += [launch for trial in trials for launch in trial.session.launches]
    _say_what_was_dropped(name, trials)
    best = min((trial for trial in trials if trial.failure is None), key=_Trial.rank, default=None)
    if best is None or best.kernel is None:
        assert trials[0].failure is not None
        raise trials[0].failure  # in full, it is the best lead
    session.record(best.session.diagnostics)
    kernel = copy.copy(best.kernel)  # the factory's own stays untuned
    kernel.config, kernel.ref_latency = dict(best.config), examiner.reference_ms
    kernel.latency = best.estimated_us() / 1e3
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
