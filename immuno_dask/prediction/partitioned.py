"""Logistic regression by dask-ml, on a training set that spans partitions."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask_ml.linear_model import LogisticRegression

from immuno_dask.prediction.logistic import (
    MOST_STEPS,
    Newton,
    OneVersusAll,
    Whitening,
    logistic_sums,
)
from immuno_dask.runtime.tasks import thread_count

MOST_ROWS = 1_000_000


def fit_partitioned(X: da.Array, y: da.Array, classes: int) -> OneVersusAll:
    """The same model as `OneVersusAll.fit`, with the rows left on the workers."""
    # Every Newton step costs a few tasks a partition, so there is about one for each thread.
    rows = min(MOST_ROWS, -(-len(X) // max(2, thread_count())))
    X, y = dask.persist(X.rechunk((rows, -1)), y.rechunk(rows))
    mean, counts = dask.compute(X.mean(axis=0), da.bincount(y, minlength=classes))
    centred = X - mean
    whiten = Whitening.of(mean, (centred.T @ centred).compute() / len(X))
    present = np.flatnonzero(counts)

    def binary_models() -> Iterator[np.ndarray]:
        chunks = X.chunks[0], (whiten.basis.shape[1] + 1,)
        white = X.map_blocks(whiten.__call__, chunks=chunks, dtype=float, token="whiten").persist()
        wanted = present[:1] if len(present) == 2 else present
        with ThreadPoolExecutor() as pool:  # one class's steps run while another's are in transit
            yield from pool.map(lambda each: _fit_binary(white, (y == each).persist()), wanted)

    return OneVersusAll().combine(present, counts[present], whiten, binary_models())


def _fit_binary(X: da.Array, y: da.Array) -> np.ndarray:
    # The other solvers are wrong when a partition holds one class, or fail on new SciPy.
    options = {"family": _GuardedLogistic(y), "normalize": False}
    model = LogisticRegression(
        solver="newton", fit_intercept=False, max_iter=MOST_STEPS, tol=0, solver_kwargs=options
    )
    return model.fit(X, y).coef_


class _GuardedLogistic:
    """A dask-glm family whose Newton steps are guarded. The stock one overflows on separable data.

    The solver steps by the gradient over the Hessian, so we give it the step over the identity.
    """

    def __init__(self, y: da.Array) -> None:
        self.y, self.newton = y, Newton(len(y))

    def hessian(self, scores: da.Array, X: da.Array) -> np.ndarray:
        return np.eye(X.shape[1])

    def gradient(self, scores: da.Array, X: da.Array, _: Any) -> np.ndarray:
        sums = da.blockwise(
            _boxed_sums, "i", scores, "i", X, "ij", self.y, "i", concatenate=True,
            adjust_chunks={"i": 1}, meta=np.empty(0, object), token="dask-ml-newton",
        )  # fmt: skip
        loss, gradient, hessian = (np.sum(x, axis=0) for x in zip(*sums.compute(), strict=True))
        return self.newton.step(float(loss), gradient, hessian)


def _boxed_sums(scores: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.fromiter([logistic_sums(scores, X, y)], object)
