"""Measure trajectories at any times. A stored time is read, and any other is solved again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from immuno_dask.cube import randomness
from immuno_dask.cube.blocks import as_stored
from immuno_dask.cube.dataset import Cube, damaged, reporting_damage
from immuno_dask.cube.layout import NOT_COMPUTED
from immuno_dask.cube.plan import Plan
from immuno_dask.cube.population import OTHERS, check_spread, spread_of
from immuno_dask.cube.selection import Grid, Picks
from immuno_dask.errors import InputError, unknown
from immuno_dask.models.model import Model
from immuno_dask.runtime.tasks import stream_blocks
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.checks import check_times
from immuno_dask.solver.system import compiled

Spread = float | Mapping[str, float]


@dataclass(frozen=True)
class Measurement:
    """What is measured of each trajectory, and how well."""

    times: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    noise: Spread = 0.0  # an SD, in each variable's units
    missing: Spread = 0.0  # the chance that a value is lost
    seed: int = 0
    inputs: bool = False  # also the parameters and initial values

    @classmethod
    def of(
        cls,
        cube: Cube,
        times: ArrayLike,
        observe: Sequence[str] | str | None = None,
        noise: Spread = 0.0,
        missing: Spread = 0.0,
        seed: int | None = None,
    ) -> Self:
        names = cls.check(cube.model, observe, noise, missing)
        return cls(tuple(check_times(times).tolist()), names, noise, missing, cube.seed(seed))

    @staticmethod
    def check(
        model: Model,
        observe: Sequence[str] | str | None,
        noise: Spread = 0.0,
        missing: Spread = 0.0,
    ) -> tuple[str, ...]:
        """Return the names to measure."""
        if observe is None:
            observe = list(model.variables) or model.outputs
        names = tuple(dict.fromkeys([observe] if isinstance(observe, str) else observe))
        if not names:
            raise InputError("observe must name at least one variable.")
        for setting, spread in {"noise": noise, "missing": missing}.items():
            try:
                check_spread(spread)
            except InputError as error:
                raise InputError(f"{setting} {error}") from None
            for name in (*names, *(set(spread) - {OTHERS} if isinstance(spread, Mapping) else ())):
                if name not in model.outputs:
                    raise unknown("variable", name, model.outputs)
        if any(spread_of(missing, name) >= 1 for name in names):
            raise InputError("missing is a share of the values, and must be below 1.")
        return names


@dataclass(frozen=True)
class Sample:
    """Measured trajectories, a row each."""

    patients: np.ndarray  # positions in the cube
    ics: np.ndarray
    outcome: np.ndarray
    values: np.ndarray  # [row, time, name]
    inputs: np.ndarray  # [row, parameters and then initial values]

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, rows: Any) -> "Sample":
        return Sample(*(getattr(self, each.name)[rows] for each in fields(self)))

    @property
    def cells(self) -> np.ndarray:
        return randomness.cell(self.patients, self.ics)

    def resolved(self, outcomes: int) -> "Sample":
        return self[self.outcome < outcomes]


def collect(
    cube: Cube, rows: Grid | Picks, measurement: Measurement, label: str | None = None
) -> Sample:
    """Bring the measured `rows` to this process, in order."""
    parts = list(stream_samples(read_slice, cube, rows, measurement, label=label))
    whole = Sample(
        *(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Sample))
    )
    return whole[np.argsort(whole.cells)]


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
        for result in stream_blocks(map_samples(function, cube, rows, measurement, *shared), label):
            yield result.item()


def map_samples(
    function: Callable[..., Any],
    cube: Cube,
    rows: Grid | Picks,
    measurement: Measurement,
    *shared: Any,
) -> da.Array:
    """A lazy array with one object for each block of the cube."""
    model, dataset = cube.model, cube.dataset
    stored = cube.stored(measurement.times, measurement.names)
    outcome = dataset.outcome.transpose("patient", "ic")
    if outcome.chunks is None:
        outcome = outcome.chunk(dict(zip(outcome.dims, cube.plan.block, strict=True)))
    letters = {"patient": "p", "ic": "i", "time": "t", "parameter": "q", "variable": "v"}

    def aligned(array: Any) -> tuple[da.Array, str]:
        array = array.transpose(*(each for each in letters if each in array.dims))
        chunks = {each: outcome.chunksizes.get(each, -1) for each in array.dims if each != "time"}
        return array.chunk(chunks).data, "".join(letters[each] for each in array.dims)

    arrays = {"outcome": aligned(outcome)}
    for (dimension, letter), chunks in zip(letters.items(), outcome.data.chunks, strict=False):
        positions = np.arange(dataset.sizes[dimension])
        numbered = np.stack([positions, dataset[dimension].values], axis=1).astype(np.int32)
        arrays[dimension] = da.from_array(numbered, (chunks, 2)), f"{letter}n"
    if measurement.inputs or not stored.all():
        arrays["parameters"] = aligned(dataset.parameters.sel(parameter=list(model.parameters)))
        arrays["initial"] = aligned(dataset.initial.sel(variable=list(model.variables)))
    for j, time in enumerate(measurement.times):
        for k, name in enumerate(measurement.names if stored[j] else ()):
            arrays[f"{j} {k}"] = aligned(dataset[model.array_names[name]].sel(time=time))

    job = _Job(function, cube.plan, rows, measurement, list(arrays), shared)
    token = f"{function.__name__.strip('_').replace('_', '-')}-{uuid4().hex}"
    return da.blockwise(
        _run, "pi", dask.delayed(job, name=f"settings-{token}", traverse=False), None,
        *(part for pair in arrays.values() for part in pair),
        adjust_chunks={"p": 1, "i": 1}, concatenate=True, align_arrays=False,
        meta=np.empty((0, 0), object), dtype=object, name=token,
    )  # fmt: skip


class _Job:
    """Not a dataclass, which Dask would take apart and rebuild."""

    def __init__(
        self, function: Callable, plan: Plan, rows: Grid | Picks, measurement: Measurement,
        keys: list[str], shared: tuple,
    ) -> None:  # fmt: skip
        self.function, self.plan, self.rows = function, plan, rows
        self.measurement, self.keys, self.shared = measurement, keys, shared


def _run(job: _Job, *blocks: np.ndarray) -> np.ndarray:
    arrays = dict(zip(job.keys, blocks, strict=True))
    result = np.empty((1, 1), object)
    result[0, 0] = job.function(_measure(job.plan, job.rows, job.measurement, arrays), *job.shared)
    return result


def _measure(
    plan: Plan, rows: Grid | Picks, measurement: Measurement, arrays: dict[str, np.ndarray]
) -> Sample:
    model, (patients, ics) = plan.model, (arrays["patient"], arrays["ic"])
    picks = rows.within(*(slice(each[0, 0], each[-1, 0] + 1) for each in (patients, ics)))
    at = picks.patients - patients[0, 0], picks.ics - ics[0, 0]
    if (arrays["outcome"] == NOT_COMPUTED).any():
        raise damaged("some outcomes are missing")
    outcome = arrays["outcome"][at]

    inputs = np.empty((len(picks), 0))
    if "parameters" in arrays:
        initial = arrays["initial"][at if plan.population.paired else at[1]]
        inputs = np.hstack([arrays["parameters"][at[0]], initial])
        expected = np.r_[np.ones(len(model.parameters), bool), np.isfinite(model.initial_box[:, 0])]
        if np.isnan(inputs).any(axis=0)[expected].any():
            raise damaged("some parameters or initial values are missing")

    values = np.empty((len(picks), len(measurement.times), len(measurement.names)), np.float32)
    unstored = [j for j in range(len(measurement.times)) if f"{j} 0" not in arrays]
    if unstored and len(picks):
        parameters, initial = np.hsplit(inputs, [len(model.parameters)])
        times = np.take(measurement.times, unstored)
        solved = integrate(
            compiled(model), parameters, initial, times, False, plan.tolerance
        ).values
        for k, name in enumerate(measurement.names):
            values[:, unstored, k] = as_stored(solved[model.outputs.index(name)])
    cells = randomness.cell(patients[at[0], 1], ics[at[1], 1])
    alive = outcome != model.labels.index("failed")
    for j, time in enumerate(measurement.times):
        for k, name in enumerate(measurement.names):
            if j not in unstored:
                values[:, j, k] = read = arrays[f"{j} {k}"][at]
                lost = np.isnan(read[alive])
                if lost.any() and (name in model.variables or lost.all()):
                    raise damaged(f"some values of {name} at t = {time:g} are missing")
            _blur(values[:, j, k], measurement, name, time, cells)
    sample = Sample(picks.patients, picks.ics, outcome, values, inputs)
    return sample if measurement.inputs else replace(sample, inputs=inputs[:, :0].copy())


def _blur(
    values: np.ndarray, measurement: Measurement, name: str, time: float, cells: np.ndarray
) -> None:
    """Add noise and lose values, in the same way whenever this measurement is made."""
    if deviation := spread_of(measurement.noise, name):
        values += deviation * randomness.normal(measurement.seed, f"noise {name} {time!r}", cells)
    if share := spread_of(measurement.missing, name):
        values[randomness.uniform(measurement.seed, f"missing {name} {time!r}", cells) < share] = (
            np.nan
        )
