"""The first step of monotone DNF learning: narrowing the columns."""

from itertools import groupby

import numpy as np
import pandas as pd

from immuno_dask.rules.bitsets import Bitsets, unpack


def narrow(bitsets: Bitsets) -> Bitsets:
    """Keep the literals of a few columns that separate every separable (event, non-event) pair.

    A column separates a pair whose rows differ on one of its literals. The column that separates
    the most remaining pairs is taken in turn.
    """
    weights = bitsets.row_weights()
    by_column = groupby(range(len(bitsets.literals)), lambda place: bitsets.literals[place].column)
    columns = [tuple(places) for _, places in by_column]
    bins = {places: _bins(bitsets, places) for places in columns}
    groups, kept = np.zeros(weights.shape[1], np.int64), []  # rows that are alike so far
    remaining = _unseparated(groups, weights)
    while bins and remaining:
        left = {key: _unseparated(_split(groups, each), weights) for key, each in bins.items()}
        best = min(left, key=left.__getitem__)
        if left[best] == remaining:
            break
        groups, remaining = _split(groups, bins.pop(best)), left[best]
        kept += list(best)
    return bitsets.keep(sorted(kept))


def _bins(bitsets: Bitsets, places: tuple[int, ...]) -> np.ndarray:
    bins = np.zeros(64 * len(bitsets.rows), np.int64)
    for place in places:
        bins = _split(bins, unpack(bitsets.bits[place]))
    return bins.astype(np.uint16)


def _split(groups: np.ndarray, bins: np.ndarray) -> np.ndarray:
    return pd.factorize(groups << 16 | bins)[0]


def _unseparated(groups: np.ndarray, weights: np.ndarray) -> float:
    return float(np.bincount(groups, weights[0]) @ np.bincount(groups, weights[1]))
