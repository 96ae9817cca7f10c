"""Predictions for unseen patients, and the tables made from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from immuno_dask.rules.literal import Literal
from immuno_dask.rules.rule import Rule
from immuno_dask.tables.cohort import Cohort, spell
from immuno_dask.validation import metrics

RULE, FAMILY, GRADED = "Rule", "Rule family", "Graded risk"
RESAMPLES = 500
MAX_RESAMPLED_CELLS = 100_000_000
MIN_RESAMPLES = 100
MIN_ROWS_SHOWN = 20  # smaller groups are pooled, so that no figure describes one patient
MAX_SITES_SHOWN = 30


class Finding(NamedTuple):
    text: str
    is_bad: bool = False


@dataclass(frozen=True)
class Forecast:
    """Arrays with an entry for each test row, and the rules that were tested."""

    risks: dict[str, np.ndarray]
    flags: dict[str, np.ndarray]
    extras: dict[Any, np.ndarray] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()

    def merged(self, other: Self) -> Self:
        """With the other classifiers of the same rows."""
        return type(self)(
            self.risks | other.risks, self.flags | other.flags, self.extras, self.rules
        )

    @classmethod
    def stacked(cls, folds: Sequence[Self]) -> Self:
        def stack(parts: list[dict]) -> dict:
            return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

        return cls(
            stack([fold.risks for fold in folds]),
            stack([fold.flags for fold in folds]),
            stack([fold.extras for fold in folds]),
            tuple(rule for fold in folds for rule in fold.rules),
        )


@dataclass(frozen=True)
class HeldOut:
    """Each row of `cohort`, as predicted by models that never saw its patient."""

    cohort: Cohort
    forecast: Forecast
    seed: int

    @property
    def undetermined(self) -> float:
        """The share of rows that the rule could not decide. They count as negative."""
        return float(self.forecast.extras["undetermined"].mean())

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each classifier. `x_low` and `x_high` bound x's 95% interval.

        `auc_lead` is the AUC less the family's. `balanced_lead` is the balanced accuracy less the
        rule's. Both are paired: each resample scores all the classifiers.
        """
        events, patients, forecast = self.cohort.events, self.cohort.patients, self.forecast
        count = int(np.clip(MAX_RESAMPLED_CELLS // len(events), MIN_RESAMPLES, RESAMPLES))
        weights = metrics.resample(patients, count, self.seed)
        family = metrics.family_auc(events, forecast.extras["family"], weights)
        rule = metrics.family_auc(events, forecast.flags[RULE], weights)
        rows: dict[str, dict] = {RULE: {}, FAMILY: _spread({"auc": _interval(family)})}
        for name, risk in forecast.risks.items():
            flagged = forecast.flags[name]
            auc = metrics.auc(events, risk, weights)
            balanced = metrics.family_auc(events, flagged, weights)
            draws = {
                "auc": auc,
                "auc_lead": auc - family,
                "balanced_accuracy": balanced,
                "balanced_lead": balanced - rule,
                "brier": metrics.brier(events, risk, weights),
            }
            intervals = {key: _interval(values) for key, values in draws.items()}
            ahl, p = metrics.adapted_hosmer_lemeshow(events, flagged, self.seed)
            intervals |= metrics.proportions(events, flagged, patients)
            rows[name] = _spread(intervals) | {"ahl": ahl, "ahl_p": p}
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="classifier"))

    @property
    def comparators(self) -> pd.DataFrame:
        """The metrics of the other classifiers, highest AUC first."""
        return self.metrics.drop([RULE, FAMILY, GRADED]).sort_values("auc", ascending=False)

    def standing(self) -> Finding:
        """Whether the rule clearly loses to another classifier."""
        others = self.comparators
        if others.empty:
            return Finding("No other classifier was run.")
        name, best = others.index[0], others.iloc[0]
        family = self.metrics.auc[FAMILY]
        lead = f"{name} has an AUC of {best.auc:.3f}, against the family's {family:.3f}"
        gap = f"(difference {with_interval(best, 'auc_lead')})"
        if best.auc_lead_low > 0:
            return Finding(f"The rules lose: {lead} {gap}.", is_bad=True)
        if (ahead := others[others.balanced_lead_low > 0]).size:
            best = ahead.loc[ahead.balanced_lead.idxmax()]
            gap = with_interval(best, "balanced_lead")
            return Finding(
                f"The rule loses to {best.name} by {gap} in balanced accuracy.", is_bad=True
            )
        return Finding(f"The best other classifier is not clearly ahead: {lead} {gap}.")

    def family_curve(self) -> np.ndarray:
        """The false and true positive rates of the family's rules."""
        once = np.ones((1, len(self.cohort)), np.float32)
        return metrics.roc_points(self.cohort.events, self.forecast.extras["family"], once)[:, 0]

    def calibration(self, classifier: str) -> pd.DataFrame:
        groups = int(np.clip(len(self.cohort) // MIN_ROWS_SHOWN, 1, 10))
        return metrics.calibration(self.cohort.events, self.forecast.risks[classifier], groups)

    def by_length(self) -> pd.Series:
        """Balanced accuracy for each budget of literals."""
        events, once = self.cohort.events, np.ones((1, len(self.cohort)))
        flags = {key: each for key, each in self.forecast.extras.items() if isinstance(key, int)}
        return pd.Series({key: metrics.auc(events, each, once)[0] for key, each in flags.items()})

    def by_site(self) -> pd.DataFrame:
        """The rule's figures at each of the larger sites, and at the rest together."""
        assert self.cohort.sites is not None
        sites = self.cohort.sites.map(spell)
        sizes = sites.value_counts()
        shown = list(sizes.index[sizes >= MIN_ROWS_SHOWN][:MAX_SITES_SHOWN])
        groups = {name: (sites == name).to_numpy() for name in shown}
        if (rest := ~sites.isin(shown).to_numpy()).sum() >= MIN_ROWS_SHOWN:
            groups[f"{len(sizes) - len(shown)} smaller sites"] = rest
        events, patients = self.cohort.events, self.cohort.patients
        flagged = self.forecast.flags[RULE]
        return pd.DataFrame(
            {"site": name, "rows": rows.sum(), "events": events[rows].sum()}
            | _spread(metrics.proportions(events[rows], flagged[rows], patients[rows]))
            for name, rows in groups.items()
        )

    def recurrence(self, rule: Rule) -> pd.DataFrame:
        """How many folds' rules have each condition, with any cut point, and whether `rule` has."""
        folds, values = defaultdict(set), defaultdict(set)
        for fold, each in enumerate(self.forecast.rules):
            for literal in each.literals:
                folds[_kind(literal)].add(fold)
                values[_kind(literal)].add(literal.value)
        for literal in rule.literals:
            values[_kind(literal)].add(literal.value)
        own, rows = set(map(_kind, rule.literals)), []
        for kind, seen in values.items():
            span = " to ".join(map(str, dict.fromkeys([min(seen), max(seen)])))
            rows.append((f"{kind[0]} {kind[1]} {span}", len(folds[kind]), kind in own))
        table = pd.DataFrame(rows, columns=["condition", "folds", "in_rule"])
        return table.sort_values("folds", ascending=False, kind="stable")


@dataclass(frozen=True)
class Validation:
    """`rule` is learned from every row. The figures are those of the procedure that made it."""

    cohort: Cohort
    rule: Rule
    folds: HeldOut
    sites: HeldOut | None = None

    @property
    def tests(self) -> dict[str, HeldOut]:
        return {"cross-validation": self.folds} | (
            {"held-out sites": self.sites} if self.sites else {}
        )

    def findings(self) -> list[Finding]:
        """The results in a few plain sentences."""
        lines = [Finding(doubt, is_bad=True) for doubt in self.cohort.doubts]
        for test, held in self.tests.items():
            rule, family = held.metrics.loc[RULE], held.metrics.loc[FAMILY]
            figures = (
                f"{test.capitalize()}, {len(held.cohort):,} rows: sensitivity "
                f"{with_interval(rule, 'sensitivity', 2)}, specificity "
                f"{with_interval(rule, 'specificity', 2)}, {held.undetermined:.0%} undetermined. "
                f"The family's AUC is {with_interval(family, 'auc')}."
            )
            lines += [Finding(figures), held.standing()]
            if rule.balanced_accuracy_low <= 0.5:
                lines.append(Finding("The rule is not clearly better than chance.", is_bad=True))
        return lines


def with_interval(row: pd.Series, name: str, digits: int = 3) -> str:
    """Such as "0.76 [0.74, 0.78]"."""
    if pd.isna(row[name]):
        return "–"
    value, low, high = (f"{row[name + end]:.{digits}f}" for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]"


def _kind(literal: Literal) -> tuple:
    """What a literal has in common with those that differ only in their cut point."""
    return literal.column, literal.symbol, literal.value if literal.op in ("=", "!=") else None


def _interval(draws: np.ndarray) -> tuple[float, ...]:
    """The estimate, which comes first, and the percentile interval of the resamples after it."""
    return draws[0], *np.nanquantile(draws[1:], [0.025, 0.975])


def _spread(intervals: dict[str, Any]) -> dict[str, float]:
    return {
        name + end: float(value)
        for name, interval in intervals.items()
        for end, value in zip(("", "_low", "_high"), interval, strict=True)
    }
