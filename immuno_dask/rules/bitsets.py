"""A training table as one bitset for each literal.

Rows are sorted into strata that share an outcome and a weight, each in whole words of its own, so
that a weighted count is a few runs of popcounts. A row of weight 5 stands in strata 1 and 4.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from immuno_dask.rules.candidates import Vocabulary
from immuno_dask.rules.literal import Column, Literal, as_frame

WEIGHT_STEPS = 2**12  # fractional weights are rounded to this many steps of their mean

Stratum = tuple[bool, int]  # whether its rows are events, and their weight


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


def pack(
    table: Any, events: np.ndarray, weights: np.ndarray | None, vocabulary: Vocabulary
) -> Bitsets:
    """Pack a pandas or Dask DataFrame."""
    counts, unit = _whole(weights, len(events))
    powers = [1 << bit for bit in range(int(counts.max()).bit_length())]
    strata = [(outcome, power) for outcome in (True, False) for power in powers]
    pack_table = _pack_in_memory if isinstance(table, pd.DataFrame) else _pack_where_it_lies
    literals, blocks = pack_table(
        table, events, counts, None if weights is None else counts, strata, vocabulary
    )
    ends = np.cumsum([0] + [block.shape[1] for block in blocks])
    packed = np.hstack(blocks)
    layout = np.column_stack([ends[:-1], ends[1:], powers * 2])
    return Bitsets(tuple(literals), packed[1:], packed[0], layout, len(powers), unit).distinct()


def unpack(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(bits.view(np.uint8))


def _whole(weights: np.ndarray | None, n_rows: int) -> tuple[np.ndarray, float]:
    """Whole weights count rows. Others are relative, and scaled to a mean of one row."""
    if weights is None:
        return np.ones(n_rows, np.int64), 1
    if (weights == weights.round()).all():
        return weights.astype(np.int64), 1
    steps = np.ceil(weights / weights[weights > 0].mean() * WEIGHT_STEPS - 0.5).astype(np.int64)
    steps = np.maximum(steps, weights > 0)
    divisor = np.gcd.reduce(steps)
    return steps // divisor, divisor / WEIGHT_STEPS


def _pack_in_memory(
    table: pd.DataFrame,
    events: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray | None,
    strata: list[Stratum],
    vocabulary: Vocabulary,
) -> tuple[list[Literal], list[np.ndarray]]:
    packer = _Packer(events, counts, strata)
    literals = []
    for name in sorted(table.columns):
        column = Column(table[name])
        offered = vocabulary.literals(column, weights)
        packer.add(column, offered)
        literals += offered
    return literals, packer.blocks()


def _pack_where_it_lies(
    table: Any,
    events: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray | None,
    strata: list[Stratum],
    vocabulary: Vocabulary,
) -> tuple[list[Literal], list[np.ndarray]]:
    """A task for each column finds its literals, then a task for each partition packs them."""
    from dask import compute, delayed

    parts = table.to_delayed()
    offer = delayed(_offer_literals)
    columns = [[part[name] for part in parts] for name in sorted(table.columns, key=str)]
    offered, lengths = compute(
        [offer(pieces, vocabulary, weights) for pieces in columns], list(map(delayed(len), parts))
    )
    ends = np.cumsum(lengths)[:-1]
    pieces = zip(parts, np.split(events, ends), np.split(counts, ends), strict=True)
    shared = delayed(offered, traverse=False)
    packed = compute(*(delayed(_pack_partition)(*piece, strata, shared) for piece in pieces))
    literals = [literal for column in offered for literal in column]
    return literals, [np.hstack(blocks) for blocks in zip(*packed, strict=True)]


def _offer_literals(
    pieces: list[pd.Series], vocabulary: Vocabulary, weights: np.ndarray | None
) -> list[Literal]:
    return vocabulary.literals(Column(pd.concat(pieces)), weights)


def _pack_partition(
    table: pd.DataFrame,
    events: np.ndarray,
    counts: np.ndarray,
    strata: list[Stratum],
    offered: list[list[Literal]],
) -> list[np.ndarray]:
    table, packer = as_frame(table), _Packer(events, counts, strata)
    for literals in filter(None, offered):
        packer.add(Column(table[literals[0].column]), literals)
    return packer.blocks()


class _Packer:
    """Collects bitsets, the first of which marks every row."""

    def __init__(self, events: np.ndarray, counts: np.ndarray, strata: list[Stratum]) -> None:
        members = [np.flatnonzero((events == e) & (counts & power > 0)) for e, power in strata]
        padded = [np.append(rows, np.full(-len(rows) % 64, -1)) for rows in members]
        self.order = np.concatenate(padded)
        self.ends = np.cumsum([len(rows) // 64 for rows in padded])
        self.packed = [np.packbits(self.order >= 0).view(np.uint64)]

    def add(self, column: Column, literals: list[Literal]) -> None:
        if len(self.order):
            column = column.take(self.order)
        for literal in literals:
            holds = literal.holds(column)[: len(self.order)]
            self.packed.append(np.packbits(holds).view(np.uint64) & self.packed[0])

    def blocks(self) -> list[np.ndarray]:
        """The words of each stratum."""
        return np.split(np.array(self.packed), self.ends[:-1], axis=1)
