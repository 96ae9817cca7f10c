"""Measure a cube at any times. A stored time is read, and any other is solved again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from itertools import product
from typing import Any

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from immuno_dask.cube import randomness
from immuno_dask.cube.dataset import Cube, damaged, reporting_damage
from immuno_dask.cube.layout import NOT_COMPUTED
from immuno_dask.cube.measurement import Measurement, Sample
from immuno_dask.cube.selection import Grid, Picks
from immuno_dask.runtime.tasks import stream_delayed, task_name
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.system import compiled

ORDER = ("patient", "ic", "time", "parameter", "variable")


def collect(
    cube: Cube, rows: Grid | Picks, measurement: Measurement, label: str | None = None
) -> Sample:
    """Bring the measured `rows` to this process, in order."""
    parts = list(stream_samples(read_slice, cube, rows, measurement, label=label))
    whole = Sample(
        *(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Sample))
    )
    return whole[np.argsort(whole.cells)]


def collect_each(
    cube: Cube, several: Sequence[Picks], measurement: Measurement, label: str | None = None
) -> list[Sample]:
    """The rows of each of `several` that reached an outcome, from one pass over the cube."""
    sample, outcomes = collect(cube, Picks.union(several), measurement, label), cube.model.outcomes
    places = (np.searchsorted(sample.cells, picks.cells) for picks in several)
    return [sample[rows].resolved(len(outcomes)) for rows in places]


def read_slice(sample: Sample) -> Sample:
    return sample


def stream_samples(
    function: Callable[..., Any],
    cube: Cube,
    rows: Grid | Picks,
    measurement: Measurement,
    *shared: Any,
    label: str | None = None,
) -> Iterator[Any]:
    """`function(sample, *shared)` for each block's share of `rows`, as the results arrive."""
    with reporting_damage():
        yield from stream_delayed(map_samples(function, cube, rows, measurement, *shared), label)


def map_samples(
    function: Callable[..., Any],
    cube: Cube,
    rows: Grid | Picks,
    measurement: Measurement,
    *shared: Any,
) -> list[Delayed]:
    """A task for each block that holds some of `rows`."""
    reader, name = _Reader(cube, measurement, function, shared), task_name(function)
    tasks: list[Delayed] = []
    settings = dask.delayed(reader, name=task_name(_Reader), traverse=False)
    arrays = _needed(cube, reader)
    numbers = cube.dataset.patient.values, cube.dataset.ic.values
    starts = (
        range(0, total, size) for total, size in zip(cube.shape, cube.plan.block, strict=True)
    )
    for corner in product(*starts):
        patients, ics = (
            slice(x, x + size) for x, size in zip(corner, cube.plan.block, strict=True)
        )
        if not len(own := rows.within(patients, ics)):
            continue
        pieces = {}
        for key, array in arrays.items():
            piece = array.isel({"patient": patients, "ic": ics}, missing_dims="ignore")
            pieces[key] = piece if piece.chunks is None else piece.data
        place = _Place(own, corner, numbers[0][patients], numbers[1][ics])
        tasks.append(
            dask.delayed(_Reader.run)(settings, place, pieces, dask_key_name=(name, len(tasks)))
        )
    return tasks


def _needed(cube: Cube, reader: "_Reader") -> dict[str, xr.Variable]:
    """The parts of the cube that must be read, still lazy."""
    model, measurement, indexes = cube.model, reader.measurement, cube.dataset.indexes
    wanted: dict[str, dict[str, Any]] = {"outcome": {}}
    if measurement.inputs or not reader.stored.all():
        wanted["parameters"] = {"parameter": list(model.parameters)}
        wanted["initial"] = {"variable": list(model.variables)}
    if reader.stored.any():
        times = np.compress(reader.stored, measurement.times)
        wanted |= {model.array_names[name]: {"time": times} for name in measurement.names}

    def positions(dimension: str, labels: Any) -> Any:
        found = indexes[dimension].get_indexer(labels)
        if (found < 0).any():
            raise damaged(f"a {dimension} is missing")
        is_run = len(found) and (np.diff(found) == 1).all()
        return slice(found[0], found[-1] + 1) if is_run else found

    return {
        key: cube.arrays[key]
        .isel({dimension: positions(dimension, labels) for dimension, labels in selection.items()})
        .transpose(*ORDER, missing_dims="ignore")
        for key, selection in wanted.items()
    }


class _Place:
    """A block's share of the rows. Not a dataclass, which Dask would take apart and rebuild."""

    def __init__(self, rows: Grid | Picks, corner: tuple[int, ...], *numbers: np.ndarray) -> None:
        self.rows, self.corner, self.numbers = rows, corner, numbers


class _Reader:
    def __init__(
        self, cube: Cube, measurement: Measurement, function: Callable, shared: tuple
    ) -> None:
        self.plan, self.measurement = cube.plan, measurement
        self.function, self.shared = function, shared
        self.stored = cube.stored(measurement.times, measurement.names)

    def run(self, place: _Place, pieces: dict[str, Any]) -> Any:
        model, measurement, picks = self.plan.model, self.measurement, place.rows.picks()
        at = picks.patients - place.corner[0], picks.ics - place.corner[1]
        outcome = np.asarray(pieces["outcome"])[at]
        if (outcome == NOT_COMPUTED).any():
            raise damaged("some outcomes are missing")
        inputs = self._inputs(pieces, at) if "parameters" in pieces else np.empty((len(picks), 0))

        values = np.empty((len(picks), len(measurement.times), len(measurement.names)), np.float32)
        for k, name in enumerate(measurement.names if self.stored.any() else ()):
            values[:, self.stored, k] = read = np.asarray(pieces[model.array_names[name]])[at]
            lost = np.isnan(read[outcome != model.labels.index("failed")])
            if lost.any() and (name in model.variables or lost.all()):
                raise damaged(f"some values of {name} are missing")
        if not self.stored.all():
            parameters, initial = np.hsplit(inputs, [len(model.parameters)])
            times = np.compress(~self.stored, measurement.times)
            solved = integrate(
                compiled(model), parameters, initial, times, False, self.plan.tolerance
            )
            for k, name in enumerate(measurement.names):
                with np.errstate(over="ignore"):
                    values[:, ~self.stored, k] = solved.values[model.outputs.index(name)]
        measurement.blur(values, randomness.cell(place.numbers[0][at[0]], place.numbers[1][at[1]]))
        kept = inputs if measurement.inputs else np.empty((len(picks), 0))
        return self.function(Sample(picks.patients, picks.ics, outcome, values, kept), *self.shared)

    def _inputs(self, pieces: dict[str, Any], at: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        initial = np.asarray(pieces["initial"])[at if self.plan.population.paired else at[1]]
        parameters = np.asarray(pieces["parameters"])[at[0]]
        drawn = np.isfinite(self.plan.model.initial_box[:, 0])
        if np.isnan(parameters).any() or np.isnan(initial[:, drawn]).any():
            raise damaged("some parameters or initial values are missing")
        return np.hstack([parameters, initial])
