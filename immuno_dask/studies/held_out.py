"""A rule for a cube's outcomes: learned on some patients and ics, and measured on others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from immuno_dask.cube.dataset import Cube, CubeSource
from immuno_dask.cube.measurement import Measurement, Sample, Spread
from immuno_dask.cube.selection import split
from immuno_dask.cube.slices import collect_each
from immuno_dask.errors import InputError, unknown
from immuno_dask.prediction.intervals import Share
from immuno_dask.readable import Readable
from immuno_dask.rules.classifier import DNFClassifier
from immuno_dask.rules.rule import Rule
from immuno_dask.tables.from_cube import tabulate

LEARNING_ROWS = 8_192
TESTING_ROWS = 65_536
QUANTILES = 16  # virtual patients are many, and support finer cuts than quartiles


class Unlearnable(InputError):
    """The cube has no events, or nothing else."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True)
class Performance:
    sensitivity: Estimate
    specificity: Estimate

    def __str__(self) -> str:
        return f"sensitivity {self.sensitivity}, specificity {self.specificity}"

    def to_dict(self) -> dict[str, float]:
        return {
            name + suffix: figure
            for name, estimate in vars(self).items()
            for suffix, figure in zip(("", "_low", "_high"), vars(estimate).values(), strict=True)
        }


@dataclass(frozen=True)
class HeldOutRule(Readable):
    rule: Rule
    times: tuple[float, ...]  # pass these to `to_table` for the columns that the rule reads
    performance: Performance

    def __str__(self) -> str:
        return f"{self.rule}\nOn held-out patients and ics: {self.performance}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.rule.to_dict(),
            "times": list(self.times),
            **self.performance.to_dict(),
        }


@dataclass(frozen=True)
class Cases:
    """Trajectories that reached an outcome, as a rule learner sees them."""

    table: pd.DataFrame
    event: np.ndarray
    label: str
    patients: np.ndarray
    ics: np.ndarray
    paired: bool

    def learn(self, classifier: DNFClassifier) -> Rule:
        y = pd.Series(np.where(self.event, self.label, f"not {self.label}"), name="outcome")
        return clone(classifier).set_params(pos_label=self.label).fit(self.table, y).rule_

    def performance(self, flagged: np.ndarray, confidence: float = 0.95) -> Performance:
        estimates = []
        for rows, right in ((self.event, flagged), (~self.event, ~flagged)):
            share = Share.of(right[rows], self.patients[rows], self.ics[rows])
            estimates.append(Estimate(float(share.value), *share.interval(self.paired, confidence)))
        return Performance(*estimates)


@dataclass(frozen=True)
class Trial:
    """The two sides of a cube's split, measured at several times."""

    cube: Cube
    measurement: Measurement
    outcomes: tuple[str, ...]
    learning: Sample
    testing: Sample

    @classmethod
    def of(cls, cube: Cube, outcome: str | Sequence[str], measurement: Measurement) -> Self:
        outcomes = check_outcomes(outcome, list(cube.model.outcomes))
        sides = zip(split(cube, measurement.seed), (LEARNING_ROWS, TESTING_ROWS), strict=True)
        picks = [grid.spread(rows, measurement.seed, "rule") for grid, rows in sides]
        learning, testing = collect_each(cube, picks, measurement)
        trial = cls(cube, measurement, outcomes, learning, testing)
        for event in map(trial._event, (learning, testing)):
            if event.all() or not event.any():
                amount = "all" if len(event) and event.all() else "none"
                raise Unlearnable(
                    f"No rule can be learned and tested: in half of the cube, {amount} of the "
                    f"trajectories end in {' or '.join(outcomes)}."
                )
        return trial

    def cases(self, times: Sequence[float]) -> tuple[Cases, Cases]:
        """The learning and the testing cases, with the columns for `times`."""
        measurement = replace(self.measurement, times=tuple(times))
        at = [self.measurement.times.index(time) for time in times]

        def side(sample: Sample) -> Cases:
            table = tabulate(self.cube, replace(sample, values=sample.values[:, at]), measurement)
            table = table.drop(columns="outcome").reset_index(drop=True)
            label = " or ".join(self.outcomes)
            return Cases(
                table, self._event(sample), label, sample.patients, sample.ics, self.cube.paired
            )

        return side(self.learning), side(self.testing)

    def _event(self, sample: Sample) -> np.ndarray:
        return np.isin(
            sample.outcome, [self.cube.model.labels.index(name) for name in self.outcomes]
        )


def check_outcomes(outcome: str | Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    outcomes = tuple(dict.fromkeys([outcome] if isinstance(outcome, str) else outcome))
    for name in outcomes or [""]:
        if name not in known:
            raise unknown("outcome", name, known)
    return outcomes


def rule_at(
    cube: CubeSource,
    outcome: str | Sequence[str],
    t_c: float,
    *,
    observe: Sequence[str] | None = None,
    noise: Spread = 0.0,
    classifier: DNFClassifier | None = None,
    seed: int | None = None,
) -> HeldOutRule:
    """A short rule that predicts `outcome` (one name or several) from the variables at `t_c`."""
    source = Cube.of(cube)
    measurement = Measurement.of(source, t_c, observe, noise, seed=seed)
    return _learn_and_test(Trial.of(source, outcome, measurement), classifier)


def at_risk(
    cube: CubeSource,
    outcome: str | Sequence[str],
    *,
    classifier: DNFClassifier | None = None,
    seed: int | None = None,
) -> HeldOutRule:
    """Who is at risk: a rule over parameters and initial values that describes a basin.

    It reads the columns of `to_table(cube, [], inputs=True)`.
    """
    source = Cube.of(cube)
    trial = Trial.of(source, outcome, Measurement(seed=source.seed(seed), inputs=True))
    # Rows share their parameters, so the default penalty would take chance for signal.
    default = DNFClassifier(quantiles=8, penalty=0.1 / np.sqrt(len(set(trial.learning.patients))))
    return _learn_and_test(trial, classifier or default)


def _learn_and_test(trial: Trial, classifier: DNFClassifier | None) -> HeldOutRule:
    learning, testing = trial.cases(trial.measurement.times)
    rule = learning.learn(classifier or DNFClassifier(quantiles=QUANTILES))
    return HeldOutRule(
        rule, trial.measurement.times, testing.performance(rule.flags(testing.table))
    )
