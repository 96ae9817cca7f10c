"""A training table as one bitset for each literal.

Rows are sorted into strata that share an outcome and a weight, each in whole words of its own, so
that a weighted count is a few runs of popcounts. A row of weight 5 stands in strata 1 and 4.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from immuno_dask.rules.literal import Literal


@dataclass(frozen=True)
class Bitsets:
    literals: tuple[Literal, ...]
    bits: np.ndarray  # literal × word
    rows: np.ndarray  # the bits that stand for a row, as against padding
    strata: np.ndarray  # a row for each: first word, end word and weight. Events come first.
    n_event_strata: int
    unit: float  # the number of rows that a weight of 1 stands for

    @cached_property
    def word_weights(self) -> np.ndarray:
        """Each word's weight as events (first row) and as non-events (second row)."""
        weights = np.zeros((2, len(self.rows)))
        for place, (start, stop, weight) in enumerate(self.strata):
            weights[int(place >= self.n_event_strata), start:stop] = weight
        return weights

    def row_weights(self) -> np.ndarray:
        """Like `word_weights`, for each bit."""
        return np.repeat(self.word_weights, 64, axis=1) * unpack(self.rows)

    def count(self, covered: np.ndarray) -> tuple[float, float]:
        """The weight of the events and of the non-events in a bitset."""
        events, others = (self.word_weights @ np.bitwise_count(covered)).tolist()
        return events, others

    def cover(self, clauses: Iterable[Sequence[int]]) -> np.ndarray:
        """The rows that meet any of the clauses."""
        covered = np.zeros_like(self.rows)
        for clause in clauses:
            covered |= np.bitwise_and.reduce(self.bits.take(clause, axis=0))
        return covered

    def keep(self, places: Sequence[int]) -> Self:
        literals = tuple(self.literals[place] for place in places)
        return replace(self, literals=literals, bits=self.bits.take(places, axis=0))

    def distinct(self) -> Self:
        """Without literals that are constant, or equivalent to an earlier one."""
        first = {self.rows.tobytes(): -1, np.zeros_like(self.rows).tobytes(): -1}
        for place, bits in enumerate(self.bits):
            first.setdefault(bits.tobytes(), place)
        return self.keep(list(first.values())[2:])


def unpack(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(bits.view(np.uint8))
