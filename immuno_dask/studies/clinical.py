"""A clinical study from its table to its rule, its validation and its verdicts on new patients."""

from dataclasses import dataclass, replace
from itertools import product
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from immuno_dask.errors import InputError
from immuno_dask.readable import Readable
from immuno_dask.rules.literal import Column
from immuno_dask.rules.rule import Rule
from immuno_dask.runtime.progress import announce
from immuno_dask.studies.clinical_cohorts import Cohorts
from immuno_dask.studies.clinical_file import ClinicalStudy
from immuno_dask.studies.clinical_table import StudyTable

if TYPE_CHECKING:
    from immuno_dask.rules.learner import Learned
    from immuno_dask.validation.results import Validation

Source: TypeAlias = ClinicalStudy | pd.DataFrame | str | PathLike[str]
VERDICTS = {True: "yes", False: "no"}


@dataclass(frozen=True)
class ClinicalResults(Readable):
    """`results[outcome, feature_set]` is a Validation."""

    study: ClinicalStudy
    validations: "dict[tuple[str, str], Validation]"
    headline: str  # the feature set that the report and the card lead with
    availability: pd.DataFrame
    n_rows: int
    units: dict[str, str]

    def __getitem__(self, key: tuple[str, str]) -> "Validation":
        return self.validations[key]

    @property
    def headlines(self) -> "dict[str, Validation]":
        return {outcome: self[outcome, self.headline] for outcome, _ in self.validations}

    @property
    def rule(self) -> Rule:
        """The rule for the first outcome, from the headline feature set."""
        return next(iter(self.headlines.values())).rule

    def metrics(self) -> pd.DataFrame:
        """A row for each outcome, feature set, test and classifier."""
        tables = {
            (*key, test): held.metrics.assign(
                rows=len(held.cohort), events=held.cohort.events.sum()
            )
            for key, validation in self.validations.items()
            for test, held in validation.tests.items()
        }
        return pd.concat(tables, names=["outcome", "feature_set", "test"]).reset_index()

    def __str__(self) -> str:
        return "\n\n".join(
            "\n".join([str(each.rule), *(line.text for line in each.findings())])
            for each in self.headlines.values()
        )


def _study_table(source: Source, **entries: Any) -> StudyTable:
    table = source if isinstance(source, pd.DataFrame) else None
    if isinstance(source, ClinicalStudy):
        study = source
    elif table is not None:
        study = ClinicalStudy()
    elif str(source).lower().endswith(".toml"):
        study = ClinicalStudy.read(source)
    else:
        study = ClinicalStudy.check({"table": source})
    outcome, positive = entries.pop("outcome", None), entries.pop("positive", None)
    if outcome is not None:
        known = study.outcomes[outcome].model_dump() if outcome in study.outcomes else {}
        chosen = known | ({} if positive is None else {"positive": positive})
        entries["outcomes"] = study.outcomes | {outcome: chosen}
    elif positive is not None:
        raise InputError("Name the outcome that this positive value belongs to.")
    return StudyTable(study.changed(**entries), table)


class ClinicalPlan:
    """A study's table, read and checked before any work starts.

    `source` is a study, a study file, a table's file or a DataFrame. `entries` are those of a study
    file, and also `outcome` with `positive`, to study one outcome.
    """

    def __init__(self, source: Source, **entries: Any) -> None:
        self.table = _study_table(source, **entries)
        self.study, self.cohorts = self.table.study, Cohorts(self.table)
        # The file's other outcomes stay in the study, so that they never become features
        outcomes = [entries["outcome"]] if entries.get("outcome") else self.study.outcomes
        keys = product(outcomes, self.cohorts.feature_sets)
        self.analyses = {key: self.cohorts.of(*key) for key in keys}
        headlines = [self.analyses[outcome, self.cohorts.headline] for outcome in outcomes]
        self.lead = headlines[0]
        announce("\n".join([str(self.lead), *(other.summary for other in headlines[1:])]))

    def fit(self) -> "Learned":
        """The rule for the first outcome, from the headline feature set."""
        from immuno_dask.rules.learner import Learner

        return Learner.of(self.lead, self.study.rule).learn()

    def validate(self) -> ClinicalResults:
        from immuno_dask.validation.protocol import validate

        study, cohorts = self.study, self.cohorts
        validations = validate(list(self.analyses.values()), study.rule, study.validation)
        return ClinicalResults(
            study,
            dict(zip(self.analyses, validations, strict=True)),
            cohorts.headline,
            cohorts.availability(),
            len(cohorts.features),
            cohorts.units,
        )


def fit_rule(source: Source, **entries: Any) -> Rule:
    """The rule of `immuno-dask rules fit`, such as fit_rule("icu.xlsx", outcome="died")."""
    return ClinicalPlan(source, **entries).fit().rule


def validate_rule(source: Source, **entries: Any) -> ClinicalResults:
    """The study of `immuno-dask rules validate`, such as validate_rule("study.toml")."""
    return ClinicalPlan(source, **entries).validate()


def apply_rule(rule: Rule, source: Source, /, **entries: Any) -> pd.DataFrame:
    """The table's own cells, with each row's decision, the clauses met and what is missing."""
    table = _study_table(source, **entries)
    cells = table.cells.frame
    cells = cells.astype(cells.select_dtypes(float).convert_dtypes().dtypes)  # id 7 is not 7.0
    index = table.visits.patient.unique() if table.visits else cells.index
    needed = pd.DataFrame({name: table.column(name) for name in rule.columns}, index)
    explained = rule.explain(needed)
    if table.visits:
        explained = explained.loc[table.visits.patient].set_axis(cells.index)
    added = {
        "decision": explained["decision"].astype(object).map(VERDICTS).fillna("undetermined"),
        "clauses": explained["clauses"].map(lambda met: " ".join(map(str, met))),
        "missing": explained["missing"].map("; ".join),
    }
    prefix = "rule_"
    while any(prefix + name in cells for name in added):
        prefix = f"new_{prefix}"
    for note in table.notes + _unseen(rule, needed):
        announce(note)
    return pd.concat([cells, pd.DataFrame(added).add_prefix(prefix)], axis=1).reset_index(drop=True)


def _unseen(rule: Rule, table: pd.DataFrame) -> list[str]:
    """A category that no row has may be spelled another way here."""
    named = {replace(each, op="=") for each in rule.literals if isinstance(each.value, str)}
    absent = (each for each in named if not each.holds(Column(table[each.column])).any())
    return sorted(f"No row has {each}. Check that it is spelled as in the rule." for each in absent)
