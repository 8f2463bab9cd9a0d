"""The picture in docs/timing.md."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from calibration.published import Row, by_family
from calibration.scores import Estimates

BAND = 0.3
MARKERS = "osD^vP<X>*"
SPAN_US = (3, 3e6)


def _time_text(us: float, _position: int) -> str:
    return f"{us:g} µs" if us < 1e3 else f"{us / 1e3:g} ms" if us < 1e6 else f"{us / 1e6:g} s"


def draw(rows: Sequence[Row], estimates: Estimates, path: Path) -> None:
    """Over six decades any estimate looks right, so a second panel has the ratios."""
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    times, ratios = figure.subplots(1, 2)
    shade = {"color": "0.9", "linewidth": 0}
    times.fill_between(SPAN_US, *([us * side for us in SPAN_US] for side in (1 - BAND, 1 + BAND)), **shade)
    times.plot(SPAN_US, SPAN_US, color="0.5", linewidth=0.7)
    ratios.axhspan(1 - BAND, 1 + BAND, label=f"within {BAND:.0%}", **shade)
    ratios.axhline(1, color="0.5", linewidth=0.7)
    for index, (name, own) in enumerate(by_family(row for row in rows if row.is_reliable).items()):
        style = {"marker": MARKERS[index % len(MARKERS)], "s": 30, "alpha": 0.85, "linewidths": 0, "zorder": 3}
        measured = [row.total_us for row in own]
        times.scatter(measured, [estimates[row.name] for row in own], **style)
        ratios.scatter(measured, [estimates[row.name] / row.total_us for row in own], label=name, **style)

    times.set(yscale="log", ylim=SPAN_US, ylabel="estimated")
    ratios.set(yscale="log", ylabel="estimated / measured")
    ticks = (1 / 3, 0.5, 0.7, 1, 1.5, 2, 3)
    ratios.set_yticks(ticks, [f"{tick:.2g}" for tick in ticks])
    for axes in (times, ratios):
        axes.set(xscale="log", xlim=SPAN_US, xlabel="measured")
        axes.spines[["top", "right"]].set_visible(False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_minor_locator(NullLocator())
    for axis in (times.xaxis, times.yaxis, ratios.xaxis):
        axis.set_major_formatter(FuncFormatter(_time_text))
    figure.suptitle("Each family estimated with constants that were fitted without it")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)
