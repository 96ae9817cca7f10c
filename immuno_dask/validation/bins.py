"""Features for the comparison classifiers: the rule's own bins, screened on the training rows."""

import numpy as np
import pandas as pd
from scipy.special import xlogy

from immuno_dask.rules.candidates import Vocabulary
from immuno_dask.rules.literal import Column


def binned(
    table: pd.DataFrame, train: np.ndarray, events: np.ndarray, vocabulary: Vocabulary, top: int
) -> tuple[np.ndarray, list[str]]:
    """A 0/1 column for each bin of each feature kept, over all the rows, and those features.

    Only the rows `train`, whose outcomes are `events`, choose the bins and the features: the `top`
    by information gain together with the `top` by chi-square.
    """
    bins = {name: _bins(Column(column), train, vocabulary) for name, column in table.items()}
    merits = np.array([merit(_contingency(each[train], events)) for each in bins.values()])
    best = np.argsort(-merits, axis=0, kind="stable")[:top]
    kept = list(table.columns[np.unique(best)])
    indicators = [bins[name][:, None] == np.unique(bins[name][train]) for name in kept]
    return np.hstack(indicators).astype(np.float32), kept


def merit(counts: np.ndarray) -> tuple[float, float]:
    """The information gain, in nats, and the chi-square statistic of a contingency table."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    gain = xlogy(counts, counts / expected).sum() / counts.sum()
    return gain, ((counts - expected) ** 2 / expected).sum()


def _bins(column: Column, train: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """Rows share a bin when they satisfy the same literals. Missing is bin 0."""
    bins = column.known.astype(int)
    for place, literal in enumerate(vocabulary.literals(Column(column.series.iloc[train])), 1):
        if literal.op != "!=":
            bins += literal.holds(column) * {">": 2, "<=": 1}.get(literal.op, place)
    return bins


def _contingency(bins: np.ndarray, events: np.ndarray) -> np.ndarray:
    counts = np.bincount(2 * bins + events, minlength=2 * bins.max() + 2).reshape(-1, 2)
    return counts[counts.any(axis=1)]
