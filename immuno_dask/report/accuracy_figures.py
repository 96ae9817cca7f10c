"""Charts of accuracy against time, variability and rule length."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import FixedTicker, NumeralTickFormatter, Span
from bokeh.palettes import Blues9

from immuno_dask.report.outcomes import LOOKS
from immuno_dask.report.page import BLUE, GREY, ORANGE, SERIES, chart, with_legend
from immuno_dask.studies.earliest_result import Earliest


class _TimeAxis:
    """Logarithmic, but with room for 0."""

    def __init__(self, times: Iterable[float]) -> None:
        self.times = sorted(set(times))
        self.unit = min((time for time in self.times if time), default=1.0)

    def __call__(self, times: Any) -> Any:
        return np.arcsinh(np.asarray(times) / self.unit)

    def chart(self, y_label: str, **options: Any) -> Any:
        plot = _percent_chart("time of measurement", y_label, **options)
        ticks = self.times[:: len(self.times) // 16 + 1]
        plot.xaxis.ticker = plot.xgrid.ticker = FixedTicker(ticks=self(ticks).tolist())
        plot.xaxis.major_label_overrides = {float(self(time)): f"{time:g}" for time in ticks}
        return plot


def accuracy_by_time(one: xr.Dataset, name: str, whole_slice: xr.Dataset | None) -> Any:
    axis = _TimeAxis(one.t_c.values)
    plot, x = axis.chart("accuracy"), axis(one.t_c)
    plot.varea(x, one.accuracy_low.values, one.accuracy_high.values, color=BLUE, alpha=0.15)
    _series(plot, x, one.accuracy.values, f"{name}, with its 95% interval", BLUE, "circle")
    if "best_guess" in one:
        level = [float(one.best_guess)] * len(x)
        label = "best guess at t = 0"
        plot.line(x, level, color=GREY, line_dash="dashed", line_width=2, legend_label=label)
    if whole_slice is not None:
        plot.scatter(
            axis(whole_slice.t_c), whole_slice.accuracy.values, marker="diamond", size=15,
            fill_color=None, line_color=ORANGE, line_width=2,
            legend_label=f"logistic on all {whole_slice.train:,} training rows",
        )  # fmt: skip
    return with_legend(plot, "top_left")


def accuracy_by_time_and_length(found: Earliest) -> Any:
    curve = found.curve.assign(mean=found.curve[["sensitivity", "specificity"]].mean(axis=1))
    axis = _TimeAxis(curve.time)
    plot = axis.chart("mean of sensitivity and specificity", height=400)
    groups = list(curve.groupby("max_literals"))
    for (limit, rows), colour, look in zip(
        groups, Blues9[len(groups) - 1 :: -1], LOOKS, strict=False
    ):
        label = f"up to {limit} conditions" if limit != 1 else "1 condition"
        _series(plot, axis(rows.time), rows["mean"].to_numpy(), label, colour, look.marker)
    level = sum(found.target) / 2
    plot.add_layout(Span(location=level, dimension="width", line_dash="dashed", line_color=GREY))
    mean = (found.performance.sensitivity.value + found.performance.specificity.value) / 2
    label = "the earliest rule" if found.met else "the closest rule"
    plot.scatter(
        [axis(found.time)], [mean], marker="star", size=20, color=ORANGE, legend_label=label
    )
    return with_legend(plot, "bottom_right")


def sweep(results: xr.Dataset) -> list[Any]:
    """Accuracy by time for each model, then by variability and by noise at the first time."""
    plots, accuracy = [], results.accuracy
    for model in results.model.values:
        curves = accuracy.sel(model=model).isel(noise=0).dropna("t_c", how="all")
        axis = _TimeAxis(curves.t_c.values)
        plots.append(axis.chart("accuracy", title=str(model)))
        named = ((f"v = {each.variability.item()}", each) for each in curves)
        _lines(plots[-1], axis(curves.t_c), named, "bottom_right")
    first, title = accuracy.isel(t_c=0), f"At t = {results.t_c[0]:g}"
    for along, other in (("variability", "noise"), ("noise", "variability")):
        if results.sizes[along] > 1 and results[along].dtype.kind == "f":
            curves = first.isel({other: 0}).sortby(along)
            held = f"{other} {results[other][0].item()}"
            plots.append(_percent_chart(along, "accuracy", title=f"{title}, {held}"))
            named = ((each.model.item(), each) for each in curves)
            _lines(plots[-1], curves[along].values, named, "bottom_left")
    return plots


def _lines(plot: Any, x: Any, curves: Iterable[tuple[str, xr.DataArray]], corner: str) -> None:
    for (label, curve), colour, look in zip(curves, cycle(SERIES), cycle(LOOKS)):
        _series(plot, x, curve.values, label, colour, look.marker)
    with_legend(plot, corner)


def _percent_chart(x_label: str, y_label: str, **options: Any) -> Any:
    plot = chart(x_label, y_label, **options)
    plot.yaxis.formatter = NumeralTickFormatter(format="0[.]0%")
    return plot


def _series(plot: Any, x: Any, y: Any, label: str, colour: str, marker: str) -> None:
    plot.line(x, y, color=colour, line_width=2, legend_label=label)
    plot.scatter(x, y, color=colour, marker=marker, size=7, legend_label=label)
