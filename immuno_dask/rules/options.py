"""The learner's settings, checked alike for the estimator, the command line and a study file."""

from collections.abc import Container, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from immuno_dask.errors import InputError, unknown
from immuno_dask.rules.candidates import Vocabulary
from immuno_dask.settings import Settings

Fraction = Annotated[float, Field(ge=0, le=1)]
Bins = Annotated[int, Field(ge=2, le=1000)]


class Options(Settings):
    """See DNFClassifier."""

    max_clauses: int = Field(default=5, ge=1)
    max_clause_length: int = Field(default=3, ge=1, le=64)
    max_literals: int = Field(default=12, ge=1)
    sensitivity_weight: Fraction = 0.5
    penalty: Fraction | None = None
    search: Literal["greedy", "refine", "exact"] = "refine"
    algorithm: Literal["standalone", "mtdl"] = "standalone"
    min_sensitivity: Fraction | None = None
    min_specificity: Fraction | None = None
    quantiles: Bins | dict[str, Bins] = 4
    cut_points: dict[str, list[float]] | None = None
    directions: dict[str, Literal["high", "low"]] | None = None
    time_limit: float | None = Field(default=None, gt=0)
    partitions: int | None = Field(default=None, ge=1, le=10_000)

    @field_validator("penalty", mode="before")
    @classmethod
    def _read_auto(cls, penalty: Any) -> Any:
        if isinstance(penalty, str) and penalty.isalpha() and penalty != "auto":
            raise InputError(f"Give a number or 'auto', not {penalty!r}.")
        return None if penalty == "auto" else penalty

    def vocabulary(self, columns: Iterable[Any]) -> Vocabulary:
        """How a table with these columns becomes literals."""
        names = list(map(str, columns))
        for entry in (self.quantiles, self.cut_points, self.directions):
            for name in entry if isinstance(entry, dict) else ():
                if name not in names:
                    raise unknown("column", name, names)
        return Vocabulary(self.quantiles, self.cut_points or {}, self.directions or {})

    def within(self, columns: Container[str]) -> Self:
        """Without the entries for any other column."""
        by_column = {name: entry for name, entry in self if isinstance(entry, dict)}
        return self.model_copy(
            update={
                name: {column: value for column, value in entry.items() if column in columns}
                for name, entry in by_column.items()
            }
        )
