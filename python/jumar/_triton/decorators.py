"""What stands above `triton.jit` and supplies some of its arguments: `heuristics` and `autotune`."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import torch

from jumar import _core
from jumar._frontend.errors import fail_at_caller
from jumar._runtime.session import Session, current_session, using
from jumar._torch import is_on_npu, place_on_npu

from .core import is_set
from .function import CompiledKernel, KernelInterface

__tracebackhide__ = True


class _Decorated(KernelInterface):
    def __init__(self, fn: Any) -> None:
        if not isinstance(fn, KernelInterface):
            message = "this decorator must stand above `@triton.jit`"
            fail_at_caller("bad-argument", message, "swap the two, or add the second", TypeError)
        self.fn = fn
        self.arg_names = fn.arg_names
        functools.update_wrapper(self, fn, updated=())  # type: ignore[arg-type]

    def _named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(self.arg_names, args, strict=False)) | kwargs


class Heuristics(_Decorated):
    def __init__(self, fn: Any, values: Mapping[str, Callable[[dict[str, Any]], Any]]) -> None:
        super().__init__(fn)
        self.values = values

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> CompiledKernel | None:
        for name, rule in self.values.items():
            kwargs[name] = rule(self._named(args, kwargs))
        return self.fn.run(*args, grid=grid, warmup=warmup, **kwargs)


def heuristics(values: Mapping[str, Callable[[dict[str, Any]], Any]]) -> Callable[[Any], Heuristics]:
    return functools.partial(Heuristics, values=values)


class Config:
    def __init__(
        self,
        kwargs: dict[str, Any],
        num_warps: int = 4,
        num_stages: int = 3,
        num_ctas: int = 1,
        maxnreg: int | None = None,
        pre_hook: Callable[[dict[str, Any]], Any] | None = None,
        **options: Any,
    ) -> None:
        self.kwargs = kwargs | options
        self.num_warps, self.num_stages, self.num_ctas, self.maxnreg = num_warps, num_stages, num_ctas, maxnreg
        self.pre_hook = pre_hook

    def all_kwargs(self) -> dict[str, Any]:
        return {"num_warps": self.num_warps, "num_stages": self.num_stages, "num_ctas": self.num_ctas} | self.kwargs

    def __repr__(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self.kwargs.items())


def _copy_of(value: Any) -> Any:
    """A trial may write its tensors."""
    if not isinstance(value, torch.Tensor) or not is_on_npu(value):
        return value
    with torch._C.DisableTorchFunction():
        storage = value.untyped_storage().clone()  # type: ignore[no-untyped-call]
        return place_on_npu(value.new_empty(0).set_(storage, value.storage_offset(), value.shape, value.stride()))


class Autotuner(_Decorated):
    """Chooses by the estimated time of one run of each configuration, on copies of the tensors."""

    def __init__(
        self,
        fn: Any,
        configs: Iterable[Config],
        key: Iterable[str],
        prune_configs_by: Mapping[str, Any] | None = None,
        reset_to_zero: Iterable[str] | None = None,
        **pacing: Any,
    ) -> None:
        super().__init__(fn)
        self.configs = list(configs) or [Config({})]
        self.keys = list(key)
        self.cache: dict[Hashable, Config] = {}
        self._prune = (prune_configs_by or {}).get("early_config_prune")
        self._reset_to_zero = list(reset_to_zero or ())

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> CompiledKernel | None:
        named = self._named(args, kwargs)
        dtypes = [it.dtype for it in named.values() if isinstance(it, torch.Tensor)]
        key = (*(named[name] for name in self.keys if name in named), *dtypes)
        if key not in self.cache:
            self.cache[key] = self._tune(grid, args, kwargs)
        self.best_config = self.cache[key]
        return self._launch(self.best_config, grid, args, kwargs, warmup)

    def _launch(
        self, config: Config, grid: Any, args: tuple[Any, ...], kwargs: dict[str, Any], warmup: bool = False
    ) -> CompiledKernel | None:
        if twice := sorted(config.kwargs.keys() & self._named(args, kwargs).keys()):
            message = f"`{twice[0]}` is given both by the launch and by `autotune`"
            fail_at_caller("bad-argument", message, "leave it out of the launch", ValueError)
        kwargs = config.all_kwargs() | kwargs
        if config.pre_hook:
            config.pre_hook(self._named(args, kwargs))
        return self.fn.run(*args, grid=grid, warmup=warmup, **kwargs)

    def _time(self, config: Config, grid: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> float:
        trial = Session(dataclasses.replace(current_session().options, timing_only=True, via="ir"), quiet=True)
        try:
            with using(trial):
                self._launch(config, grid, tuple(map(_copy_of, args)), {k: _copy_of(v) for k, v in kwargs.items()})
        except _core.DiagnosticError:
            return math.inf
        return sum(launch.estimated_us or 0 for launch in trial.launches)

    def _tune(self, grid: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Config:
        """If no configuration works this gives the first, whose launch then says why."""
        named = self._named(args, kwargs)
        configs = list(self._prune(self.configs, named, **kwargs)) if self._prune else self.configs
        # Those that differ only in a GPU's options are one kernel here.
        relevant = [*self.arg_names, "multibuffer"]
        distinct = {
            repr([it.all_kwargs().get(name) for name in relevant]): it for it in reversed(configs or self.configs)
        }
        if len(distinct) == 1:
            return distinct.popitem()[1]
        times = {config: self._time(config, grid, args, kwargs) for config in reversed(distinct.values())}
        best = min(times, key=times.__getitem__)
        for name in self._reset_to_zero:
            named[name].zero_()
        if is_set("TRITON_PRINT_AUTOTUNING"):
            for config, time in times.items():
                outcome = f"an estimated {time:.1f} us" if time < math.inf else "fails"
                print(f"{config}: {outcome}{' (best)' if config is best else ''}")
        return best


def autotune(configs: Iterable[Config], key: Iterable[str], *args: Any, **kwargs: Any) -> Callable[[Any], Autotuner]:
    return lambda fn: Autotuner(fn, configs, key, *args, **kwargs)


def libentry() -> Callable[[Any], Any]:
    """On a card this shortens the host's part of a launch."""
    return lambda fn: fn
