"""A rule: an OR of clauses, each an AND of literals."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError, unknown
from immuno_dask.readable import Readable
from immuno_dask.rules.literal import Column, Literal, Value, as_frame, plain


@dataclass(frozen=True)
class Clause:
    """`support` counts the training rows that met the clause, and `risk` is their event rate."""

    literals: tuple[Literal, ...]
    support: int | None = None
    risk: float | None = None

    def __post_init__(self) -> None:
        literals = (each if isinstance(each, Literal) else Literal(*each) for each in self.literals)
        object.__setattr__(self, "literals", tuple(literals))
        if not self.literals:
            raise InputError("A clause needs at least one literal.")

    def __iter__(self) -> Iterator[Literal]:
        return iter(self.literals)

    def __len__(self) -> int:
        return len(self.literals)

    def __str__(self) -> str:
        return " AND ".join(map(str, self))

    @property
    def evidence(self) -> str:
        if self.support is None or self.risk is None:
            return ""
        return f"risk {self.risk:.0%} in {self.support:,}"


@dataclass(frozen=True, init=False)
class Rule(Readable):
    """Predicts that `outcome` is `label` when any clause holds.

    >>> rule = Rule([[("lactate", ">", 4)], [("age", ">", 80), ("sex", "=", "M")]], "died")
    >>> rule.decide({"lactate": [5, 1, None], "age": [50, 50, 50], "sex": list("MFM")}).tolist()
    [True, False, <NA>]
    """

    clauses: tuple[Clause, ...]
    outcome: str
    label: Value
    note: str | None

    def __init__(
        self,
        clauses: Iterable[Any],
        outcome: str = "outcome",
        label: Value = True,
        note: str | None = None,
    ) -> None:
        clauses = tuple(each if isinstance(each, Clause) else Clause(each) for each in clauses)
        vars(self).update(clauses=clauses, outcome=outcome, label=plain(label), note=note)

    def __str__(self) -> str:
        width = max((len(str(clause)) for clause in self.clauses), default=0)
        lines = [
            f"{'  OR' if place else '    '} {clause!s:{width}}"
            + (f"   ({clause.evidence})" if clause.evidence else "")
            for place, clause in enumerate(self.clauses)
        ]
        title = f"Predict {self.prediction} if"
        if not self.clauses:
            title = f"No rule beats the empty one, which never predicts {self.prediction}."
        return "\n".join(line.rstrip() for line in [title, *lines, self.note] if line)

    @property
    def prediction(self) -> str:
        return f"{self.outcome} = {self.label}"

    @property
    def literals(self) -> tuple[Literal, ...]:
        """The distinct literals, in order of appearance."""
        return tuple(dict.fromkeys(literal for clause in self.clauses for literal in clause))

    @property
    def n_literals(self) -> int:
        return sum(map(len, self.clauses))

    @property
    def columns(self) -> tuple[str, ...]:
        """The only columns that the rule needs."""
        return tuple(dict.fromkeys(literal.column for literal in self.literals))

    def decide(self, table: Any) -> pd.Series:
        """True or False for each row, or <NA> where a missing value could change the answer."""
        if hasattr(table, "map_partitions"):
            return table.map_partitions(self.decide, meta=(self.outcome, "boolean"))
        table = as_frame(table)
        met, possible = self._weigh(table)
        yes = met.any(axis=1)
        verdicts = pd.arrays.BooleanArray(yes, possible.any(axis=1) & ~yes)
        return pd.Series(verdicts, table.index, name=self.outcome)

    def flags(self, table: Any) -> np.ndarray:
        """Like `decide`, with undetermined as False."""
        return np.asarray(self.fired(table).any(axis=1))

    def fired(self, table: Any) -> np.ndarray:
        """Whether each row (first axis) meets each clause (second axis)."""
        return self._weigh(as_frame(table))[0]

    def explain(self, table: Any) -> pd.DataFrame:
        """Each row's `decision`, the `clauses` that fired, counted from 1, and the `missing`
        columns that would settle an undetermined row."""
        table = as_frame(table)
        met, possible = self._weigh(table)
        uses = [
            [any(each.column == name for each in clause) for name in self.columns]
            for clause in self.clauses
        ]
        matters = possible @ np.array(uses, bool).reshape(len(self.clauses), len(self.columns))
        for place, name in enumerate(self.columns):
            matters[:, place] &= ~Column(table[name]).known & ~met.any(axis=1)
        return (
            self.decide(table)
            .to_frame("decision")
            .assign(
                clauses=_chosen(met, range(1, len(self.clauses) + 1)),
                missing=_chosen(matters, self.columns),
            )
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each literal."""
        rows = [
            (number, each.column, each.op, each.value, clause.support, clause.risk)
            for number, clause in enumerate(self.clauses, 1)
            for each in clause
        ]
        names = ["clause", "column", "op", "value", "support", "risk"]
        return pd.DataFrame(rows, columns=names, dtype=object).astype(
            {"clause": int, "risk": float}
        )

    def to_sql(self) -> str:
        """A standard SQL condition that is TRUE, FALSE or NULL as `decide` is."""
        clauses = (f"({' AND '.join(map(_sql, clause))})" for clause in self.clauses)
        return "\nOR ".join(clauses) or "1 = 0"

    def to_dict(self) -> dict[str, Any]:
        """The content of the rule file."""
        from immuno_dask.rules.stored import StoredRule

        return StoredRule.of(self).model_dump(exclude_defaults=True)

    @classmethod
    def from_dict(cls, content: Mapping[str, Any], source: object = None) -> Self:
        from immuno_dask.rules.stored import StoredRule

        stored = StoredRule.check(content, source)
        clauses = [
            Clause(tuple(Literal(**dict(each)) for each in c.literals), c.support, c.risk)
            for c in stored.clauses
        ]
        return cls(clauses, stored.outcome, stored.label, stored.note)

    def save(self, path: str | PathLike[str]) -> None:
        text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False)
        Path(path).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        from immuno_dask.settings import read_text

        try:
            return cls.from_dict(json.loads(read_text(path)), path)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not a rule file: its JSON is invalid. {error}") from None

    def _weigh(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """For each row and clause: whether it is met, and whether it still could be."""
        for name in self.columns:
            if name not in table:
                raise InputError(f"The rule needs a column. {unknown('column', name, table)}")
        columns = {name: Column(table[name]) for name in self.columns}
        met, possible = np.ones((2, len(self.clauses), len(table)), bool)
        for place, clause in enumerate(self.clauses):
            for literal in clause:
                holds = literal.holds(columns[literal.column])
                met[place] &= holds
                possible[place] &= holds | ~columns[literal.column].known
        return met.T, possible.T


def _chosen(flags: np.ndarray, names: Sequence[Any]) -> list[tuple]:
    return [tuple(compress(names, row)) for row in flags.tolist()]


def _sql(literal: Literal) -> str:
    column = '"' + literal.column.replace('"', '""') + '"'
    value = str(literal.value).upper() if isinstance(literal.value, bool) else str(literal.value)
    if isinstance(literal.value, str):
        column = f"NULLIF(TRIM(CAST({column} AS VARCHAR(4000))), '')"
        value = "'" + value.strip().replace("'", "''") + "'"
        if not literal.match_case:
            column, value = f"LOWER({column})", f"LOWER({value})"
    return f"{column} {literal.op.replace('!=', '<>')} {value}"
