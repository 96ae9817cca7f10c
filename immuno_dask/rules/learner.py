"""From checked input to a Rule."""

import math
import time
from typing import NamedTuple, Self

from immuno_dask.errors import InputError
from immuno_dask.rules.bitsets import Bitsets
from immuno_dask.rules.exact import prove
from immuno_dask.rules.mtdl import narrow
from immuno_dask.rules.objective import Objective, shortfall
from immuno_dask.rules.options import Options
from immuno_dask.rules.packing import pack
from immuno_dask.rules.rule import Clause, Rule
from immuno_dask.rules.search import Draft, Limits, Search
from immuno_dask.rules.training import Training
from immuno_dask.tables.cohort import Cohort

PENALTY_SCALE, PENALTY_DECAY = 0.11, 0.85  # fitted once, across the benchmark tables
LEAST_AUTO_PENALTY = 0.0002
SHARE_OF_TIME = 0.97  # the rest is for the step under way


class UnmetMinimum(InputError):
    """No rule was found that meets the minimums. `rule` is the one that came closest."""

    def __init__(self, message: str, rule: Rule) -> None:
        super().__init__(message, rule)  # both, so that it can come back from a worker
        self.rule = rule

    def __str__(self) -> str:
        return self.args[0]


class Learned(NamedTuple):
    rule: Rule
    objective: float
    gap: float
    penalty: float


class Learner:
    """Packs a table once, for any number of searches."""

    def __init__(self, training: Training, options: Options) -> None:
        self.training, self.options = training, options
        self.restart_clock()
        vocabulary = options.vocabulary(training.table.columns)
        self.bitsets = pack(training.table, training.events, training.weights, vocabulary)
        self.totals = self.bitsets.count(self.bitsets.rows)
        self.penalty = auto_penalty(self.bitsets) if options.penalty is None else options.penalty
        if options.algorithm == "mtdl":
            self.bitsets = narrow(self.bitsets)

    @classmethod
    def of(cls, cohort: Cohort, options: Options) -> Self:
        training = Training.of(cohort.features, cohort.labels, pos_label=cohort.positive)
        return cls(training, options.within(cohort.features.columns))

    def restart_clock(self) -> None:
        self.deadline = time.time() + SHARE_OF_TIME * (self.options.time_limit or math.inf)

    def learn(self) -> Learned:
        options = self.options
        minimums = options.min_sensitivity or 0, options.min_specificity or 0
        search = self.search(options.sensitivity_weight, *minimums)
        if options.search == "exact":
            draft, bound = prove(search)
        else:
            draft = search.greedy() if options.search == "greedy" else search.refine()
            bound = search.ceiling
        caught, alarms = self.bitsets.count(self.bitsets.cover(draft))
        if shortfall(search.aim, caught, alarms):
            raise UnmetMinimum(
                "No rule was found that meets the minimum. The closest has a sensitivity of "
                f"{caught / self.totals[0]:.3f} and a specificity of "
                f"{1 - alarms / self.totals[1]:.3f}. Lower the minimum, or allow a longer rule.",
                self.rule(draft),
            )
        value = search.score(draft)
        return Learned(self.rule(draft), value, max(0.0, bound - value), self.penalty)

    def search(self, weight: float, *minimums: float, penalty: float | None = None) -> Search:
        options = self.options
        length = min(options.max_clause_length, options.max_literals)
        limits = Limits(options.max_clauses, length, options.max_literals)
        penalty = self.penalty if penalty is None else penalty
        aim = Objective.of(self.totals, weight, penalty, *minimums)
        return Search(self.bitsets, aim, limits, self.deadline, options.partitions)

    def rule(self, draft: Draft) -> Rule:
        """The draft in the table's own terms, with its riskiest clause first."""
        training, clauses = self.training, []
        for places in sorted(draft):
            events, others = self.bitsets.count(self.bitsets.cover([places]))
            literals = tuple(self.bitsets.literals[place] for place in places)
            support = round((events + others) * self.bitsets.unit)
            clauses.append(Clause(literals, support, events / (events + others)))
        clauses.sort(key=lambda clause: -(clause.risk or 0))
        note = getattr(training.table, "attrs", {}).get("note")
        return Rule(clauses, training.outcome, training.classes[training.positive], note)


def auto_penalty(bitsets: Bitsets) -> float:
    """Higher with more literals to choose from, and lower with more rows in the rarer class."""
    rarer = min(bitsets.count(bitsets.rows)) * bitsets.unit
    choices = math.log(max(len(bitsets.literals), 2))
    return max(PENALTY_SCALE * choices / rarer**PENALTY_DECAY, LEAST_AUTO_PENALTY)
