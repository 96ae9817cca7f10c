"""A cube as a patient table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from immuno_dask.cube.dataset import Cube, CubeSource
from immuno_dask.cube.measurement import Measurement, Sample, Spread
from immuno_dask.cube.selection import Grid
from immuno_dask.cube.slices import collect
from immuno_dask.errors import InputError

MAX_VALUES = 500_000_000


def to_table(
    cube: CubeSource,
    times: ArrayLike = (0,),
    *,
    observe: Sequence[str] | None = None,
    noise: Spread = 0.0,
    missing: Spread = 0.0,
    inputs: bool = False,
    seed: int | None = None,
) -> pd.DataFrame:
    """A row for each trajectory, indexed by patient and ic, with its `outcome` by name.

    `P_t24` is P at t = 24, and `P_change_t0_t24` its change since the time before. With `inputs`,
    the parameters and the initial values (`P_initial`) are columns too.
    """
    source = Cube.of(cube)
    measurement = replace(
        Measurement.of(source, times, observe, noise, missing, seed), inputs=inputs
    )
    rows = Grid.whole(source)
    width = 2 * len(measurement.times) * len(measurement.names) + inputs * len(
        source.model.parameters
    )
    if len(rows) * max(width, 4) > MAX_VALUES:
        raise InputError(
            f"A table of {len(rows):,} rows is too large for one process. "
            "Select part of the cube first, as in cube.isel(patient=slice(1000))."
        )
    return tabulate(source, collect(source, rows, measurement), measurement)


def tabulate(cube: Cube, sample: Sample, measurement: Measurement) -> pd.DataFrame:
    model = cube.model
    columns = measured_columns(sample.values, measurement.times, measurement.names)
    if measurement.inputs:
        names = [f"{name}_" if name == "outcome" else name for name in model.parameters]
        names += [f"{name}_initial" for name in model.variables]
        columns |= dict(zip(names, sample.inputs.T, strict=True))
    columns["outcome"] = pd.Categorical.from_codes(sample.outcome, model.labels)
    index = pd.MultiIndex.from_arrays(
        [cube.dataset.patient.values[sample.patients], cube.dataset.ic.values[sample.ics]],
        names=["patient", "ic"],
    )
    table = pd.DataFrame(columns, index)
    table.attrs["note"] = virtual_note(cube)
    return table


def measured_columns(
    values: np.ndarray, times: Sequence[float], names: Sequence[str]
) -> dict[str, np.ndarray]:
    """The columns for values[row, time, name]."""
    columns, stamps = {}, [f"t{np.format_float_positional(time, trim='-')}" for time in times]
    for j, stamp in enumerate(stamps):
        for k, name in enumerate(names):
            columns[f"{name}_{stamp}"] = values[:, j, k].astype(float)
    for j in range(1, len(times)):
        for name in names:
            now, before = (columns[f"{name}_{stamps[each]}"] for each in (j, j - 1))
            columns[f"{name}_change_{stamps[j - 1]}_{stamps[j]}"] = now - before
    return columns


def virtual_note(cube: Cube) -> str:
    return f"Learned from virtual patients simulated with {cube.model.name}, not from real ones."
