"""Prognosis on whole time slices: dask-ml fits and scores where the partitions lie."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import dask.array as da
import numpy as np
from dask_ml.wrappers import ParallelPostFit

from immuno_dask.cube.dataset import Cube, reporting_damage
from immuno_dask.cube.selection import Grid, Picks
from immuno_dask.cube.slices import Measurement, Sample, map_samples
from immuno_dask.errors import InputError
from immuno_dask.prediction.logistic import OneVersusAll
from immuno_dask.prediction.partitioned import fit_partitioned
from immuno_dask.prediction.scores import Score, features
from immuno_dask.runtime.progress import progress

_BOXED = np.empty(0, object)


def fit_and_score(
    cube: Cube,
    learn: Grid | Picks,
    test: Grid,
    measurement: Measurement,
    seen: Sequence[np.ndarray],
) -> tuple[list[list[OneVersusAll]], list[Score]]:
    outcomes, fitted, scores = len(cube.model.outcomes), [], []
    with reporting_damage(), progress("Fitting whole slices with dask-ml", len(seen)) as advance:
        training, testing = (_Partitions(cube, rows, measurement) for rows in (learn, test))
        for times in seen:
            model = fit_partitioned(training.features(times), training.outcome(), outcomes)
            wrapped = ParallelPostFit(model, predict_meta=np.empty(0, int))
            predictions = wrapped.predict(testing.features(times))
            counted = da.map_blocks(
                _score_partition, testing.samples, predictions, outcomes, chunks=(1,), meta=_BOXED
            )
            fitted.append([model])
            scores.append(reduce(add, counted.compute()))
            advance()
    return fitted, scores


def _score_partition(box: np.ndarray, predictions: np.ndarray, outcomes: int) -> np.ndarray:
    return np.fromiter([Score.of(box[0], [predictions], outcomes)], object)


class _Partitions:
    """The rows that reached an outcome, held in the workers' memory as one Sample a block."""

    def __init__(self, cube: Cube, rows: Grid | Picks, measurement: Measurement) -> None:
        outcomes, self.names = len(cube.model.outcomes), len(measurement.names)
        self.held = (
            map_samples(Sample.resolved, cube, rows, measurement, outcomes).ravel().persist()
        )
        lengths = self.held.map_blocks(
            lambda box: np.array([len(box[0])]), meta=np.empty(0, int)
        ).compute()
        if not lengths.any():
            raise InputError("No trajectory reached an outcome, so there is nothing to learn.")
        self.samples = self.held.blocks[np.flatnonzero(lengths).tolist()]
        self.lengths = tuple(lengths[lengths > 0].tolist())

    def features(self, times: np.ndarray) -> da.Array:
        return self.samples.map_blocks(
            lambda box: features(box[0], times),
            chunks=(self.lengths, (len(times) * self.names,)),
            new_axis=1,
            meta=np.empty((0, 0)),
            token="features",
        )

    def outcome(self) -> da.Array:
        return self.samples.map_blocks(
            lambda box: box[0].outcome,
            chunks=(self.lengths,),
            meta=np.empty(0, np.int8),
            token="outcome",
        )
