"""The paper's classifier: one-versus-all logistic regression, unpenalised."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

COLLINEAR = 1e-10  # a direction with less of the variance than this holds only rounding
TOLERANCE = 1e-7  # on the gradient of the mean loss
# Too weak to move a coefficient, but it keeps those of separable data finite.
_FAINT_RIDGE = {"alpha": 1e-10} if "alpha" in LogisticRegression().get_params() else {"C": 1e7}


@dataclass(frozen=True)
class Whitening:
    """Uncorrelated features of unit variance, without the constant and the redundant ones."""

    mean: np.ndarray
    basis: np.ndarray

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray) -> Self:
        deviation = np.sqrt(np.diag(covariance))
        varies = deviation > 1e-6 * abs(mean)  # a cube holds float32
        scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
        variances, directions = np.linalg.eigh(covariance * scale * scale[:, None])
        kept = variances > COLLINEAR
        return cls(mean, scale[:, None] * directions[:, kept] / np.sqrt(variances[kept]))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) @ self.basis


class OneVersusAll(ClassifierMixin, BaseEstimator):
    """Predicts the class whose own logistic model gives the highest probability."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = np.asarray(X, dtype=float)
        whiten = Whitening.of(X.mean(axis=0), np.atleast_2d(np.cov(X.T, bias=True)))
        white, (classes, counts) = whiten(X), np.unique(y, return_counts=True)
        binary = (
            LogisticRegression(solver="newton-cholesky", tol=TOLERANCE, **_FAINT_RIDGE).fit(white, y == each)
            for each in classes
        )
        return self.combine(classes, counts, whiten, binary)

    def combine(self, classes: np.ndarray, counts: np.ndarray, whiten: Whitening, binary: Any) -> Self:
        """Take each class's fitted model, which is asked for only if there is something to learn."""
        self.classes_ = classes
        self.coef_ = np.zeros((len(classes), len(whiten.mean)))
        self.intercept_ = np.log(counts / counts.sum())
        if len(classes) > 1 and whiten.basis.size:
            for row, model in enumerate(binary):
                self.coef_[row] = whiten.basis @ np.ravel(model.coef_)
                self.intercept_[row] = np.ravel(model.intercept_)[0] - self.coef_[row] @ whiten.mean
                if len(classes) == 2:  # the other model is its mirror image
                    self.coef_[1], self.intercept_[1] = -self.coef_[0], -self.intercept_[0]
                    break
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = self.coef_ @ np.asarray(X, dtype=float).T + self.intercept_[:, None]
        best, predicted = scores[0], np.full(len(X), self.classes_[0])
        for each, score in zip(self.classes_[1:], scores[1:], strict=True):  # argmax is slower
            predicted[score > best] = each
            best = np.maximum(best, score)
        return predicted
