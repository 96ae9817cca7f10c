"""Sets of trajectories, by their position in a cube, and splits that share no patient or ic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from immuno_dask.cube import randomness
from immuno_dask.cube.dataset import Cube
from immuno_dask.errors import InputError


@dataclass(frozen=True)
class Picks:
    """Single trajectories: patients[k] from ics[k]."""

    patients: np.ndarray
    ics: np.ndarray

    def __len__(self) -> int:
        return len(self.patients)

    @property
    def cells(self) -> np.ndarray:
        return randomness.cell(self.patients, self.ics)

    @classmethod
    def union(cls, several: Sequence["Picks"]) -> "Picks":
        return cls(*np.divmod(np.unique(np.concatenate([each.cells for each in several])), 2**32))

    def within(self, patients: slice, ics: slice) -> "Picks":
        """These must be in order, as `union` leaves them."""
        rows = _between(self.patients, patients)
        inside = (ics.start <= self.ics[rows]) & (self.ics[rows] < ics.stop)
        return Picks(self.patients[rows][inside], self.ics[rows][inside])

    def picks(self) -> "Picks":
        return self


@dataclass(frozen=True)
class Grid:
    """Each of some patients, from each of some ics. Both are in order."""

    patients: np.ndarray
    ics: np.ndarray

    def __len__(self) -> int:
        return len(self.patients) * len(self.ics)

    @classmethod
    def whole(cls, cube: Cube) -> "Grid":
        return cls(*(np.arange(size, dtype=np.int32) for size in cube.shape))

    def within(self, patients: slice, ics: slice) -> "Grid":
        return Grid(
            self.patients[_between(self.patients, patients)], self.ics[_between(self.ics, ics)]
        )

    def picks(self) -> Picks:
        return Picks(np.repeat(self.patients, len(self.ics)), np.tile(self.ics, len(self.patients)))

    def spread(self, count: int, seed: int, purpose: str) -> Picks:
        """`count` different trajectories that use every patient and ic as evenly as they can."""
        patients = randomness.shuffled(seed, f"{purpose} patients", self.patients)
        ics = randomness.shuffled(seed, f"{purpose} ics", self.ics)
        k = np.arange(min(count, len(self)))
        lap = k // math.lcm(len(patients), len(ics))  # each lap moves to another diagonal
        return Picks.union([Picks(patients[k % len(patients)], ics[(k + lap) % len(ics)])])


def _between(ordered: np.ndarray, bounds: slice) -> slice:
    return slice(*np.searchsorted(ordered, np.array([bounds.start, bounds.stop], ordered.dtype)))


def split(
    cube: Cube, seed: int, grid: Grid | None = None, purpose: str = "split"
) -> tuple[Grid, Grid]:
    """Two halves of `grid`. In a paired cube, a patient's ics are its own and go with it."""
    grid = grid or Grid.whole(cube)
    if len(grid.patients) < 2 and (cube.paired or len(grid.ics) < 2):
        raise InputError("The cube has too few patients to hold some out for testing.")
    patients = halves(grid.patients, seed, f"{purpose} patients")
    ics = (grid.ics, grid.ics) if cube.paired else halves(grid.ics, seed, f"{purpose} ics")
    return Grid(patients[0], ics[0]), Grid(patients[1], ics[1])


def halves(items: np.ndarray, seed: int, purpose: str) -> tuple[np.ndarray, np.ndarray]:
    """Two random halves. A lone item is a constant of the study, and is in both."""
    if len(items) == 1:
        return items, items
    order = randomness.shuffled(seed, purpose, items)
    return np.sort(order[: len(items) // 2]), np.sort(order[len(items) // 2 :])
