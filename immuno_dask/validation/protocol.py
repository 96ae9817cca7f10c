"""The DNF paper's protocol. Whatever is learned from data is learned from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from immuno_dask.rules.family import WEIGHTS, Family
from immuno_dask.rules.learner import Learner, UnmetMinimum
from immuno_dask.rules.options import Options
from immuno_dask.rules.rule import Rule
from immuno_dask.runtime.tasks import map_tasks, share
from immuno_dask.tables.cohort import Cohort, spell
from immuno_dask.validation.bins import binned
from immuno_dask.validation.comparators import COMPARATORS
from immuno_dask.validation.results import GRADED, RULE, Forecast, HeldOut, Validation
from immuno_dask.validation.settings import Protocol
from immuno_dask.validation.splits import Split, cross_validation, held_out_sites

LENGTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24)


@dataclass(frozen=True)
class Fit:
    """One kind of model, trained on some rows and tested on others."""

    cohort: int
    split: Split
    is_rule: bool


def validate(cohorts: Sequence[Cohort], options: Options, protocol: Protocol) -> list[Validation]:
    """Cross-validate on each cohort, and test on held-out sites if it has any, as Dask tasks."""
    plans = [_plan(cohort, protocol) for cohort in cohorts]
    shared = share(tuple(cohorts))
    rules = map_tasks(final_rule, range(len(cohorts)), shared, options, label="Learning the rule")
    fits = [
        Fit(place, split, is_rule)
        for place, plan in enumerate(plans)
        for splits in plan
        for split in splits
        for is_rule in (True, False)
    ]
    forecasts = iter(map_tasks(fit_and_test, fits, shared, options, protocol, label="Validating"))

    def gather(cohort: Cohort, splits: list[Split]) -> HeldOut:
        rows = np.concatenate([test for _, test in splits])
        parts = [next(forecasts).merged(next(forecasts)) for _ in splits]
        return HeldOut(cohort.take(rows, []), Forecast.stacked(parts), protocol.seed)

    return [
        Validation(cohort, rule, *(gather(cohort, splits) for splits in plan))
        for cohort, rule, plan in zip(cohorts, rules, plans, strict=True)
    ]


def final_rule(place: int, cohorts: Sequence[Cohort], options: Options) -> Rule:
    return Learner.of(cohorts[place], options).learn().rule


def fit_and_test(
    fit: Fit, cohorts: Sequence[Cohort], options: Options, protocol: Protocol
) -> Forecast:
    cohort = cohorts[fit.cohort]
    if fit.is_rule:
        return _try_rules(cohort, fit.split, options)
    return _try_comparators(cohort, fit.split, options, protocol)


def _plan(cohort: Cohort, protocol: Protocol) -> list[list[Split]]:
    plan = [cross_validation(cohort, protocol.folds, protocol.seed)]
    if cohort.sites is not None:
        plan.append(
            [held_out_sites(cohort, list(map(spell, protocol.held_out_sites)), protocol.seed)]
        )
    return plan


def _try_rules(cohort: Cohort, split: Split, options: Options) -> Forecast:
    learner, test = Learner.of(cohort.take(split[0]), options), cohort.features.iloc[split[1]]
    try:
        rule = learner.learn().rule
    except UnmetMinimum as unmet:  # its shortfall will show in the held-out figures
        rule = unmet.rule
    learner.restart_clock()
    family = Family.learn(learner, WEIGHTS)
    fired = family.fired(test)
    flagged = rule.flags(test)
    return Forecast(
        risks={RULE: flagged.astype(float), GRADED: family.risk(fired)},
        flags={RULE: flagged, GRADED: _act(family.risk(fired), learner.training.events, options)},
        extras={
            "undetermined": rule.decide(test).isna().to_numpy(),
            "family": fired,
            **{length: each.flags(test) for length, each in _by_length(learner).items()},
        },
        rules=(rule,),
    )


def _by_length(learner: Learner) -> dict[int, Rule]:
    """The best rule that fits each budget of literals, with no penalty to keep it shorter."""
    search = learner.search(learner.options.sensitivity_weight, penalty=0)
    limits, rules = search.limits, {}
    for length in [*(each for each in LENGTHS if each < limits.literals), limits.literals]:
        rules[length] = learner.rule(
            replace(search, limits=replace(limits, literals=length)).sketch()
        )
    return rules


def _try_comparators(
    cohort: Cohort, split: Split, options: Options, protocol: Protocol
) -> Forecast:
    (train, test), table = split, cohort.features
    events = cohort.events[train]
    vocabulary = options.within(table.columns).vocabulary(table.columns)
    X, _ = binned(table, train, events, vocabulary, protocol.top_features)
    risks = {
        name: COMPARATORS[name](X[train], events, protocol.seed).predict_proba(X[test])[:, 1]
        for name in (COMPARATORS if protocol.classifiers is None else protocol.classifiers)
    }
    return Forecast(risks, {name: _act(risk, events, options) for name, risk in risks.items()})


def _act(risks: np.ndarray, training_events: np.ndarray, options: Options) -> np.ndarray:
    """Yes or no, by the threshold that is best for the rule's own objective."""
    weight, prevalence = options.sensitivity_weight, training_events.mean()
    return weight * risks / prevalence > (1 - weight) * (1 - risks) / (1 - prevalence)
