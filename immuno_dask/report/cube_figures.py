"""Pictures of a cube's trajectories and basins."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from immuno_dask.cube.dataset import Cube
from immuno_dask.cube.measurement import Measurement, Sample
from immuno_dask.cube.selection import Grid
from immuno_dask.cube.slices import collect
from immuno_dask.report.outcomes import looks
from immuno_dask.report.page import chart

TRAJECTORIES = 45
CURVE_POINTS = 120
BASIN_POINTS = 2500
MOST_VARIABLES = 6


def trajectories(cube: Cube, end: float) -> list[Any]:
    """A chart for each variable."""
    times = end * np.linspace(0, 1, CURVE_POINTS) ** 2  # denser where things move fast
    sample, plots = _sample(cube, TRAJECTORIES, times), []
    for k, name in enumerate(_shown(cube)):
        plot = chart("time", name, height=250)
        for rows, look in zip(_by_outcome(cube, sample), looks(cube.model.labels), strict=True):
            plot.multi_line(
                [times.astype(np.float32)] * len(rows),
                list(rows.values[:, :, k]),
                line_color=look.colour,
                line_dash=look.dash,
                line_width=1.5,
                line_alpha=0.8,
            )
        plots.append(plot)
    return plots


def basins(cube: Cube, times: Sequence[float], ranked: Sequence[str]) -> list[Any]:
    """For each time, the two most telling variables, marked by the outcome to come."""
    names = list(dict.fromkeys([*ranked, *_shown(cube)]))[:2]
    sample, plots = _sample(cube, BASIN_POINTS, times, names), []
    for j, time in enumerate(times):
        plot = chart(
            names[0], names[1] if names[1:] else "patient", height=300, title=f"t = {time:g}"
        )
        for rows, look in zip(_by_outcome(cube, sample), looks(cube.model.labels), strict=True):
            y = rows.values[:, j, 1] if names[1:] else rows.patients
            plot.scatter(
                rows.values[:, j, 0], y, marker=look.marker, color=look.colour, size=4, alpha=0.65
            )
        plots.append(plot)
    return plots


def _shown(cube: Cube) -> list[str]:
    model = cube.model
    moving = [
        name for name, rate in zip(model.variables, model.equations.rates, strict=True) if rate != 0
    ]
    return (moving or model.outputs)[:MOST_VARIABLES]


def _sample(cube: Cube, count: int, times: Any, names: Sequence[str] | None = None) -> Sample:
    rows = Grid.whole(cube).spread(count, cube.seed(None), "pictures")
    return collect(cube, rows, Measurement.of(cube, times, names or _shown(cube)))


def _by_outcome(cube: Cube, sample: Sample) -> list[Sample]:
    return [sample[sample.outcome == code] for code in range(len(cube.model.labels))]
