"""Round times that suit a model."""

import numpy as np

from immuno_dask.models.model import Model
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.pilot import TOLERANCE, sample
from immuno_dask.solver.system import compiled

ROUND = np.array([float(f"{digit}e{power}") for power in range(-9, 12) for digit in (1, 2, 5)])
STEPS = 9
TRAJECTORIES = 128
ARRIVED = 0.01  # of how far a variable travels
UNSETTLED_END = 100.0


def natural_times(model: Model) -> list[float]:
    """0, then 1, 2, 5, 10, … up to when nine in ten trajectories have all but settled."""
    system, (parameters, initial) = compiled(model), sample(model, TRAJECTORIES)
    ends = integrate(system, parameters, initial, np.empty(0), True, TOLERANCE).fixed_points
    settled, end = np.isfinite(ends).all(axis=1), UNSETTLED_END
    if settled.any():
        paths = integrate(
            system, parameters[settled], initial[settled], ROUND, False, TOLERANCE
        ).values
        distance = np.nan_to_num(abs(paths[: system.size] - ends[settled].T[..., None]))
        away = (distance > ARRIVED * distance.max(axis=(1, 2), keepdims=True)).any(axis=0)
        if len(moving := np.flatnonzero(away.mean(axis=0) > 0.1)):
            end = ROUND[min(moving[-1] + 1, len(ROUND) - 1)]
    return [0.0, *ROUND[end >= ROUND][-STEPS:].tolist()]


def times_between(start: float, stop: float, most: int) -> list[float]:
    """Fewer than `most` evenly spaced, round times strictly between the two."""
    step = ROUND[ROUND[:-1].searchsorted((stop - start) / most * (1 - 1e-9))]
    times = (float(f"{k * step:.12g}") for k in range(int(start / step), int(stop / step) + 1))
    return [time for time in times if start < time < stop]
