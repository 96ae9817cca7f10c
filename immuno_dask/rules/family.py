"""Rules from the strictest to the most sensitive: an ROC curve, and a graded risk."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from immuno_dask.errors import InputError
from immuno_dask.rules.bitsets import unpack
from immuno_dask.rules.classifier import DNFClassifier
from immuno_dask.rules.learner import Learner
from immuno_dask.rules.search import Draft, Search
from immuno_dask.rules.training import read_features
from immuno_dask.runtime.tasks import map_tasks

WEIGHTS = tuple(step / 20 for step in range(1, 20))


class RuleFamily(ClassifierMixin, BaseEstimator):
    """A rule for each sensitivity weight, with the other settings of `classifier`.

    Its minimums do not apply. Unless its search is "greedy", each rule comes from the quick stage
    of "refine". `rules_` maps each weight to its `Rule`.
    """

    def __init__(
        self, classifier: DNFClassifier | None = None, weights: Sequence[float] = WEIGHTS
    ) -> None:
        self.classifier = classifier
        self.weights = weights

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not len(self.weights) or not all(0 <= weight <= 1 for weight in self.weights):
            raise InputError(f"weights must be numbers from 0 to 1, not {self.weights!r}.")
        table = read_features(self, X)
        learner = (self.classifier or DNFClassifier())._learner(table, y, sample_weight)
        searches = [learner.search(weight) for weight in self.weights]
        drafts = map_tasks(learn_member, searches, learner.options.search == "greedy")
        self.rules_ = dict(zip(self.weights, map(learner.rule, drafts), strict=True))
        self.classes_, self._positive = learner.training.classes, learner.training.positive
        self._risks = _risk_by_votes(learner, drafts)
        return self

    def fired(self, X: Any) -> np.ndarray:
        """Whether each row (first axis) meets each rule (second axis)."""
        check_is_fitted(self)
        table = read_features(self, X, reset=False)
        return np.column_stack([rule.fired(table).any(axis=1) for rule in self.rules_.values()])

    def risk(self, X: Any) -> np.ndarray:
        """The chance of the event, which rises with the number of rules that a row meets."""
        votes = self.fired(X).sum(axis=1)
        return self._risks[votes]

    def predict_proba(self, X: Any) -> np.ndarray:
        risk = self.risk(X)
        return np.column_stack([1 - risk, risk] if self._positive else [risk, 1 - risk])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier outcome."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Any:
        return DNFClassifier().__sklearn_tags__()


def learn_member(search: Search, greedy: bool) -> Draft:
    return search.greedy() if greedy else search.sketch()


def _risk_by_votes(learner: Learner, drafts: list[Draft]) -> np.ndarray:
    """A logistic curve through the training rows' event rate at each number of rules met."""
    bitsets, levels = learner.bitsets, np.arange(len(drafts) + 1)
    votes = sum(unpack(bitsets.cover(draft)).astype(int) for draft in drafts)
    counts = [np.bincount(votes, weights, len(levels)) for weights in bitsets.row_weights()]
    curve = LogisticRegression().fit(
        np.tile(levels, 2)[:, None], np.repeat([1, 0], len(levels)), np.ravel(counts) * bitsets.unit
    )
    return curve.predict_proba(levels[:, None])[:, 1]
