"""Predictions counted block by block, and summed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from immuno_dask.cube.measurement import Sample
from immuno_dask.errors import InputError
from immuno_dask.prediction.intervals import Share


@dataclass(frozen=True)
class Score:
    correct: Share
    confusion: np.ndarray  # [outcome, predicted], averaged over the repeats

    @classmethod
    def of(cls, sample: Sample, predictions: Sequence[np.ndarray], outcomes: int) -> "Score":
        rows = sample.outcome.astype(int) * outcomes
        confusion = sum(np.bincount(rows + each, minlength=outcomes**2) for each in predictions)
        hits = sum((each == sample.outcome).astype(np.float32) for each in predictions)
        return cls(
            Share.of(np.divide(hits, len(predictions)), sample.patients, sample.ics),
            np.reshape(confusion, (outcomes, outcomes)) / len(predictions),
        )

    def __add__(self, other: "Score") -> "Score":
        return Score(self.correct + other.correct, self.confusion + other.confusion)


def features(sample: Sample, times: np.ndarray) -> np.ndarray:
    """The values at some of the measured times, side by side."""
    values = sample.values[:, times]
    X = values.reshape(len(sample), values.shape[1] * values.shape[2]).astype(float)
    if not np.isfinite(X).all():
        raise InputError(
            "An observed value is not a finite number. Observe other variables or times."
        )
    return X


def score_block(
    sample: Sample, fitted: Sequence[tuple[np.ndarray, Sequence[Any]]], outcomes: int
) -> np.ndarray:
    """A Score for each (times, classifiers) in `fitted`."""
    sample, scores = sample.resolved(outcomes), []
    for times, classifiers in fitted:
        X = features(sample, times)
        predictions = [each.predict(X) if len(X) else sample.outcome for each in classifiers]
        scores.append(Score.of(sample, predictions, outcomes))
    return np.array(scores, dtype=object)
