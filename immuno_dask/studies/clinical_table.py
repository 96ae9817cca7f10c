"""A study's table, prepared as its file describes."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

import pandas as pd

from immuno_dask.errors import InputError, unknown
from immuno_dask.studies.clinical_file import ClinicalStudy
from immuno_dask.tables.cohort import spell
from immuno_dask.tables.formulas import Formula
from immuno_dask.tables.read import Cells, find_column, read_cells
from immuno_dask.tables.values import Interpreter
from immuno_dask.tables.visits import Visits


class StudyTable:
    """Each column is read when first asked for, so that a fault in an unused one stops nothing."""

    def __init__(self, study: ClinicalStudy, table: pd.DataFrame | None = None) -> None:
        if table is not None:
            self.cells = Cells.of(table, codes=table.attrs.get("codes", {}))
        elif study.table is not None:
            self.cells = read_cells(study.table, study.sheet)
        else:
            raise InputError("The study names no `table`.")
        self.study, self.note = study, study.note or self.cells.frame.attrs.get("note")
        self._interpreter = Interpreter(self.cells.frame, study.decimal, self.cells.usual_decimal)
        self._read = cache(self._read_column)
        self._spread: dict[str, pd.Series] = {}
        self._formulas: dict[str, Formula] = {}
        self.names, self.visits = list(self.cells.frame), None
        if study.visits and study.patient:
            patient, visit = self.find(study.patient), self.find(study.visits.column)
            self.visits = Visits(self._read(patient), self._read(visit))
            measures = self.match(study.visits.measures)
            self.names = [name for name in self.names if name not in (visit, *measures)]
            for measure in measures:
                for name, values in self.visits.spread(self._labelled(measure)).items():
                    self._spread[self._add(name)] = values
        for name, text in study.derived.items():
            self._formulas[self._add(name)] = Formula(text)

    @property
    def notes(self) -> list[str]:
        """What was skipped, merged or assumed in the columns read so far."""
        return self.cells.notes + self._interpreter.notes

    def find(self, name: str) -> str:
        return find_column(name, self.names)

    def match(self, patterns: Iterable[str]) -> list[str]:
        """The columns with these names, in which * and ? are wildcards. "a:b" is from a to b."""
        found: list[str] = []
        for pattern in patterns:
            first, _, last = pattern.partition(":")
            if first in self.names and last in self.names and pattern not in self.names:
                some = self.names[self.names.index(first) : self.names.index(last) + 1]
            else:
                some = [name for name in self.names if _fits(name, pattern)]
            found += some if some and pattern not in self.names else [self.find(pattern)]
        return list(dict.fromkeys(found))

    def column(self, name: str, labelled: bool = True) -> pd.Series:
        """Its codes are replaced by their labels, if `labelled`."""
        name = self.find(name)
        if name in self._formulas:
            return self.evaluate(self._formulas[name], name)
        if name in self._spread:
            return self._spread[name]
        values = self._labelled(name) if labelled else self._read(name)
        return self.visits.single(values) if self.visits else values

    def evaluate(self, formula: Formula, name: str) -> pd.Series:
        """A formula sees codes, not their labels."""
        if not self.sources(formula, name):
            raise InputError(f"The formula {formula.text!r} uses no column.")
        columns = {each: self.column(each, labelled=False) for each in formula.columns}
        return formula.evaluate(pd.DataFrame(columns)).rename(name)

    def sources(self, formula: Formula | None, name: str) -> set[str]:
        """Every column that a formula, or else the named column, is made from."""
        formula = formula or self._formulas.get(name)
        if formula is None:
            return set()
        used = set(map(self.find, formula.columns))
        if name in self._formulas and (later := used - set(self.names[: self.names.index(name)])):
            raise InputError(f"{name!r} uses {later.pop()!r}, which must be derived before it.")
        return used.union(*(self.sources(None, each) for each in used))

    def codes(self, name: str) -> dict[str, str]:
        codes = _entry(self.study.codes, name) or self.cells.codes.get(name, {})
        return {spell(code): label for code, label in codes.items()}

    def _add(self, name: str) -> str:
        if name in self.names:
            raise InputError(f"The table already has a column {name!r}. Rename one.")
        self.names.append(name)
        return name

    def _read_column(self, name: str) -> pd.Series:
        categorical = any(_fits(name, pattern) for pattern in self.study.categorical)
        values = self._interpreter.column(name, categorical)
        if self.study.missing:
            values = values.mask(values.map(spell).isin(list(map(spell, self.study.missing))))
        return values

    def _labelled(self, name: str) -> pd.Series:
        values, codes = self._read(name), self.codes(name)
        if not codes:
            return values
        spelled = values.map(spell, na_action="ignore")
        uncoded = spelled.notna() & ~spelled.isin(codes)
        if not uncoded.any():
            return spelled.map(codes).astype(str)
        if _entry(self.study.codes, name):
            row = uncoded.idxmax()
            raise InputError(f"Column {name!r}, row {row}: {unknown('code', spelled[row], codes)}")
        return values  # a file may label only the ends of a scale


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name.casefold(), pattern.casefold().replace("[", "[[]"))


def _entry(entries: dict[str, dict], name: str) -> dict:
    return next((entry for key, entry in entries.items() if key.casefold() == name.casefold()), {})
