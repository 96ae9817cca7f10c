"""Solve a model in this process, and label the result."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from immuno_dask.errors import InputError, unknown
from immuno_dask.models.files import ModelSource, load_model
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.checks import check_times, check_tolerance
from immuno_dask.solver.discovery import find_outcomes
from immuno_dask.solver.system import compiled
from immuno_dask.solver.tolerance import default_tolerance


def solve(
    model: ModelSource,
    times: ArrayLike,
    *,
    parameters: Mapping[str, ArrayLike] | None = None,
    initial: Mapping[str, ArrayLike] | None = None,
    settle: bool = True,
    tolerance: float | None = None,
) -> xr.Dataset:
    """Solve `model` from t = 0, on one thread, and return its variables at `times`.

    Each entry of `parameters` and `initial` is a number, or an array with one for each trajectory.
    A name left out takes the model's value: the mean, or the middle of its range. With `settle`,
    each trajectory is followed on to its `outcome`. `tolerance` bounds the error of one step.
    """
    model, times = load_model(model), check_times(times)
    if settle and not model.outcomes:
        model = model.replace(outcomes=find_outcomes(model).outcomes)
    means = {name: parameter.mean for name, parameter in model.parameters.items()}
    middles = dict(zip(model.variables, model.initial_box.mean(axis=1), strict=True))
    given = _columns("parameter", means, parameters), _columns("variable", middles, initial)
    lengths = {len(column) for columns in given for column in columns} - {1}
    if len(lengths) > 1:
        raise InputError(f"The parameters and initial values differ in length: {sorted(lengths)}.")
    count = lengths.pop() if lengths else 1
    tables = [np.empty((len(columns), count)).T for columns in given]
    for table, columns in zip(tables, given, strict=True):
        for index, column in enumerate(columns):
            table[:, index] = column

    tolerance = check_tolerance(tolerance) or default_tolerance(model, times)
    solution = integrate(compiled(model), tables[0], tables[1], times, settle, tolerance)
    arrays: dict[str, tuple] = {
        array: (("trajectory", "time"), values, {"long_name": name})
        for (name, array), values in zip(model.array_names.items(), solution.values, strict=True)
    }
    if settle:
        arrays["outcome"] = ("trajectory", solution.outcome, model.outcome_attributes)
    return xr.Dataset(arrays, coords={"time": times})


def _columns(
    kind: str, defaults: Mapping[str, float], given: Mapping[str, ArrayLike] | None
) -> list[np.ndarray]:
    columns = {name: np.array([value]) for name, value in defaults.items()}
    for name, values in dict({} if given is None else given).items():
        if name not in defaults:
            raise unknown(kind, name, defaults)
        try:
            (_,) = (column := np.atleast_1d(np.asarray(values, dtype=float))).shape
        except (TypeError, ValueError):
            raise InputError(f"The {kind} {name} must be a number or a flat array.") from None
        columns[name] = column
    return list(columns.values())
