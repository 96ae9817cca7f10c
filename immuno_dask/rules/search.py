"""Rules built and improved one clause at a time."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from immuno_dask.errors import InputError
from immuno_dask.rules.bitsets import Bitsets
from immuno_dask.rules.clauses import (
    WORK_WORTH_SPREADING,
    Found,
    Places,
    Question,
    best_clause,
    good_clause,
    search_work,
)
from immuno_dask.rules.objective import Objective, score
from immuno_dask.runtime.tasks import map_tasks, share

Draft = tuple[Places, ...]  # a rule, as the search holds it
Finder = Callable[[Question, float], Found]

BREADTH = 6
# A greedy first clause tends to be too broad, so some starts make false alarms dearer.
TILTS = (1, 2, 4, 16)
TILTS_FOR_A_MINIMUM = (1 / 64, 1 / 16, 1 / 4, 1 / 2, 64)
QUICK_CLAUSES_PER_LITERAL = 2000  # roughly, over all the starts
POLISH_WORK = 4e9
MAX_WORK = 1e15


@dataclass(frozen=True)
class Limits:
    clauses: int
    clause_length: int
    literals: int


@dataclass(frozen=True)
class Search:
    bitsets: Bitsets
    aim: Objective
    limits: Limits
    deadline: float = math.inf
    partitions: int | None = None

    @property
    def out_of_time(self) -> bool:
        return time.time() >= self.deadline

    def check_clock(self) -> None:
        if self.out_of_time:
            raise TimeoutError

    @property
    def ceiling(self) -> float:
        """A score that no rule exceeds: that of one faultless literal, or of no rule."""
        return max(score(self.aim, self.aim.events, 0, 1), self.score(()))

    def score(self, draft: Draft) -> float:
        counts = self.bitsets.count(self.bitsets.cover(draft))
        return score(self.aim, *counts, sum(map(len, draft)))

    def greedy(self) -> Draft:
        """Add the best clause of all until none pays for its literals."""
        self.refuse_if_endless()
        find = self._full_finder()
        draft: Draft = ()
        while grown := self._extend(draft, self.score(draft), find):
            draft = grown
        return draft

    def sketch(self) -> Draft:
        """The best rule that quick searches reach from several starts."""
        tilts = TILTS + TILTS_FOR_A_MINIMUM * self.aim.has_minimum
        n_literals, n_words = self.bitsets.bits.shape
        if QUICK_CLAUSES_PER_LITERAL * search_work(n_literals, n_words, 1) > WORK_WORTH_SPREADING:
            return max(map_tasks(sketch_rule, tilts, share(self)), key=self.score)
        return max((sketch_rule(tilt, self) for tilt in tilts), key=self.score)

    def refine(self, work: float = POLISH_WORK) -> Draft:
        """Improve a sketch with full searches, over as many literals as `work` allows."""
        sketch = self.sketch()
        kept = self._shortlist(sketch, work)
        narrowed = replace(self, bitsets=self.bitsets.keep(kept))
        draft = tuple(tuple(map(kept.index, clause)) for clause in sketch)
        draft = max(draft, narrowed.greedy(), key=narrowed.score)
        draft = narrowed.improve(draft, narrowed._full_finder())
        return tuple(tuple(kept[place] for place in clause) for clause in draft)

    def improve(self, draft: Draft, find: Finder | None = None) -> Draft:
        """Add, drop or replace a clause, until none of these helps."""
        find = find or self._quick
        best, settled = self.score(draft), set()
        while not self.out_of_time:
            # Leaving out nothing comes last, since a full search for a new clause is the slowest
            rests = [draft[:place] + draft[place + 1 :] for place in range(len(draft) + 1)]
            rest = next((each for each in rests if frozenset(each) not in settled), None)
            if rest is None:
                break
            settled.add(frozenset(rest))
            if (dropped := self.score(rest)) > best:
                draft, best = rest, dropped
            if grown := self._extend(rest, best, find):
                draft, best = grown, self.score(grown)
        return draft

    def refuse_if_endless(self) -> None:
        n_literals, n_words = self.bitsets.bits.shape
        length = self.limits.clause_length
        if self.deadline == math.inf and search_work(n_literals, n_words, length) > MAX_WORK:
            raise InputError(
                f"Searching every clause of up to {length} of these {n_literals:,} literals could "
                "take days. Lower max_clause_length or quantiles, use fewer columns, set "
                "time_limit, or use search='refine'."
            )

    def _extend(self, draft: Draft, floor: float, find: Finder) -> Draft | None:
        """`draft` and one more clause, if that scores above `floor`."""
        used = sum(map(len, draft))
        length = min(self.limits.clause_length, self.limits.literals - used)
        if length < 1 or len(draft) >= self.limits.clauses or self.out_of_time:
            return None
        question = Question(self.aim, self.bitsets.cover(draft), used, length, self.deadline)
        clause = find(question, floor).clause
        return (*draft, clause) if clause else None

    def _quick(self, question: Question, floor: float) -> Found:
        return good_clause(self.bitsets, question, floor, BREADTH)

    def _full_finder(self) -> Finder:
        shared = cache(partial(share, self.bitsets))  # sent once, and only if needed
        return lambda question, floor: best_clause(
            self.bitsets, question, self._quick(question, floor), self.partitions, shared
        )

    def _shortlist(self, draft: Draft, work: float) -> list[int]:
        """The rule's own literals, then those that best separate the rows, or the rows left."""
        count, n_words = self.bitsets.bits.shape
        while count > 1 and search_work(count, n_words, self.limits.clause_length) > work:
            count = count * 9 // 10
        if count == len(self.bitsets.bits) or self.out_of_time:
            return list(range(len(self.bitsets.bits)))
        merit = np.zeros(len(self.bitsets.bits))
        for rows in (self.bitsets.rows, self.bitsets.rows & ~self.bitsets.cover(draft)):
            counts = np.array([self.bitsets.count(bits & rows) for bits in self.bitsets.bits])
            shares = counts / np.maximum(self.bitsets.count(rows), 1)
            merit = np.maximum(merit, shares[:, 0] - shares[:, 1])
        own = {place for clause in draft for place in clause}
        return sorted(own | set(np.argsort(-merit, kind="stable")[:count].tolist()))


def sketch_rule(tilt: float, search: Search) -> Draft:
    return search.improve(replace(search, aim=search.aim.tilted(tilt)).improve(()))
