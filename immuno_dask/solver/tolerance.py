"""The default tolerance, chosen by a pilot. It never depends on which trajectories are solved."""

from functools import lru_cache

import numpy as np

from immuno_dask.models.model import Model
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.pilot import TOLERANCE, sample
from immuno_dask.solver.system import FLOOR, compiled
from immuno_dask.solver.timescale import natural_times

LOOSEST, TIGHTEST = 16 * TOLERANCE, 1e-10
TARGET_ERROR = 5e-5  # leaves a margin under the promised 1e-4
MOST_TIMES = 200
TRAJECTORIES = 1024  # fewer miss the rare starts that amplify errors


def default_tolerance(model: Model, times: np.ndarray) -> float:
    """A tolerance that keeps 99% of trajectories within 1e-4."""
    some_times = times[:: -(len(times) // MOST_TIMES + 1)][::-1]
    start = _start(model)
    # Oscillations pile errors up, and need far tighter steps than a model that settles.
    usual, rare = _errors(model, start, tuple(some_times))
    return max(TIGHTEST, _lowered(start, max(5 * usual, rare) / TARGET_ERROR))


@lru_cache(maxsize=64)
def _start(model: Model) -> float:
    """Looser than usual if the model's whole course allows it, with a wide margin."""
    low, high = model.initial_box.T
    if not (low < high).any():  # a pilot from one point says little about other starts
        return TOLERANCE
    ladder = natural_times(model)
    course = tuple(np.union1d(ladder, np.linspace(0, ladder[-1], 50)))
    _, rare = _errors(model, LOOSEST, course)
    return max(TOLERANCE, _lowered(LOOSEST, 2 * rare / TARGET_ERROR))


def _lowered(tolerance: float, excess: float) -> float:
    """Halve the tolerance until the error, which is proportional to it, is no longer in excess."""
    return float(tolerance / 2 ** np.ceil(np.log2(max(1, excess))))


@lru_cache(maxsize=256)
def _errors(model: Model, tolerance: float, times: tuple[float, ...]) -> np.ndarray:
    """The 90th and 99th percentiles of the pilot's errors."""
    inputs = compiled(model), *sample(model, TRAJECTORIES, spread=0.05), np.array(times)
    rough, fine = (integrate(*inputs, False, each).values for each in (tolerance, tolerance / 30))
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(abs(rough - fine) / (FLOOR + abs(fine)), posinf=0)
    return np.quantile(errors.max(axis=(0, 2), initial=0), [0.9, 0.99])
