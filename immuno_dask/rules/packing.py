"""From a pandas or Dask DataFrame to bitsets."""

from itertools import product, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from immuno_dask.rules.bitsets import Bitsets
from immuno_dask.rules.candidates import Vocabulary
from immuno_dask.rules.literal import Column, Literal, as_frame

WEIGHT_STEPS = 2**12  # fractional weights are rounded to this many steps of their mean

Packed = tuple[list[Literal], list[np.ndarray]]  # the literals, and the words of each stratum


class _Rows(NamedTuple):
    events: np.ndarray
    counts: np.ndarray  # whole weights
    powers: list[int]  # the weights of the strata


def pack(
    table: Any, events: np.ndarray, weights: np.ndarray | None, vocabulary: Vocabulary
) -> Bitsets:
    counts, unit = _whole(weights, len(events))
    powers = [1 << bit for bit in range(int(counts.max()).bit_length())]
    pack_table = _pack_in_memory if isinstance(table, pd.DataFrame) else _pack_where_it_lies
    literals, blocks = pack_table(
        table, _Rows(events, counts, powers), vocabulary, None if weights is None else counts
    )
    ends = np.cumsum([0] + [block.shape[1] for block in blocks])
    packed = np.hstack(blocks)
    layout = np.column_stack([ends[:-1], ends[1:], powers * 2])
    return Bitsets(tuple(literals), packed[1:], packed[0], layout, len(powers), unit).distinct()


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
    table: pd.DataFrame, rows: _Rows, vocabulary: Vocabulary, weights: np.ndarray | None
) -> Packed:
    packer = _Packer(rows)
    literals = []
    for name in sorted(table.columns):
        column = Column(table[name])
        offered = vocabulary.literals(column, weights)
        packer.add(column, offered)
        literals += offered
    return literals, packer.blocks()


def _pack_where_it_lies(
    table: Any, rows: _Rows, vocabulary: Vocabulary, weights: np.ndarray | None
) -> Packed:
    """A task for each column finds its literals, then a task for each partition packs them."""
    from dask import compute, delayed

    parts = table.to_delayed()
    offer = delayed(_offer_literals)
    columns = [[part[name] for part in parts] for name in sorted(table.columns, key=str)]
    offered, lengths = compute(
        [offer(pieces, vocabulary, weights) for pieces in columns], list(map(delayed(len), parts))
    )
    ends = np.cumsum(lengths)[:-1]
    own = map(_Rows, np.split(rows.events, ends), np.split(rows.counts, ends), repeat(rows.powers))
    shared = delayed(offered, traverse=False)
    packed = compute(*map(delayed(_pack_partition), parts, own, repeat(shared)))
    literals = [literal for column in offered for literal in column]
    return literals, [np.hstack(blocks) for blocks in zip(*packed, strict=True)]


def _offer_literals(
    pieces: list[pd.Series], vocabulary: Vocabulary, weights: np.ndarray | None
) -> list[Literal]:
    return vocabulary.literals(Column(pd.concat(pieces)), weights)


def _pack_partition(
    table: pd.DataFrame, rows: _Rows, offered: list[list[Literal]]
) -> list[np.ndarray]:
    table, packer = as_frame(table), _Packer(rows)
    for literals in filter(None, offered):
        packer.add(Column(table[literals[0].column]), literals)
    return packer.blocks()


class _Packer:
    """Collects bitsets, the first of which marks every row."""

    def __init__(self, rows: _Rows) -> None:
        members = [
            np.flatnonzero((rows.events == event) & (rows.counts & power > 0))
            for event, power in product((True, False), rows.powers)
        ]
        padded = [np.append(each, np.full(-len(each) % 64, -1)) for each in members]
        self.order = np.concatenate(padded)
        self.ends = np.cumsum([len(each) // 64 for each in padded])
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
