"""The protocol's settings."""

from pydantic import Field, field_validator

from immuno_dask.errors import unknown
from immuno_dask.settings import Settings


class Protocol(Settings):
    folds: int = Field(default=10, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**32)
    top_features: int = Field(default=15, ge=1)
    held_out_sites: list[str | int] = Field(default_factory=list)
    classifiers: list[str] | None = None  # all of them

    @field_validator("classifiers")
    @classmethod
    def _know_each(cls, names: list[str] | None) -> list[str] | None:
        for name in names or ():
            from immuno_dask.validation.comparators import COMPARATORS  # slow to import

            if name not in COMPARATORS:
                raise unknown("classifier", name, COMPARATORS)
        return names
