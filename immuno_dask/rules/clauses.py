"""The best clause to add to a rule."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from immuno_dask.rules.bitsets import Bitsets
from immuno_dask.rules.kernels import NODE, descend
from immuno_dask.rules.objective import Objective
from immuno_dask.runtime.tasks import map_tasks, thread_count

Places = tuple[int, ...]  # a clause, as the places of its literals in the bitsets

WORDS_PER_CLAUSE = 16  # what scoring a clause costs besides its popcounts
WORK_WORTH_SPREADING = 1e9
PARTITIONS_PER_THREAD = 32  # at most: many small tasks let the workers finish together
_NEVER = np.zeros(1, bool)


class Found(NamedTuple):
    score: float  # of the whole rule with this clause
    clause: Places
    rank: int = 0  # where a single search would have met it, which settles ties


@dataclass(frozen=True)
class Question:
    """Which clause of up to `length` literals best joins those that already cover some rows?"""

    aim: Objective
    covered: np.ndarray
    literals_used: int
    length: int
    deadline: float = math.inf


def search_work(n_literals: int, n_words: int, length: int) -> float:
    """The words that a full search would count if no bound ever helped."""
    clauses = sum(math.comb(n_literals, size) for size in range(1, min(length, n_literals) + 1))
    return float(min(clauses, 10**100)) * (n_words + WORDS_PER_CLAUSE)


def good_clause(bitsets: Bitsets, question: Question, floor: float, breadth: int) -> Found:
    """A quick search of the most promising branches. Its clause is empty if none beats `floor`."""
    return search_clauses((0, 1), bitsets, question, floor, breadth)


def best_clause(
    bitsets: Bitsets, question: Question, seed: Found, partitions: int | None, shared: Any = None
) -> Found:
    """The best clause of all, or `seed` if none is better. `shared` is the bitsets on a cluster."""
    if partitions is None:
        work = search_work(len(bitsets.bits), len(bitsets.rows), question.length)
        if work < WORK_WORTH_SPREADING or thread_count() == 1:
            found = search_clauses((0, 1), bitsets, question, seed.score)
            return found if found.clause else seed
        partitions = thread_count() * min(
            round(2 * work / WORK_WORTH_SPREADING), PARTITIONS_PER_THREAD
        )
    parts = [(part, partitions) for part in range(partitions)]
    results = map_tasks(
        search_clauses, parts, shared() if shared else bitsets, question, seed.score
    )
    found = max(results, key=lambda each: (each.score, -each.rank))
    return found if found.clause else seed


def search_clauses(
    partition: tuple[int, int], bitsets: Bitsets, question: Question, floor: float, breadth: int = 0
) -> Found:
    """Search the clauses whose first literal falls to partition i of n."""
    (n_literals, n_words), length = bitsets.bits.shape, question.length
    path, options = np.zeros(length, NODE), np.zeros((length, n_literals), NODE)
    covers, winner = np.empty((length, n_words), np.uint64), np.full(length, -1)
    covers[0] = bitsets.rows & ~question.covered
    caught, alarms = bitsets.count(question.covered)
    path[0] = (0, question.aim.events - caught, question.aim.others - alarms, 0, 0)
    options["literal"][0], options["caught"][0] = np.arange(n_literals), question.aim.events
    with _stop_at(question.deadline) as stop:
        value, rank = descend(
            bitsets.bits, bitsets.strata, bitsets.n_event_strata,
            question.aim, caught, alarms, question.literals_used,
            path, options, covers, breadth, *partition, floor, winner, stop,
        )  # fmt: skip
    return Found(value, tuple(sorted(place for place in winner.tolist() if place >= 0)), rank)


@contextmanager
def _stop_at(deadline: float) -> Iterator[np.ndarray]:
    """A flag that the kernel watches, since it cannot read a clock."""
    if deadline == math.inf:
        yield _NEVER
        return
    stop = np.array([time.time() >= deadline])
    timer = threading.Timer(deadline - time.time(), stop.fill, [True])
    timer.start()
    try:
        yield stop
    finally:
        timer.cancel()
