"""`triton.testing.perf_report`, as a printed table."""

from collections.abc import Callable, Sequence
from typing import Any


class Benchmark:
    def __init__(
        self,
        x_names: Sequence[str],
        x_vals: Sequence[Any],
        line_arg: str,
        line_vals: Sequence[Any],
        line_names: Sequence[str],
        plot_name: str,
        args: dict[str, Any],
        *looks: Any,
        **more_looks: Any,
    ) -> None:
        self._points = [it if isinstance(it, list | tuple) else [it] * len(x_names) for it in x_vals]
        self._x_names, self._line_arg, self._line_vals, self._args = x_names, line_arg, line_vals, args
        self._heading = f"{plot_name} (estimates):\n" + "\t".join([*x_names, *line_names])

    def show(self, measure: Callable[..., Any], extra: dict[str, Any]) -> None:
        print(self._heading)
        for point in self._points:
            given = dict(zip(self._x_names, point, strict=True)) | self._args | extra
            results = [measure(**given, **{self._line_arg: line}) for line in self._line_vals]
            print(*point, *(f"{it[0] if isinstance(it, list | tuple) else it:.4g}" for it in results), sep="\t")


class _Report:
    def __init__(self, fn: Callable[..., Any], benchmarks: list[Benchmark]) -> None:
        self.fn, self.benchmarks = fn, benchmarks

    def run(self, show_plots: bool = False, print_data: bool = False, save_path: str = "", **kwargs: Any) -> None:
        """Draws and saves nothing."""
        for benchmark in self.benchmarks:
            benchmark.show(self.fn, kwargs)


def perf_report(benchmarks: Benchmark | Sequence[Benchmark]) -> Callable[[Callable[..., Any]], _Report]:
    return lambda fn: _Report(fn, [benchmarks] if isinstance(benchmarks, Benchmark) else list(benchmarks))
