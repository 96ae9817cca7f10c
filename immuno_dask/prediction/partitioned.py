"""Logistic regression by dask-ml, on a training set that spans partitions."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask_ml.linear_model import LogisticRegression
from scipy.special import expit

from immuno_dask.prediction.logistic import TOLERANCE, OneVersusAll, Whitening


def fit_partitioned(X: da.Array, y: da.Array, classes: int) -> OneVersusAll:
    """The same model as `OneVersusAll.fit`, with the rows left on the workers."""
    mean, counts = dask.compute(X.mean(axis=0), da.bincount(y, minlength=classes))
    centred = X - mean
    whiten = Whitening.of(mean, (centred.T @ centred).compute() / len(X))
    present = np.flatnonzero(counts)

    def binary_models() -> Iterator[LogisticRegression]:
        chunks = X.chunks[0], (whiten.basis.shape[1],)
        white = X.map_blocks(whiten.__call__, chunks=chunks, dtype=float, token="whiten").persist()
        wanted = present[:1] if len(present) == 2 else present
        with ThreadPoolExecutor() as pool:  # one class's steps run while another's are in transit
            yield from pool.map(lambda each: _fit_binary(white, y == each), wanted)

    return OneVersusAll().combine(present, counts[present], whiten, binary_models())


def _fit_binary(X: da.Array, y: da.Array) -> LogisticRegression:
    # The other solvers are wrong when a partition holds one class, or fail on new SciPy.
    options = {"family": _GuardedLogistic(y), "normalize": False}
    return LogisticRegression(solver="newton", tol=1e-10, solver_kwargs=options).fit(X, y)


class _GuardedLogistic:
    """A dask-glm family that never overflows, and ends Newton's method on separable data.

    The solver asks for the Hessian and then the gradient, and steps by their quotient.
    """

    def __init__(self, y: da.Array) -> None:
        self.y, self.loss, self.step = y, np.inf, np.zeros(0)

    def hessian(self, scores: da.Array, X: da.Array) -> np.ndarray:
        sums = da.blockwise(
            logistic_sums, "ij", scores, "i", X, "ij", self.y, "i",
            adjust_chunks={"i": 1, "j": 1}, meta=np.empty((0, 0), object), token="dask-ml-newton",
        )  # fmt: skip
        loss, gradient, hessian = (sum(part) / len(X) for part in zip(*sums.compute().ravel(), strict=True))
        if loss > self.loss * (1 + 1e-12):  # the last step overshot: take half of it back
            self.step /= 2
            self.direction = -self.step
            return np.eye(len(gradient))
        self.direction = gradient * (abs(gradient).max() > TOLERANCE)
        self.loss, self.step = loss, np.linalg.lstsq(hessian, self.direction)[0]
        return hessian

    def gradient(self, *_: Any) -> np.ndarray:
        return self.direction


def logistic_sums(scores: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One partition's loss, gradient and Hessian."""
    p, sums = expit(scores), np.empty((1, 1), object)
    loss = np.logaddexp(0, np.where(y, -scores, scores)).sum()
    sums[0, 0] = loss, X.T @ (p - y), (X.T * (p * (1 - p))) @ X
    return sums
