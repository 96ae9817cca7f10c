"""What is measured of a trajectory, and the values that result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from immuno_dask.cube import randomness
from immuno_dask.cube.dataset import Cube
from immuno_dask.cube.population import OTHERS, check_spread, spread_of
from immuno_dask.errors import InputError, unknown
from immuno_dask.models.model import Model
from immuno_dask.solver.checks import check_times

Spread = float | Mapping[str, float]


@dataclass(frozen=True)
class Measurement:
    """What is measured of each trajectory, and how well."""

    times: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    noise: Spread = 0.0  # an SD, in each variable's units
    missing: Spread = 0.0  # the chance that a value is lost
    seed: int = 0
    inputs: bool = False  # also the parameters and initial values

    @classmethod
    def of(
        cls,
        cube: Cube,
        times: ArrayLike,
        observe: Sequence[str] | str | None = None,
        noise: Spread = 0.0,
        missing: Spread = 0.0,
        seed: int | None = None,
    ) -> Self:
        names = cls.check(cube.model, observe, noise, missing)
        return cls(tuple(check_times(times).tolist()), names, noise, missing, cube.seed(seed))

    def blur(self, values: np.ndarray, cells: np.ndarray) -> None:
        """Add noise to values[row, time, name] and lose some, in the same way on every reading."""
        for (j, time), (k, name) in product(enumerate(self.times), enumerate(self.names)):
            if deviation := spread_of(self.noise, name):
                draws = randomness.normal(self.seed, f"noise {name} {time!r}", cells)
                values[:, j, k] += deviation * draws
            if share := spread_of(self.missing, name):
                draws = randomness.uniform(self.seed, f"missing {name} {time!r}", cells)
                values[draws < share, j, k] = np.nan

    @staticmethod
    def check(
        model: Model,
        observe: Sequence[str] | str | None,
        noise: Spread = 0.0,
        missing: Spread = 0.0,
    ) -> tuple[str, ...]:
        """Return the names to measure."""
        if observe is None:
            observe = list(model.variables) or model.outputs
        names = tuple(dict.fromkeys([observe] if isinstance(observe, str) else observe))
        if not names:
            raise InputError("observe must name at least one variable.")
        for setting, spread in {"noise": noise, "missing": missing}.items():
            try:
                check_spread(spread)
            except InputError as error:
                raise InputError(f"{setting} {error}") from None
            for name in (*names, *(set(spread) - {OTHERS} if isinstance(spread, Mapping) else ())):
                if name not in model.outputs:
                    raise unknown("variable", name, model.outputs)
        if any(spread_of(missing, name) >= 1 for name in names):
            raise InputError("missing is a share of the values, and must be below 1.")
        return names


@dataclass(frozen=True)
class Sample:
    """Measured trajectories, a row each."""

    patients: np.ndarray  # positions in the cube
    ics: np.ndarray
    outcome: np.ndarray
    values: np.ndarray  # [row, time, name]
    inputs: np.ndarray  # [row, parameters and then initial values]

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, rows: Any) -> "Sample":
        return Sample(*(getattr(self, each.name)[rows] for each in fields(self)))

    @property
    def cells(self) -> np.ndarray:
        return randomness.cell(self.patients, self.ics)

    def resolved(self, outcomes: int) -> "Sample":
        return self[self.outcome < outcomes]
