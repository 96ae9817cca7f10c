"""Prognosis on whole time slices: dask-ml fits and scores where the partitions lie."""

from collections.abc import Sequence
from functools import reduce
from operator import add, attrgetter

import dask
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


def fit_and_score(
    cube: Cube, learn: Grid | Picks, test: Grid, measurement: Measurement, seen: Sequence[np.ndarray]
) -> tuple[list[list[OneVersusAll]], list[Score]]:
    outcomes, fitted, scores = len(cube.model.outcomes), [], []
    with reporting_damage(), progress("Fitting whole slices with dask-ml", len(seen)) as advance:
        training, testing = (_Partitions(cube, rows, measurement) for rows in (learn, test))
        for times in seen:
            model = fit_partitioned(training.features(times), training.outcome(), outcomes)
            wrapped = ParallelPostFit(model, predict_meta=np.empty(0, int))
            predictions = wrapped.predict(testing.features(times)).to_delayed()
            counted = (
                dask.delayed(Score.of, pure=False)(sample, [each], outcomes)
                for sample, each in zip(testing.samples, predictions, strict=True)
            )
            fitted.append([model])
            scores.append(reduce(add, dask.compute(*counted)))
            advance()
    return fitted, scores


class _Partitions:
    """The rows that reached an outcome, held in the workers' memory."""

    def __init__(self, cube: Cube, rows: Grid | Picks, measurement: Measurement) -> None:
        held = map_samples(Sample.resolved, cube, rows, measurement, len(cube.model.outcomes)).persist()
        samples = [each[0, 0] for each in held.to_delayed().ravel()]
        lengths = dask.compute(*map(dask.delayed(len), samples))
        self.samples = [sample for sample, length in zip(samples, lengths, strict=True) if length]
        self.lengths, self.names = [each for each in lengths if each], len(measurement.names)
        if not self.samples:
            raise InputError("No trajectory reached an outcome, so there is nothing to learn.")

    def features(self, times: np.ndarray) -> da.Array:
        parts = (dask.delayed(features)(sample, times) for sample in self.samples)
        return self._joined(parts, (len(times) * self.names,), float)

    def outcome(self) -> da.Array:
        return self._joined(map(dask.delayed(attrgetter("outcome")), self.samples), (), np.int8)

    def _joined(self, parts: object, row: tuple[int, ...], dtype: type) -> da.Array:
        pairs = zip(parts, self.lengths, strict=True)  # type: ignore[call-overload]
        return da.concatenate([da.from_delayed(x, (n, *row), dtype) for x, n in pairs]).persist()
