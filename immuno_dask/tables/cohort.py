"""A table made ready for one outcome."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError
from immuno_dask.tables.audit import giveaway

LEAK = 0.98  # balanced accuracy from one column alone
SUSPECT = 0.9
OPPOSITES = (
    ({"1", "true", "yes", "y"}, {"0", "false", "no", "n"}),
    ({"dead", "died", "death", "deceased", "expired"}, {"alive", "lived", "survived", "survivor"}),
)
MOST_LEVELS_SHOWN = 6


@dataclass(frozen=True)
class Cohort:
    """`labels` is the outcome's column, of which the value `positive` is the event."""

    features: pd.DataFrame
    labels: pd.Series
    positive: Any
    patients: np.ndarray  # the rows of one patient share a number
    sites: pd.Series | None = None
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def events(self) -> np.ndarray:
        return (self.labels == self.positive).to_numpy(bool)

    def take(self, rows: np.ndarray, columns: Collection[str] | None = None) -> Self:
        features = self.features if columns is None else self.features[list(columns)]
        return replace(
            self,
            features=features.iloc[rows],
            labels=self.labels.iloc[rows],
            patients=self.patients[rows],
            sites=None if self.sites is None else self.sites.iloc[rows],
        )

    def audited(self, allow: Collection[str] = ()) -> Self:
        """Stop on a column that gives the outcome away, and note those that nearly do."""
        events, outcome = self.events, self.labels.name
        scores = {
            name: giveaway(column, events)
            for name, column in self.features.items()
            if name not in allow
        }
        if leaks := [name for name, score in scores.items() if score >= LEAK]:
            raise InputError(
                f"{leaks[0]!r} gives {outcome!r} away: alone, or by its gaps, it has a balanced "
                f"accuracy of {scores[leaks[0]]:.2f}. Leave it out with --exclude, or keep it with "
                "--allow if it is truly known before the outcome."
                + "".join(f" So does {name!r}." for name in leaks[1:])
            )
        doubts = [
            f"{name!r} alone has a balanced accuracy of {score:.2f}. Is it known beforehand?"
            for name, score in scores.items()
            if score >= SUSPECT
        ]
        return replace(self, doubts=tuple(doubts))

    def columns(self) -> pd.DataFrame:
        """Each feature's type, its share of missing values, and a summary of the rest."""
        rows = [
            (name, *_describe(column), column.isna().mean())
            for name, column in self.features.items()
        ]
        return pd.DataFrame(rows, columns=["column", "type", "values", "missing"])

    @property
    def summary(self) -> str:
        events, n_patients = self.events, len(np.unique(self.patients))
        return (
            f"{len(self):,} rows"
            + (f" of {n_patients:,} patients" if n_patients < len(self) else "")
            + ("" if self.sites is None else f" from {self.sites.nunique():,} sites")
            + f", with {events.sum():,} events ({events.mean():.1%}). "
            + f"Positive: {self.labels.name} = {spell(self.positive)}."
        )

    def __str__(self) -> str:
        columns = self.columns()
        width = columns["column"].str.len().max()
        lines = [
            f"  {name:{width}}  {kind:8}  {missing:4.0%} missing  {values}"
            for name, kind, values, missing in columns.itertuples(index=False)
        ]
        return "\n".join([self.summary, *lines, *self.notes, *self.doubts])


def positive_value(labels: pd.Series, given: Any = None, codes: Mapping[Any, str] = {}) -> Any:
    """The outcome's value that counts as the event. It is assumed only where it is plain."""
    values = {spell(value).casefold(): value for value in labels.dropna().unique().tolist()}
    shown = ", ".join(sorted(map(spell, values.values()))[:MOST_LEVELS_SHOWN]) or "none"
    if len(values) != 2:
        raise InputError(
            f"The outcome {labels.name!r} needs two values, but has {len(values):,}: {shown}."
            + " Correct them, or define the outcome with `when` in a study file."
            * (len(values) > 2)
        )
    if given is None:
        for yes, no in OPPOSITES:
            if values.keys() & yes and values.keys() & no:
                return values[(values.keys() & yes).pop()]
        raise InputError(
            f"Which value of {labels.name!r} is the event: {shown}? "
            "Say so with --positive, or `positive` in a study file."
        )
    text = spell(given).strip().casefold()
    named = {name.casefold(): spell(code).casefold() for code, name in codes.items()}
    synonyms = next((words for words in OPPOSITES[0] if text in words), set())
    for spelling in (text, named.get(text), *sorted(synonyms)):
        if spelling in values:
            return values[spelling]
    raise InputError(f"The outcome {labels.name!r} has no value {given!r}. It has {shown}.")


def spell(value: Any) -> str:
    return str(value).removesuffix(".0")


def _describe(column: pd.Series) -> tuple[str, str]:
    known = column.dropna()
    if column.dtype.kind in "iufb" and known.isin([0, 1]).all():
        return "yes/no", f"{known.mean():.0%} yes" if len(known) else ""
    if column.dtype.kind in "iuf":
        quartiles = known.quantile([0.25, 0.5, 0.75], interpolation="lower")
        low, middle, high = (spell(float(f"{each:z.3g}")) for each in quartiles)
        return "number", f"median {middle}, quartiles {low} to {high}"
    levels = sorted(map(str, known.unique()))
    more = len(levels) - MOST_LEVELS_SHOWN
    return "category", ", ".join(levels[:MOST_LEVELS_SHOWN]) + f" and {more} more" * (more > 0)
