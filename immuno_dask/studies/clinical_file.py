"""The clinical study file."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from immuno_dask.errors import InputError, unknown
from immuno_dask.rules.options import Options
from immuno_dask.settings import Settings
from immuno_dask.validation.settings import Protocol


class Outcome(Settings):
    """A column and its positive value, or a condition."""

    column: str | None = None
    positive: bool | int | float | str | None = None
    when: str | None = None

    @model_validator(mode="after")
    def _be_one_kind(self) -> Self:
        if self.when is not None and (self.column is not None or self.positive is not None):
            raise InputError("Give `when`, or `column` and `positive`, but not both.")
        return self


class VisitSettings(Settings):
    column: str
    measures: list[str] = Field(min_length=1)


class ClinicalStudy(Settings):
    """docs/clinical-study.md describes each entry."""

    title: str | None = None
    note: str | None = None
    table: Path | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    patient: str | None = None
    site: str | None = None
    features: list[str] = Field(default_factory=list)
    exclude: list[str] = Field(default_factory=list)
    allow: list[str] = Field(default_factory=list)
    missing: list[int | float | str] = Field(default_factory=list)
    categorical: list[str] = Field(default_factory=list)
    codes: dict[str, dict[str, str]] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    visits: VisitSettings | None = None
    derived: dict[str, str] = Field(default_factory=dict)
    outcomes: dict[str, Outcome] = Field(default_factory=dict)
    groups: dict[str, list[str]] = Field(default_factory=dict)
    feature_sets: dict[str, list[str]] = Field(default_factory=dict)
    headline: str | None = None
    rule: Options = Options()
    validation: Protocol = Protocol()

    @model_validator(mode="after")
    def _refer_to_what_exists(self) -> Self:
        for groups in self.feature_sets.values():
            for name in groups:
                if name not in self.groups:
                    raise unknown("group", name, self.groups)
        if self.headline is not None and self.headline not in self.feature_sets:
            raise unknown("feature set", self.headline, self.feature_sets)
        if self.visits and not self.patient:
            raise InputError("[visits] needs `patient`, the column that says whose visit it is.")
        if self.validation.held_out_sites and not self.site:
            raise InputError("held_out_sites needs `site`, the column that holds them.")
        if self.features and self.groups:
            raise InputError("Give `features` or [groups], but not both.")
        return self

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """The table's path is relative to the study file."""
        study = super().read(path)
        return study.changed(table=study.table and Path(path).parent / study.table)

    def changed(self, **entries: Any) -> Self:
        """With other entries. Those for `rule`, `validation` and `exclude` add to the old."""
        merged = self.model_dump()
        for name, value in entries.items():
            if name in ("rule", "validation"):
                value = merged[name] | dict(value)
            elif name == "exclude" and isinstance(value, list):
                value = merged[name] + value
            merged[name] = value
        return self.check(merged)
