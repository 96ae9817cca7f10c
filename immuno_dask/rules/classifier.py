"""The scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from immuno_dask.rules.family import WEIGHTS, Family
from immuno_dask.rules.learner import Learner
from immuno_dask.rules.options import Options
from immuno_dask.rules.training import Training, read_features


class _RawTableClassifier(ClassifierMixin, BaseEstimator):
    def _start(self, settings: "DNFClassifier", X: Any, y: Any, weights: Any) -> Learner:
        entries = settings.get_params()
        positive = entries.pop("pos_label")
        options = Options.check(entries)
        training = Training.of(read_features(self, X), y, weights, positive)
        self.classes_, self._positive = training.classes, training.positive
        return Learner(training, options)

    def _table(self, X: Any) -> Any:
        check_is_fitted(self)
        return read_features(self, X, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


class DNFClassifier(_RawTableClassifier):
    """Learns a short OR of ANDs from a raw table, with numbers, categories and gaps.

    It maximises w·sensitivity + (1 − w)·specificity − penalty × literals, within the limits.

    Parameters
    ----------
    max_clauses, max_clause_length, max_literals : the limits on the rule's size.
    sensitivity_weight : w.
    penalty : the price of a literal. "auto" lowers it as the table grows.
    search : "greedy" adds the best clause in turn. "refine" also drops and replaces clauses, from
        several starts. "exact" proves its rule the best.
    pos_label : the outcome to predict. By default, the last in sorted order.
    algorithm : "mtdl" first narrows the columns to a few that tell events from non-events.
    min_sensitivity, min_specificity : what the rule must reach on the training rows.
    quantiles : the number of bins that a numeric column is cut into. With a mapping such as
        {"age": 3}, other columns are cut into quartiles.
    cut_points : a column's own cut points, such as {"lactate": [2, 4]}.
    directions : the only direction that a column may count in, such as {"lactate": "high"}.
    time_limit : seconds, after which the best rule so far is returned.
    partitions : the number of Dask tasks in each clause search. By default, as many as help.

    Attributes
    ----------
    rule_ : the `Rule`.
    objective_ : its score on the training rows.
    gap_ : how much higher any rule could score. 0 proves this one the best.
    penalty_ : the penalty used.
    """

    def __init__(
        self,
        max_clauses: int = 5,
        max_clause_length: int = 3,
        max_literals: int = 12,
        sensitivity_weight: float = 0.5,
        penalty: float | str = "auto",
        search: str = "refine",
        pos_label: Any = None,
        *,
        algorithm: str = "standalone",
        min_sensitivity: float | None = None,
        min_specificity: float | None = None,
        quantiles: int | Mapping[str, int] = 4,
        cut_points: Mapping[str, Sequence[float]] | None = None,
        directions: Mapping[str, str] | None = None,
        time_limit: float | None = None,
        partitions: int | None = None,
    ) -> None:
        self.max_clauses = max_clauses
        self.max_clause_length = max_clause_length
        self.max_literals = max_literals
        self.sensitivity_weight = sensitivity_weight
        self.penalty = penalty
        self.search = search
        self.pos_label = pos_label
        self.algorithm = algorithm
        self.min_sensitivity = min_sensitivity
        self.min_specificity = min_specificity
        self.quantiles = quantiles
        self.cut_points = cut_points
        self.directions = directions
        self.time_limit = time_limit
        self.partitions = partitions

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` is a pandas or Dask DataFrame, or an array. Whole weights count as repeated rows."""
        learner = self._start(self, X, y, sample_weight)
        self.rule_, self.objective_, self.gap_, self.penalty_ = learner.learn()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """An undetermined row counts as negative. `rule_.decide` tells the two apart."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int)]

    def decision_function(self, X: Any) -> np.ndarray:
        """Above 0 for `classes_[1]`. Among flagged rows, a riskier clause is further from 0."""
        table = self._table(X)
        fired = self.rule_.fired(table)
        risks = np.array([1 + (clause.risk or 0) for clause in self.rule_.clauses])
        scores = (fired * risks).max(axis=1, initial=0) - 0.5
        return scores if self._positive else -scores


class RuleFamily(_RawTableClassifier):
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
        learner = self._start(self.classifier or DNFClassifier(), X, y, sample_weight)
        self.family_ = Family.learn(learner, self.weights)
        self.rules_ = self.family_.rules
        return self

    def fired(self, X: Any) -> np.ndarray:
        """Whether each row (first axis) meets each rule (second axis)."""
        table = self._table(X)
        return self.family_.fired(table)

    def risk(self, X: Any) -> np.ndarray:
        """The chance of the event, which rises with the number of rules that a row meets."""
        fired = self.fired(X)
        return self.family_.risk(fired)

    def predict_proba(self, X: Any) -> np.ndarray:
        risk = self.risk(X)
        return np.column_stack([1 - risk, risk] if self._positive else [risk, 1 - risk])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier outcome."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]
