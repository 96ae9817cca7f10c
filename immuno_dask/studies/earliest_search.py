"""The earliest time at which a short rule meets a target.

Rules are learned, and put in order, on one side of the split alone. They are then tested on the
other side in that order until one fails, so trying many costs no confidence. There are three such
runs: over coarse times, over finer times, and over shorter rules.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from immuno_dask.cube.dataset import Cube, CubeSource
from immuno_dask.cube.measurement import Measurement, Spread
from immuno_dask.prediction.classifiers import choose, fit_classifier
from immuno_dask.rules.classifier import DNFClassifier
from immuno_dask.rules.rule import Rule
from immuno_dask.runtime.tasks import map_tasks
from immuno_dask.settings import Settings
from immuno_dask.solver.timescale import natural_times, times_between
from immuno_dask.studies.earliest_result import Earliest
from immuno_dask.studies.held_out import Cases, HeldOutRule, Performance, Trial

RUNS = 3
CONFIDENCE = 1 - 2 * 0.05 / RUNS  # two-sided: the runs share a one-sided risk of 5%
FINER_TIMES = 10
SHORTER_RULES = (1, 2, 3, 5, 8)
CUT_POINTS = 200  # shared among the columns
REWEIGHTINGS = 2


class Target(Settings):
    sensitivity: float = Field(0.9, gt=0, lt=1)
    specificity: float = Field(0.9, gt=0, lt=1)
    max_literals: int = Field(12, ge=1)

    def margins(self, performance: Performance, figure: str = "low") -> np.ndarray:
        """How far the sensitivity and the specificity are above the target."""
        return np.array(
            [getattr(x, figure) - getattr(self, name) for name, x in vars(performance).items()]
        )


@dataclass(frozen=True)
class Candidate:
    time: float
    limit: int
    training: Performance
    tested: HeldOutRule

    @property
    def figures(self) -> dict[str, float]:
        return {"time": self.time, "max_literals": self.limit, **self.tested.performance.to_dict()}


def earliest(
    cube: CubeSource,
    outcome: str | Sequence[str],
    *,
    sensitivity: float = 0.9,
    specificity: float = 0.9,
    max_literals: int = 12,
    observe: Sequence[str] | None = None,
    noise: Spread = 0.0,
    missing: Spread = 0.0,
    trend: bool = True,
    seed: int | None = None,
) -> Earliest:
    """Find the earliest time at which a short rule catches `outcome` (one name or several).

    The rule sees the variables in `observe`, with Gaussian `noise` and a share `missing` lost. With
    `trend`, it also sees them at half that time, and their change since. The target must hold, with
    95% confidence, on patients and ics that had no part in choosing the rule.
    """
    source = Cube.of(cube)
    target = Target.check(
        {"sensitivity": sensitivity, "specificity": specificity, "max_literals": max_literals}
    )
    search = _Search(
        source, outcome, Measurement.of(source, (), observe, noise, missing, seed), target, trend
    )
    ladder = natural_times(source.model)
    limits = [*(each for each in SHORTER_RULES if each < max_literals), max_literals]
    chart = search.candidates(ladder, limits, "Rules at coarse times")

    longest = [each for each in chart if each.limit == max_literals]
    best = max(longest, key=lambda each: target.margins(each.training).min().round(3))
    earlier = [each for each in longest[::-1] if each.time <= best.time and search.promising(each)]
    if found := search.last_confirmed(earlier):
        before = ladder[max(0, ladder.index(found.time) - 1)]
        finer = search.candidates(
            times_between(before, found.time, FINER_TIMES), [max_literals], "Rules at finer times"
        )
        found = search.last_confirmed(filter(search.promising, finer[::-1])) or found
        shorter = search.candidates(
            [found.time], range(1, found.tested.rule.n_literals), "Shorter rules"
        )
        best = search.last_confirmed(shorter[::-1]) or found
    return Earliest(
        best.tested.rule, best.tested.times, best.tested.performance,
        time=best.time,
        met=found is not None,
        target=(target.sensitivity, target.specificity),
        nonlinear=search.nonlinear(best.time),
        curve=pd.DataFrame(each.figures for each in chart),
    )  # fmt: skip


def compare_panels(
    cube: CubeSource, outcome: str | Sequence[str], panels: Sequence[Sequence[str]], **options: Any
) -> pd.DataFrame:
    """`earliest` for each panel of variables. `delay` is the time lost against the first panel."""
    return panel_table(by_panel(Cube.of(cube), outcome, panels, **options))


def by_panel(
    cube: Cube, outcome: str | Sequence[str], panels: Sequence[Sequence[str] | None], **options: Any
) -> dict[str, Earliest]:
    checked = dict.fromkeys(Measurement.check(cube.model, panel) for panel in panels)
    return {", ".join(each): earliest(cube, outcome, observe=each, **options) for each in checked}


def panel_table(results: Mapping[str, Earliest]) -> pd.DataFrame:
    rows = {
        panel: {
            "time": result.time if result.met else np.nan,
            "literals": result.rule.n_literals,
            "sensitivity": result.performance.sensitivity.value,
            "specificity": result.performance.specificity.value,
        }
        for panel, result in results.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("panel")
    table.insert(1, "delay", table.time - table.time.iloc[0])
    return table


@dataclass
class _Search:
    cube: Cube
    outcome: str | Sequence[str]
    measurement: Measurement
    target: Target
    trend: bool
    trial: Trial | None = None

    def candidates(
        self, times: Sequence[float], limits: Iterable[int], label: str
    ) -> list[Candidate]:
        """A rule for each time and each limit on its literals, in that order."""
        cases, limits = self._cases(times), list(limits)
        wanted = [(time, limit) for time in times for limit in limits]
        jobs = [(cases[time][0], limit) for time, limit in wanted]
        found = []
        for (time, limit), (rule, training) in zip(
            wanted, map_tasks(learn_rule, jobs, self.target, label=label), strict=True
        ):
            testing = cases[time][1]
            names = len(self.measurement.names)
            only_latest = set(rule.columns) <= set(testing.table.columns[names : 2 * names])
            performance = testing.performance(rule.flags(testing.table), CONFIDENCE)
            tested = HeldOutRule(rule, (time,) if only_latest else self._times(time), performance)
            found.append(Candidate(time, limit, training, tested))
        return found

    def promising(self, candidate: Candidate) -> bool:
        return self.target.margins(candidate.training, "value").min() >= 0

    def last_confirmed(self, candidates: Iterable[Candidate]) -> Candidate | None:
        confirmed = takewhile(
            lambda each: self.target.margins(each.tested.performance).min() >= 0, candidates
        )
        return [None, *confirmed][-1]

    def nonlinear(self, time: float) -> Performance:
        """What the nonlinear classifier makes of the same measurements."""
        learning, testing = self._cases([time])[time]
        data = learning.table.to_numpy(), learning.event.astype(int)
        model = fit_classifier(data, choose("nonlinear"))
        learned, tested = (
            model.predict_proba(each.table.to_numpy())[:, 1] for each in (learning, testing)
        )
        threshold = max(
            np.quantile(learned, np.linspace(0, 1, 201)),
            key=lambda cut: self.target.margins(learning.performance(learned > cut), "value").min(),
        )
        return testing.performance(tested > threshold)

    def _times(self, time: float) -> tuple[float, ...]:
        return (time / 2, time) if self.trend and time else (time,)

    def _cases(self, times: Sequence[float]) -> dict[float, tuple[Cases, Cases]]:
        needed = {each for time in times for each in self._times(time)}
        if self.trial is None or not needed <= set(self.trial.measurement.times):
            measurement = replace(self.measurement, times=tuple(sorted(needed)))
            self.trial = Trial.of(self.cube, self.outcome, measurement)
        return {time: self.trial.cases(self._times(time)) for time in times}


def learn_rule(job: tuple[Cases, int], target: Target) -> tuple[Rule, Performance]:
    """The rule nearest the target. If only one of the two figures falls short, it gains weight."""
    cases, limit = job
    quantiles = max(4, CUT_POINTS // cases.table.shape[1])
    tried, log_odds, step = [], 0.0, 0.0
    for _ in range(1 + REWEIGHTINGS):
        weight = 1 / (1 + np.exp(-log_odds))
        rule = cases.learn(
            DNFClassifier(max_literals=limit, sensitivity_weight=weight, quantiles=quantiles)
        )
        tried.append((rule, cases.performance(rule.flags(cases.table), CONFIDENCE)))
        margins = target.margins(tried[-1][1])
        if margins.min() >= 0 or target.margins(tried[-1][1], "value").sum() < 0:
            break
        step = abs(step) / 2 if step else min(3, 0.2 + 12 * abs(margins[1] - margins[0]))
        log_odds += step * np.sign(margins[1] - margins[0])
    return max(tried, key=lambda each: target.margins(each[1]).min())
