"""Small trial runs from a model's own values, which choose the settings that the user left out."""

from functools import lru_cache

import numpy as np

from immuno_dask.models.model import Model
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.system import FLOOR, compiled

LOOSEST, TIGHTEST = 2e-6, 1e-10
TARGET_ERROR = 6e-5  # leaves a margin under the promised 1e-4
TRAJECTORIES = 128
MOST_TIMES = 200


def sample(model: Model, count: int, spread: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Parameters near their means, and initial values from their ranges."""
    random = np.random.default_rng(0)
    means = np.array([p.mean for p in model.parameters.values()])
    varies = np.array([not p.fixed for p in model.parameters.values()])
    low, high = model.initial_box.T
    initial = low + (high - low) * random.random((count, len(low)))
    return (
        means * (1 + spread * varies * random.standard_normal((count, len(means)))),
        initial * (1 + spread * (low == high) * random.standard_normal(initial.shape)),
    )


def default_tolerance(model: Model, times: np.ndarray) -> float:
    """A tolerance that keeps 99% of trajectories within 1e-4, whichever ones are solved."""
    return _tolerance(model, tuple(times[:: -(len(times) // MOST_TIMES + 1)][::-1]))


@lru_cache(maxsize=256)
def _tolerance(model: Model, times: tuple[float, ...]) -> float:
    # Oscillations pile errors up, and need far tighter steps than a model that settles.
    inputs = compiled(model), *sample(model, TRAJECTORIES, spread=0.05), np.array(times)
    rough, fine = (
        integrate(*inputs, settle=False, tolerance=each).values for each in (LOOSEST, LOOSEST / 30)
    )
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(abs(rough - fine) / (FLOOR + abs(fine)), posinf=0)
    usual, rare = np.quantile(errors.max(axis=(0, 2), initial=0), [0.9, 0.98])
    halvings = np.ceil(np.log2(max(5 * usual, rare, TARGET_ERROR) / TARGET_ERROR))
    return max(TIGHTEST, float(LOOSEST / 2**halvings))
