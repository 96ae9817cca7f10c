"""Which parameters and initial values decide the outcome."""

import numpy as np
import pandas as pd

from immuno_dask.cube.dataset import Cube, CubeSource
from immuno_dask.cube.measurement import Measurement
from immuno_dask.cube.selection import Grid
from immuno_dask.cube.slices import collect

ROWS = 100_000
BINS = 12


def drivers(cube: CubeSource, *, seed: int | None = None) -> pd.DataFrame:
    """Each parameter and initial value that varies, ranked by its `influence` on the outcome.

    Influence is the share of the outcome's variance that the input explains alone (a first-order
    Sobol index), less what chance would give. `high_favours` is the outcome that it makes likelier.
    """
    source = Cube.of(cube)
    model, rows = source.model, Grid.whole(source).spread(ROWS, source.seed(seed), "drivers")
    sample = collect(source, rows, Measurement(inputs=True)).resolved(len(model.outcomes))
    outcome = np.eye(len(model.outcomes))[sample.outcome]
    kinds = dict.fromkeys(model.parameters, "parameter") | dict.fromkeys(
        model.variables, "initial value"
    )
    ranked = [
        (name, kind, *_influence(values, outcome, model.labels))
        for (name, kind), values in zip(kinds.items(), sample.inputs.T, strict=True)
        if len(values) and values.min() < values.max()
    ]
    table = pd.DataFrame(ranked, columns=["name", "kind", "influence", "high_favours"])
    return table.sort_values("influence", ascending=False, kind="stable").set_index("name")


def _influence(values: np.ndarray, outcome: np.ndarray, labels: list[str]) -> tuple[float, str]:
    # Rows that share a patient or an ic share its value, and count as one unit.
    _, unit, rows = np.unique(values, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(unit, column) for column in outcome.T], axis=1) / rows[:, None]
    bins = np.array_split(means - means.mean(axis=0), min(BINS, len(means)))
    between = sum(len(each) * (each.mean(axis=0) ** 2).sum() for each in bins)
    within = sum(len(each) * each.var(axis=0).sum() for each in bins) / max(
        1, len(means) - len(bins)
    )
    explained = max(0, between - (len(bins) - 1) * within) / len(means)
    favoured = means[len(means) // 2 :].mean(axis=0) - means[: len(means) // 2].mean(axis=0)
    return explained / (outcome.var(axis=0).sum() or 1), labels[favoured.argmax()]
