"""From checked input to a Rule."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from immuno_dask.errors import InputError, unknown
from immuno_dask.rules.bitsets import pack
from immuno_dask.rules.candidates import Vocabulary
from immuno_dask.rules.objective import TIE_BREAK, Objective, shortfall
from immuno_dask.rules.options import Options
from immuno_dask.rules.rule import Clause, Rule
from immuno_dask.rules.search import Draft, Limits, Search
from immuno_dask.rules.training import Training

AUTO_PENALTY = 0.1


class UnmetMinimum(InputError):
    """No rule was found that meets the minimums. `rule` is the one that came closest."""

    def __init__(self, message: str, rule: Rule | None = None) -> None:
        super().__init__(message)
        self.rule = rule


class Learned(NamedTuple):
    rule: Rule
    objective: float
    gap: float
    penalty: float


class Learner:
    """Packs a table once, for any number of searches."""

    def __init__(self, training: Training, options: Options) -> None:
        deadline = time.time() + (options.time_limit or math.inf)
        self.training, self.options = training, options
        vocabulary = Vocabulary(
            options.quantiles, options.cut_points or {}, options.directions or {}
        )
        for name in [*vocabulary.cut_points, *vocabulary.directions]:
            if name not in map(str, training.table.columns):
                raise unknown("column", name, training.table.columns)
        self.bitsets = pack(training.table, training.events, training.weights, vocabulary)
        self.totals = self.bitsets.count(self.bitsets.rows)
        self.penalty = options.penalty
        if self.penalty is None:
            self.penalty = AUTO_PENALTY / math.sqrt(min(self.totals) * self.bitsets.unit)
        length = min(options.max_clause_length, options.max_literals)
        limits = Limits(options.max_clauses, length, options.max_literals)
        aim = Objective.of(
            self.totals,
            options.sensitivity_weight,
            self.penalty,
            options.min_sensitivity or 0,
            options.min_specificity or 0,
        )
        self.search = Search(self.bitsets, aim, limits, deadline, options.partitions)

    def learn(self) -> Learned:
        search = self.search
        draft = (
            search.greedy() if self.options.search == "greedy" else search.polish(search.sketch())
        )
        rule = self.rule(draft)
        caught, alarms = self.bitsets.count(self.bitsets.cover(draft))
        if shortfall(search.aim, caught, alarms):
            raise UnmetMinimum("No rule was found that meets the minimums.", rule)
        return Learned(rule, search.score(draft), math.nan, self.penalty)

    def rule(self, draft: Draft) -> Rule:
        clauses = []
        for places in draft:
            events, others = self.bitsets.count(self.bitsets.cover([places]))
            literals = tuple(self.bitsets.literals[place] for place in places)
            support = round((events + others) * self.bitsets.unit)
            clauses.append(Clause(literals, support, events / (events + others)))
        clauses.sort(key=lambda clause: (-clause.risk, str(clause)))
        training = self.training
        note = getattr(training.table, "attrs", {}).get("note")
        return Rule(clauses, training.outcome, training.classes[training.positive], note)
