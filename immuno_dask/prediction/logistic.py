"""The paper's classifier: one-versus-all logistic regression, unpenalised."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

COLLINEAR = 1e-10  # a direction with less of the variance than this holds only rounding
TOLERANCE = 1e-7  # on the gradient of the mean loss
MOST_STEPS = 50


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
        """The new features, and a column of ones for the intercept."""
        return np.column_stack([(X - self.mean) @ self.basis, np.ones(len(X))])


def logistic_sums(scores: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple:
    """The loss, its gradient and its Hessian, summed over the rows."""
    p = expit(scores)
    return (
        np.logaddexp(0, np.where(y, -scores, scores)).sum(),
        X.T @ (p - y),
        (X.T * (p * (1 - p))) @ X,
    )


class Newton:
    """Newton steps that never run away, and that end promptly on separable data."""

    def __init__(self, rows: int) -> None:
        self.rows, self.loss, self.last = rows, np.inf, np.zeros(0)

    def step(self, loss: float, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
        """What to subtract from the coefficients. It is zero once they have converged."""
        if loss > self.loss * (1 + 1e-12):  # the last step overshot: take half of it back
            self.last = self.last / 2
            return -self.last
        self.loss, self.last = loss, np.linalg.lstsq(hessian, gradient)[0]
        return self.last * (abs(gradient).max() > TOLERANCE * self.rows)


def _fit_binary(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    newton, coefficients = Newton(len(y)), np.zeros(X.shape[1])
    for _ in range(MOST_STEPS):
        if not (step := newton.step(*logistic_sums(X @ coefficients, X, y))).any():
            break
        coefficients -= step
    return coefficients


class OneVersusAll(ClassifierMixin, BaseEstimator):
    """Predicts the class whose own logistic model gives the highest probability."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = np.asarray(X, dtype=float)
        whiten = Whitening.of(X.mean(axis=0), np.atleast_2d(np.cov(X.T, bias=True)))
        white = whiten(X)
        classes, counts = np.unique(y, return_counts=True)
        return self.combine(classes, counts, whiten, (_fit_binary(white, y == k) for k in classes))

    def combine(
        self,
        classes: np.ndarray,
        counts: np.ndarray,
        whiten: Whitening,
        binary: Iterable[np.ndarray],
    ) -> Self:
        """`binary` yields each class's coefficients and intercept, and is read only as needed."""
        self.classes_ = classes
        self.coef_ = np.zeros((len(classes), len(whiten.mean)))
        self.intercept_ = np.log(counts / counts.sum())
        if len(classes) > 1 and whiten.basis.size:
            for row, fitted in enumerate(binary):
                self.coef_[row] = whiten.basis @ fitted[:-1]
                self.intercept_[row] = fitted[-1] - self.coef_[row] @ whiten.mean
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
