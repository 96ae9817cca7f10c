"""Rules from the strictest to the most sensitive: an ROC curve, and a graded risk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError
from immuno_dask.rules.bitsets import Bitsets, unpack
from immuno_dask.rules.learner import Learner
from immuno_dask.rules.objective import Objective
from immuno_dask.rules.rule import Rule
from immuno_dask.rules.search import Draft, Search
from immuno_dask.runtime.tasks import map_tasks, share

WEIGHTS = tuple(step / 20 for step in range(1, 20))


@dataclass(frozen=True)
class Family:
    rules: dict[float, Rule]  # by sensitivity weight
    risks: np.ndarray  # by the number of rules that a row meets

    @classmethod
    def learn(cls, learner: Learner, weights: Sequence[float]) -> Self:
        weights = list(dict.fromkeys(weights))
        if not weights or not all(0 <= weight <= 1 for weight in weights):
            raise InputError(f"weights must be numbers from 0 to 1, not {weights!r}.")
        searches = [learner.search(weight) for weight in weights]
        aims, greedy = [search.aim for search in searches], learner.options.search == "greedy"
        drafts = map_tasks(learn_member, aims, share(searches[0]), greedy)
        rules = dict(zip(weights, map(learner.rule, drafts), strict=True))
        return cls(rules, _risk_by_votes(learner.bitsets, drafts))

    def fired(self, table: pd.DataFrame) -> np.ndarray:
        return np.column_stack([rule.flags(table) for rule in self.rules.values()])

    def risk(self, fired: np.ndarray) -> np.ndarray:
        return self.risks[fired.sum(axis=1)]


def learn_member(aim: Objective, search: Search, greedy: bool) -> Draft:
    search = replace(search, aim=aim)
    return search.greedy() if greedy else search.sketch()


def _risk_by_votes(bitsets: Bitsets, drafts: list[Draft]) -> np.ndarray:
    """A logistic curve through the training rows' event rate at each number of rules met."""
    from sklearn.linear_model import LogisticRegression

    levels = np.arange(len(drafts) + 1)
    votes = sum(unpack(bitsets.cover(draft)).astype(int) for draft in drafts)
    counts = [np.bincount(votes, weights, len(levels)) for weights in bitsets.row_weights()]
    curve = LogisticRegression().fit(
        np.tile(levels, 2)[:, None], np.repeat([1, 0], len(levels)), np.ravel(counts) * bitsets.unit
    )
    return curve.predict_proba(levels[:, None])[:, 1]
