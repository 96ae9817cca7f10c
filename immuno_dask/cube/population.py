"""Who is in a cube: each patient's parameters and each initial condition."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator
from scipy.special import ndtr, ndtri

from immuno_dask.cube import randomness
from immuno_dask.errors import InputError, unknown
from immuno_dask.models.model import Model
from immuno_dask.settings import Settings

MAX_COUNT = 100_000_000
OTHERS = "*"  # in a table of values by name, the value for every name not listed

Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Columns = Mapping[str, np.ndarray]  # the user's own values, by name


def check_spread(value: Any) -> Any:
    for each in value.values() if isinstance(value, Mapping) else [value]:
        if not isinstance(each, int | float | np.number) or not 0 <= each < np.inf:
            raise InputError(f"must be a number of 0 or more, not {each!r}.")
    return value


def spread_of(spread: float | Mapping[str, float], name: str) -> float:
    return spread.get(name, spread.get(OTHERS, 0.0)) if isinstance(spread, Mapping) else spread


class Population(Settings):
    patients: Count
    ics: Count
    variability: float | dict[str, float]
    distribution: Literal["normal", "lognormal"]
    paired: bool
    seed: int = Field(ge=0, lt=2**63)

    _check_variability = field_validator("variability", mode="before")(check_spread)

    def check_names(self, model: Model) -> None:
        for name in self.variability if isinstance(self.variability, dict) else ():
            if name != OTHERS and name not in model.parameters:
                raise unknown("parameter", name, model.parameters)

    def parameters(self, model: Model, patients: np.ndarray, given: Columns) -> np.ndarray:
        """[patient, parameter]. Each has its own stream, so changing one leaves the rest be."""
        table = np.empty((len(patients), len(model.parameters)))
        named = self.variability if isinstance(self.variability, dict) else ()
        for column, (name, parameter) in zip(table.T, model.parameters.items(), strict=True):
            v = spread_of(self.variability, name)
            if name in given:
                column[:] = given[name]
            elif v == 0 or (parameter.fixed and name not in named):
                column[:] = parameter.mean
            else:
                quantiles = randomness.uniform(self.seed, f"parameter {name}", patients)
                column[:] = parameter.mean * self._factor(v, quantiles)
        return table

    def initial(
        self, model: Model, patients: np.ndarray, ics: np.ndarray, given: Columns
    ) -> np.ndarray:
        """[ic, variable], or [patient, ic, variable] if paired."""
        positions = randomness.cell(patients[:, None], ics) if self.paired else ics
        table = np.empty((*positions.shape, len(model.variables)))
        for i, (name, (low, high)) in enumerate(
            zip(model.variables, model.initial_box, strict=True)
        ):
            drawn = low + (high - low) * randomness.uniform(self.seed, f"ic {name}", positions)
            table[..., i] = given.get(name, drawn)
        return table

    def _factor(self, v: float, quantiles: np.ndarray) -> np.ndarray:
        if self.distribution == "lognormal":  # with mean 1 and standard deviation v
            variance = np.log1p(v * v)
            return np.exp(np.sqrt(variance) * ndtri(quantiles) - variance / 2)
        below_zero = ndtr(-1 / v)
        return 1 + v * ndtri(below_zero + (1 - below_zero) * quantiles)


def columns_of(table: Any, kind: str, known: Mapping[str, object]) -> Columns:
    """A DataFrame or a dict of arrays, checked against the model's names."""
    columns = {}
    for name, values in table.items():
        if name not in known:
            raise unknown(kind, name, known)
        try:
            columns[name] = column = np.array(values, dtype=float, ndmin=1)
        except (TypeError, ValueError):
            raise InputError(f"The table's {kind} {name} must hold numbers only.") from None
        if len(bad := np.flatnonzero(~np.isfinite(column))):
            raise InputError(f"The table's {kind} {name} has no value in row {bad[0] + 1}.")
    if len({column.shape for column in columns.values()}) != 1 or column.ndim != 1:
        raise InputError(f"A table needs one {kind} or more, in columns of the same length.")
    return columns
