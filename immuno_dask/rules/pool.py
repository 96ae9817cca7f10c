"""Every clause that could be part of a better rule than the one in hand."""

from typing import Any

import numpy as np
import pandas as pd
from numba import int32, int64, uint64

from immuno_dask.accelerate import kernel
from immuno_dask.rules.kernels import TABLE, count_both
from immuno_dask.rules.objective import Objective, earns_its_place, score
from immuno_dask.rules.search import Search

MAX_CLAUSES_LISTED = 5_000_000
WORDS_BETWEEN_CLOCK_CHECKS = 5_000_000


def list_clauses(search: Search, floor: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The clauses and their lengths, or None if there are too many.

    A row holds a clause's literals in order, and repeats the last to fill its width. Of clauses
    that cover the same rows, only a shortest is kept.
    """
    aim, n_literals = search.aim, len(search.bitsets.bits)
    stems = np.full((1, search.limits.clause_length), -1, np.int32)
    stem_alarms = np.zeros(1)
    levels = []
    for length in range(1, search.limits.clause_length + 1):
        followers = n_literals - 1 - stems[:, -1]
        if followers.sum() > MAX_CLAUSES_LISTED:
            return None
        stem = np.repeat(np.arange(len(stems)), followers)
        clauses = stems[stem]
        last = n_literals + np.arange(len(stem)) - np.cumsum(followers)[stem]
        clauses[:, length - 1 :] = last[:, None]
        caught, alarms, marks = measure(search, clauses, search.bitsets.rows, fingerprint=True)
        sound = pays(aim, caught, length)
        if length > 1:
            sound &= earns_its_place(aim, stem_alarms[stem] - alarms)
        useful = sound & (score(aim, aim.events, alarms, length) > floor)
        levels.append((clauses[useful], np.full(useful.sum(), length), marks[useful]))
        sound &= pays(aim, caught, length + 1)
        stems, stem_alarms = clauses[sound], alarms[sound]
    search.check_clock()
    clauses, lengths, marks = map(np.concatenate, zip(*levels, strict=True))
    first = ~pd.Index(marks).duplicated()
    return clauses[first], lengths[first]


def pays(aim: Objective, caught: np.ndarray, length: Any) -> np.ndarray:
    """Whether a clause that alone catches this many events can be worth its literals."""
    return caught > 0 if aim.fewest_caught else caught * aim.reward > aim.penalty * length


def measure(
    search: Search, clauses: np.ndarray, rows: np.ndarray, fingerprint: bool = False
) -> np.ndarray:
    """Each clause's events and non-events among `rows`, and if asked, a hash of those rows."""
    bitsets, scratch = search.bitsets, np.empty_like(rows)
    results = np.zeros((len(clauses), 3), np.int64)
    step = 1 + WORDS_BETWEEN_CLOCK_CHECKS // len(rows)
    for start in range(0, len(clauses), step):
        search.check_clock()
        chunk = slice(start, start + step)
        table = bitsets.bits, bitsets.strata, bitsets.n_event_strata
        _measure(*table, clauses[chunk], rows, scratch, len(rows) * fingerprint, results[chunk])
    return results.T


@kernel(signature=(*TABLE, int32[:, ::1], uint64[::1], uint64[::1], int64, int64[:, ::1]))
def _measure(
    bits: Any, strata: Any, n_event_strata: int,
    clauses: Any, rows: Any, cover: Any, words_hashed: int, results: Any,
) -> None:  # fmt: skip
    for place in range(len(clauses)):
        for word in range(len(rows)):
            cover[word] = rows[word] & bits[clauses[place, 0], word]
        for step in range(1, clauses.shape[1] - 1):
            for word in range(len(rows)):
                cover[word] &= bits[clauses[place, step], word]
        last = bits[clauses[place, -1]]
        results[place, 0] = count_both(cover, last, strata, 0, n_event_strata)
        results[place, 1] = count_both(cover, last, strata, n_event_strata, len(strata))
        mark = uint64(0)
        for word in range(words_hashed):  # the SplitMix64 mixer
            mark = (mark ^ (cover[word] & last[word])) + uint64(0x9E3779B97F4A7C15)
            mark = (mark ^ (mark >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
            mark = (mark ^ (mark >> uint64(27))) * uint64(0x94D049BB133111EB)
            mark ^= mark >> uint64(31)
        results[place, 2] = mark
