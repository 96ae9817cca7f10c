"""Checks on the numbers that a user gives the solver."""

import numpy as np
from numpy.typing import ArrayLike

from immuno_dask.errors import InputError

MAX_TIMES = 1_000_000
TOLERANCES = (1e-13, 1e-2)


def check_tolerance(tolerance: float | None) -> float | None:
    if tolerance is not None and not TOLERANCES[0] <= tolerance <= TOLERANCES[1]:
        raise InputError("tolerance must be between {:g} and {:g}.".format(*TOLERANCES))
    return tolerance


def check_times(times: ArrayLike, name: str = "times") -> np.ndarray:
    try:
        checked = np.array(times, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, not {times!r:.60}.") from None
    if checked.ndim != 1 or len(checked) > MAX_TIMES:
        raise InputError(f"{name} must be a flat list of at most {MAX_TIMES:,} numbers.")
    if len(bad := checked[~(np.isfinite(checked) & (checked >= 0))]):
        raise InputError(f"{name} must be finite and not negative, unlike {bad[0]:g}.")
    if len(late := np.flatnonzero(np.diff(checked) <= 0)):
        earlier, later = checked[late[0] : late[0] + 2]
        raise InputError(f"{name} must increase, but {later:g} follows {earlier:g}.")
    return checked
