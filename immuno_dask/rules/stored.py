"""The rule file. Every later release must open every format that was ever written."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

from pydantic import Field, model_validator

from immuno_dask.errors import InputError
from immuno_dask.rules.literal import Literal, Value
from immuno_dask.settings import Settings

FORMAT = 1


class StoredLiteral(Settings):
    column: str
    op: str
    value: Any
    match_case: bool = False

    @model_validator(mode="after")
    def _make_sense(self) -> Self:
        Literal(**dict(self))
        return self


class StoredClause(Settings):
    literals: list[StoredLiteral] = Field(min_length=1)
    support: int | None = Field(default=None, ge=0)
    risk: float | None = Field(default=None, ge=0, le=1)


class StoredRule(Settings):
    format: int = Field(ge=1)
    outcome: str
    label: Value
    note: str | None = None
    clauses: list[StoredClause]

    @classmethod
    def of(cls, rule: Any) -> Self:
        return cls.check({"format": FORMAT, **asdict(rule)})

    @classmethod
    def check(cls, entries: Mapping[str, Any], source: object = None) -> Self:
        version = entries.get("format") if isinstance(entries, Mapping) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{source or 'This rule'} has format {version}, and this release reads up to "
                f"format {FORMAT}. Upgrade immuno-dask."
            )
        return super().check(entries, source)
