"""The stable fixed points of one patient."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from immuno_dask.cube.dataset import model_of
from immuno_dask.errors import InputError, unknown
from immuno_dask.models.files import ModelSource
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.discovery import find_outcomes
from immuno_dask.solver.pilot import TOLERANCE, sample
from immuno_dask.solver.system import compiled

STARTS = 512
SAME = 1e-5  # relative distance within which two points are one


def fixed_points(
    source: ModelSource | xr.Dataset, parameters: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """The stable fixed points of a model, or of one patient such as `cube.sel(patient=17)`.

    They are found by solving from the ic ranges, and from starts up to 100 times larger or
    smaller. A row holds the outcome, the variables, and the share of the ic ranges that ends there.
    """
    given = {} if parameters is None else dict(parameters)
    if isinstance(source, xr.Dataset):
        if source.parameters.ndim != 1:
            raise InputError("Select one patient first, as in cube.sel(patient=17).")
        given = source.parameters.to_series().to_dict() | given
        source = model_of(source)
    model = find_outcomes(source)
    values, initial = sample(model, 2 * STARTS)
    for name, value in given.items():
        if name not in model.parameters:
            raise unknown("parameter", name, model.parameters)
        values[:, list(model.parameters).index(name)] = value
    low, high = model.initial_box.T
    scales = 10 ** np.random.default_rng(1).uniform(-2, 2, initial[STARTS:].shape)
    initial[STARTS:] *= np.where(low < high, scales, 1)

    solution = integrate(compiled(model), values, initial, np.empty(0), True, TOLERANCE)
    points, rows = solution.fixed_points, []
    left = np.isfinite(points).all(axis=1)
    while left.any():
        first = left.argmax()
        same = left & np.isclose(points, points[first], SAME, SAME * compiled(model).floors).all(
            axis=1
        )
        rows.append((solution.outcome[first], *points[first], same[:STARTS].mean()))
        left &= ~same
    return pd.DataFrame(
        [(model.labels[code], *rest) for code, *rest in sorted(rows)],
        columns=["outcome", *(model.array_names[name] for name in model.variables), "basin share"],
    )
