"""Prognosis on whole time slices: dask-ml fits and scores where the partitions lie."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import add

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask_ml.wrappers import ParallelPostFit

from immuno_dask.cube.dataset import Cube, reporting_damage
from immuno_dask.cube.measurement import Measurement, Sample
from immuno_dask.cube.selection import Grid, Picks
from immuno_dask.cube.slices import map_samples
from immuno_dask.errors import InputError
from immuno_dask.prediction.logistic import OneVersusAll
from immuno_dask.prediction.partitioned import fit_partitioned
from immuno_dask.prediction.scores import Score, features
from immuno_dask.runtime.progress import progress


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
            predictions = wrapped.predict(testing.features(times)).to_delayed()
            pairs = zip(testing.samples, predictions, strict=True)
            counted = [dask.delayed(Score.of)(sample, [each], outcomes) for sample, each in pairs]
            fitted.append([model])
            scores.append(reduce(add, dask.compute(*counted)))
            advance()
    return fitted, scores


class _Partitions:
    """The rows that reached an outcome, held in the workers' memory as one Sample a block."""

    def __init__(self, cube: Cube, rows: Grid | Picks, measurement: Measurement) -> None:
        outcomes, self.names = len(cube.model.outcomes), len(measurement.names)
        samples = dask.persist(*map_samples(Sample.resolved, cube, rows, measurement, outcomes))
        lengths = dask.compute(*map(dask.delayed(len), samples))
        self.samples, self.lengths = list(compress(samples, lengths)), list(filter(None, lengths))
        if not self.samples:
            raise InputError("No trajectory reached an outcome, so there is nothing to learn.")

    def features(self, times: np.ndarray) -> da.Array:
        parts = [dask.delayed(features)(sample, times) for sample in self.samples]
        return self._joined(parts, (len(times) * self.names,), float)

    def outcome(self) -> da.Array:
        return self._joined([sample.outcome for sample in self.samples], (), np.int8)

    def _joined(self, parts: list[Delayed], row: tuple[int, ...], dtype: type) -> da.Array:
        pairs = zip(parts, self.lengths, strict=True)
        return da.concatenate([da.from_delayed(part, (rows, *row), dtype) for part, rows in pairs])
