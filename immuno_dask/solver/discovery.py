"""Outcomes for a model that declares none: the stable states that its initial values reach."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from immuno_dask.models.files import ModelSource, amend, load_model
from immuno_dask.models.model import Model
from immuno_dask.solver.batch import integrate
from immuno_dask.solver.pilot import TOLERANCE, sample
from immuno_dask.solver.system import compiled

TRAJECTORIES = 512
ABSENT = 1e-4  # of a variable's largest settled value
SMALLEST_GAP = 0.05  # states closer than this ratio are one state
MOST_SPLITS = 5
BOX_SIZES = (2, 1, 0.5, 0.2, 0.1)  # times the largest settled value

Branch = tuple[tuple[int, bool, float], ...]  # (variable, is above, threshold), from the root


def find_outcomes(model: ModelSource) -> Model:
    """`model`, with an outcome for each stable state that it reaches at its mean parameters.

    A model that has outcomes is returned as it is. One with no range of initial values either
    gets ranges that lead to each of its states.
    """
    model = load_model(model)
    return model if model.outcomes else _discover(model)


@lru_cache(maxsize=32)
def _discover(model: Model) -> Model:
    low, high = model.initial_box.T
    if not (low < high).any():
        model = _with_ranges(model)
    states, names = _settle(model, *sample(model, TRAJECTORIES)), list(model.variables)
    outcomes = {}
    for branch, members in _clusters(states):
        conditions = [f"{names[i]} {'>' if above else '<='} {cut!r}" for i, above, cut in branch]
        absent = np.flatnonzero(~members.any(axis=0) & (len(members) > 0)).tolist()
        if sizes := [f"abs({names[i]})" for i in absent if i not in (each[0] for each in branch)]:
            conditions.append(f"{' + '.join(sizes)} < {compiled(model).floors[absent].min():.1g}")
        name = "_".join(f"{names[i]}_{'high' if above else 'low'}" for i, above, _ in branch)
        outcomes[name or "settled"] = " and ".join(conditions) or "1"
    if any("abs(" in condition for condition in outcomes.values()):
        outcomes["other"] = "1"  # other parameters may bring a state that the means do not have
    return model.replace(outcomes=outcomes)


def _settle(model: Model, parameters: np.ndarray, initial: np.ndarray) -> np.ndarray:
    solution = integrate(compiled(model), parameters, initial, np.empty(0), True, TOLERANCE)
    return solution.fixed_points[np.isfinite(solution.fixed_points).all(axis=1)]


def _with_ranges(model: Model) -> Model:
    """Search widely for the stable states, then take the box that reaches them most evenly."""
    parameters, given = sample(model, TRAJECTORIES)
    moving = np.array([rate != 0 for rate in model.equations.rates], bool) & np.isfinite(given[0])
    sizes = np.where(given[0] != 0, given[0], np.nanmax(abs(given[0]), initial=0) or 1)
    random = np.random.default_rng(0).random(given.shape)
    states = _settle(model, parameters, np.where(moving, sizes * 10 ** (5 * random - 3), given))
    if len(states):
        typical = [np.median(members, axis=0) for _, members in _clusters(states)]
        largest = np.take_along_axis(np.array(typical), np.abs(typical).argmax(axis=0)[None], 0)[0]
        sizes = np.where(largest != 0, largest, sizes)

    def evenness(box: np.ndarray) -> float:
        reached = _settle(model, parameters, np.where(moving, box * random, given))
        return sum(np.sqrt(len(members)) for _, members in _clusters(reached))

    box = max((size * sizes for size in BOX_SIZES), key=evenness)
    ranges = {
        name: {"initial": sorted([0.0, float(f"{box[i]:.2g}")])}
        for i, name in enumerate(model.variables)
        if moving[i]
    }
    return amend(model, {"variables": ranges}, model.name)


def _clusters(states: np.ndarray, branch: Branch = ()) -> Iterator[tuple[Branch, np.ndarray]]:
    """Split the states again and again at the widest gap in any one variable."""
    gaps = [(*_widest_gap(values), i) for i, values in enumerate(states.T)]
    width, cut, i = max(gaps, key=lambda gap: round(gap[0], 3), default=(0, 0, 0))
    if width < SMALLEST_GAP or len(branch) == MOST_SPLITS:
        yield branch, states
        return
    for above in (False, True):
        yield from _clusters(states[(states[:, i] > cut) == above], (*branch, (i, above, cut)))


def _widest_gap(values: np.ndarray) -> tuple[float, float]:
    """The widest real gap on a logarithmic scale, and a round number in the middle of it."""
    if len(values) < 2 or not values.any():
        return 0.0, 0.0
    unit = ABSENT * abs(values).max()
    scaled = np.sort(np.arcsinh(values / unit))
    gaps = np.diff(scaled)
    # Conserved totals spread one state along a line, and its chance gaps are not boundaries.
    same = np.pad(gaps < 1e-5, 2)
    beside_a_point = (same[:-4] & same[1:-3]) | (same[3:-1] & same[4:])
    inner = np.minimum(np.arange(len(gaps)), np.arange(len(gaps))[::-1]) >= 2
    gaps *= beside_a_point | (inner & (gaps > np.ptp(scaled) / 2))
    widest = gaps.argmax()
    return gaps[widest], float(f"{unit * np.sinh(scaled[widest] + gaps[widest] / 2):.3g}")
