"""A classifier that can reach the ceiling where the boundary between basins is curved."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

EPOCHS, BATCH = 24, 256
FEWEST_UPDATES, MOST_UPDATES = 400, 10_000


class Nonlinear(ClassifierMixin, BaseEstimator):
    """A small neural network on ranks, which follows a smooth basin boundary better than trees.

    Its weights are the average over the last third of training, which removes Adam's jitter.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.prepare_ = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
            QuantileTransformer(n_quantiles=min(100, len(y)), random_state=0),
            StandardScaler(),
        )
        ranks, self.classes_ = self.prepare_.fit_transform(X).astype(np.float32), np.unique(y)
        batches = -(-len(y) // BATCH)
        epochs = max(3, int(np.clip(EPOCHS * batches, FEWEST_UPDATES, MOST_UPDATES)) // batches)
        self.network_ = network = MLPClassifier(
            (48, 48),
            batch_size=min(BATCH, len(y)),
            learning_rate_init=0.005,
            alpha=100 / len(y),
            random_state=np.random.RandomState(0),  # a number would shuffle every epoch alike
        )
        history = []
        for _ in range(epochs):
            network.partial_fit(ranks, y, classes=self.classes_)
            history.append([each.copy() for each in (*network.coefs_, *network.intercepts_)])
        for weights, *past in zip(
            (*network.coefs_, *network.intercepts_), *history[-(epochs // 3) :], strict=True
        ):
            weights[...] = np.mean(past, axis=0)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.network_.predict_proba(self.prepare_.transform(X).astype(np.float32))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
