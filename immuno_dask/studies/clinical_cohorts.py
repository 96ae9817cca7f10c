"""The patients and features of each outcome and feature set in a study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError
from immuno_dask.studies.clinical_file import Outcome
from immuno_dask.studies.clinical_table import StudyTable
from immuno_dask.tables.audit import is_named_id, why_unusable
from immuno_dask.tables.cohort import Cohort, positive_value
from immuno_dask.tables.formulas import Formula
from immuno_dask.tables.visits import Varies

ALL_FEATURES = "All features"
MAX_ROWS_OF_A_PATIENT = 50  # on average. An id with more names a site or a ward.


class Cohorts:
    def __init__(self, table: StudyTable) -> None:
        self.table, self.study = table, table.study
        study = self.study
        if not study.outcomes:
            raise InputError("Name the outcome: with --outcome, or [outcomes] in a study file.")
        self.notes: list[str] = []
        self.allowed = table.match(study.allow)
        self.patients = self._patients()
        self.features = self._features()
        self.groups = {
            group: [name for name in table.match(patterns) if name in self.features]
            for group, patterns in study.groups.items()
        }
        self.feature_sets = study.feature_sets or {ALL_FEATURES: []}
        self.headline = study.headline or list(self.feature_sets)[-1]
        self.units = {
            name: unit for key, unit in study.units.items() for name in table.match([key])
        }
        self._check_names()

    def measured(self, group: str) -> np.ndarray:
        """The rows that have any of the group's features."""
        if not self.groups[group]:
            raise InputError(f"The group {group!r} has no usable column.")
        return self.features[self.groups[group]].notna().any(axis=1).to_numpy()

    def availability(self) -> pd.DataFrame:
        """For each group, its number of features and of rows that have it measured."""
        rows = [(name, len(each), self.measured(name).sum()) for name, each in self.groups.items()]
        return pd.DataFrame(rows, columns=["group", "features", "rows"])

    def of(self, outcome: str, feature_set: str) -> Cohort:
        """The rows that have the outcome, and each of the set's groups measured."""
        labels, positive = self._labels(outcome)
        sites = self.table.column(self.study.site) if self.study.site else None
        notes = self.table.notes + self.notes
        if gaps := labels.isna().sum():
            notes.append(f"Left out {gaps:,} rows with no value for {labels.name!r}.")
        groups = self.feature_sets[feature_set]
        rows = np.all([labels.notna(), *map(self.measured, groups)], axis=0)
        if lacking := labels.notna().sum() - rows.sum():
            notes.append(f"Left out {lacking:,} rows that lack a group of {feature_set!r}.")
        columns = list(dict.fromkeys(name for group in groups for name in self.groups[group]))
        cohort = Cohort(self.features, labels, positive, self.patients, sites, tuple(notes))
        cohort = cohort.take(np.flatnonzero(rows), columns or None)
        if cohort.labels.nunique() < 2:
            raise InputError(
                f"Among the {len(cohort)} rows of {feature_set}, {outcome} never varies."
            )
        return replace(cohort, labels=cohort.labels.infer_objects()).audited(self.allowed)

    def _labels(self, name: str) -> tuple[pd.Series, object]:
        outcome = self.study.outcomes[name]
        if outcome.when is None:
            labels = self.table.column(outcome.column or name, labelled=False)
            return labels, positive_value(labels, outcome.positive, self.table.codes(labels.name))
        labels = self.table.evaluate(Formula(outcome.when), name)
        if labels.dtype != "boolean":
            raise InputError(f"The outcome {name!r} must be a condition, such as `days <= 90`.")
        return labels, True

    def _sources(self, name: str, outcome: Outcome) -> set[str]:
        if outcome.when is not None:
            return self.table.sources(Formula(outcome.when), "")
        column = self.table.find(outcome.column or name)
        return {column} | self.table.sources(None, column)

    def _features(self) -> pd.DataFrame:
        table, study = self.table, self.study
        answers = set().union(*(self._sources(*each) for each in study.outcomes.items()))
        answers -= set(self.allowed)
        keys = [name for name in (study.site, study.patient) if name]
        withheld = answers | set(table.match(study.exclude)) | set(map(table.find, keys))
        asked = [*study.features, *(name for group in study.groups.values() for name in group)]
        usable, unusable = {}, dict[str, list[str]]()
        for name in table.match(asked) or table.names:
            if name in withheld:
                continue
            try:
                column = table.column(name)
                why = "made from an outcome" if table.sources(None, name) & answers else None
                why = None if name in self.allowed else why or why_unusable(self._once_each(column))
            except Varies:
                why = "changing between visits"
            if why:
                unusable.setdefault(why, []).append(name)
            else:
                usable[name] = column
        self.notes += [f"Set aside as {why}: {', '.join(each)}." for why, each in unusable.items()]
        if not usable:
            raise InputError(" ".join(["No column is left to predict from.", *self.notes]))
        features = pd.DataFrame(usable)
        features.attrs = {"note": table.note} if table.note else {}
        return features

    def _once_each(self, column: pd.Series) -> pd.Series:
        """Without the repeats of a value within a patient, which would hide an id."""
        if column.dtype.kind != "O":
            return column
        return column[~pd.MultiIndex.from_arrays([self.patients, column]).duplicated()]

    def _patients(self) -> np.ndarray:
        """A number for each row's patient. A row with no id is a patient of its own."""
        ids = self.table.column(self.study.patient) if self.study.patient else self._repeated_id()
        numbers = (
            np.full(len(self.table.cells.frame), -1) if ids is None else ids.factorize(sort=True)[0]
        )
        return np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers)

    def _repeated_id(self) -> pd.Series | None:
        """The coarsest column that is named like a patient's id, if its values come again."""
        cells = self.table.cells.frame
        ids = [
            column.astype(str).str.strip().replace("", None)
            for name, column in cells.items()
            if is_named_id(column)
            and len(column) <= MAX_ROWS_OF_A_PATIENT * column.nunique()
            and name != self.study.site
        ]
        repeated = [column for column in ids if column.dropna().duplicated().any()]
        if not repeated:
            return None
        column = min(repeated, key=pd.Series.nunique)
        self.notes.append(f"Rows with the same {column.name!r} count as one patient.")
        return column

    def _check_names(self) -> None:
        """A misspelt name in an entry about columns would otherwise pass unnoticed."""
        study = self.study
        study.rule.vocabulary(self.table.names)
        measures = study.visits.measures if study.visits else []
        in_file = [*study.categorical, *study.codes]
        self.table.match(name for name in in_file if name not in measures)
