"""A row for each visit, turned into a row for each patient."""

import pandas as pd

from immuno_dask.errors import InputError
from immuno_dask.tables.cohort import spell


class Varies(InputError):
    """A column has no single value for a patient."""


class Visits:
    """Results are indexed by patient, in sorted order."""

    def __init__(self, patient: pd.Series, visit: pd.Series) -> None:
        for key in (patient, visit):
            if key.isna().any():
                raise InputError(f"Column {key.name!r} is empty in row {key.isna().idxmax()}.")
        self.patient, self.keys = patient, pd.MultiIndex.from_arrays([patient, visit])
        if self.keys.has_duplicates:
            row = patient.index[self.keys.duplicated()][0]
            raise InputError(f"Row {row} repeats {visit.name} {visit[row]} for its patient.")

    def spread(self, measure: pd.Series) -> pd.DataFrame:
        """A column for each visit, such as "IL-6 T24"."""
        wide = measure.set_axis(self.keys).unstack()
        return wide.rename(columns=lambda visit: f"{measure.name} {spell(visit)}")

    def single(self, column: pd.Series) -> pd.Series:
        """Each patient's one value, which need be given on only one of their rows."""
        values = column.groupby(self.patient)
        if values.nunique().max() > 1:
            raise Varies(f"{column.name!r} changes between a patient's visits, but is no measure.")
        return values.first()
