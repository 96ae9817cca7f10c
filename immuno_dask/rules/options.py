"""The learner's settings, checked alike for the estimator, the command line and a study file."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from immuno_dask.errors import InputError
from immuno_dask.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Options(Settings):
    """See DNFClassifier."""

    max_clauses: int = Field(5, ge=1)
    max_clause_length: int = Field(3, ge=1, le=64)
    max_literals: int = Field(12, ge=1)
    sensitivity_weight: Share = 0.5
    penalty: Share | None = None
    search: Literal["greedy", "refine", "exact"] = "refine"
    algorithm: Literal["standalone", "mtdl"] = "standalone"
    min_sensitivity: Share | None = None
    min_specificity: Share | None = None
    quantiles: int = Field(4, ge=2, le=1000)
    cut_points: dict[str, list[float]] | None = None
    directions: dict[str, Literal["high", "low"]] | None = None
    time_limit: float | None = Field(None, gt=0)
    partitions: int | None = Field(None, ge=1, le=10_000)

    @field_validator("penalty", mode="before")
    @classmethod
    def _read_auto(cls, penalty: Any) -> Any:
        if isinstance(penalty, str) and penalty.isalpha() and penalty != "auto":
            raise InputError(f"Give a number or 'auto', not {penalty!r}.")
        return None if penalty == "auto" else penalty
