"""The literals that a column offers to the search."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError
from immuno_dask.rules.literal import Column, Literal, Value
from immuno_dask.tables.audit import MIN_LABELS_OF_AN_ID, is_free_text

QUARTILES = 4
MAX_CATEGORIES = 50  # the commonest are offered
MAX_DIGITS = 12
SLACK = 0.05  # a cut may move by this share of a bin's rows to reach a rounder number
OPERATORS = {None: (">", "<="), "high": (">",), "low": ("<=",)}
FLAGS = {None: (1, 0), "high": (1,), "low": (0,)}


@dataclass(frozen=True)
class Vocabulary:
    """How columns become literals."""

    quantiles: int | Mapping[str, int] = QUARTILES
    cut_points: Mapping[str, Sequence[float]] = field(default_factory=dict)
    directions: Mapping[str, str] = field(default_factory=dict)

    def literals(self, column: Column, weights: np.ndarray | None = None) -> list[Literal]:
        if column.series.dtype.kind in "mMc":
            raise InputError(
                f"{column.name!r} holds {column.series.dtype} values. "
                "Leave it out, or derive a number from it."
            )
        if holds_numbers(column):
            return self._thresholds(column, weights)
        if column.name in self.cut_points or column.name in self.directions:
            raise InputError(f"{column.name!r} holds categories: it has no cut point or direction.")
        return _categories(column, weights)

    def _thresholds(self, column: Column, weights: np.ndarray | None) -> list[Literal]:
        name, direction = column.name, self.directions.get(column.name)
        cuts = self.cut_points.get(name)
        if cuts is None:
            values, counts = tally(column, weights)
            if values.tolist() == [0, 1]:
                kind = bool if pd.api.types.infer_dtype(column.series) == "boolean" else int
                return [Literal(name, "=", kind(flag)) for flag in FLAGS[direction]]
            bins = self.quantiles
            cuts = round_cuts(
                values, counts, bins if isinstance(bins, int) else bins.get(name, QUARTILES)
            )
        return [Literal(name, op, cut) for cut in sorted(cuts) for op in OPERATORS[direction]]


def holds_numbers(column: Column) -> bool:
    if column.is_numeric or isinstance(column.series.dtype, pd.CategoricalDtype):
        return column.is_numeric
    return not any(isinstance(level, str) for level in column.levels()[1])


def tally(column: Column, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers in order, and the weight of each."""
    known = column.numbers()[column.known]
    if weights is None:
        return np.unique(known, return_counts=True)
    values, places = np.unique(known, return_inverse=True)
    counts = np.bincount(places, weights[column.known], len(values))
    return values[counts > 0], counts[counts > 0]


def round_cuts(values: np.ndarray, counts: np.ndarray, bins: int) -> list[float]:
    """Round numbers that cut a tally into about equal bins, or between each of a few values."""
    last = len(values) - 2  # a cut at the greatest value would split nothing
    if len(values) <= bins + 1:
        lows = highs = np.arange(last + 1)
    else:
        shares = np.cumsum(counts) / counts.sum()
        targets = np.arange(1, bins) + np.array([[-SLACK], [SLACK]])
        lows, highs = np.searchsorted(shares, targets / bins).clip(max=last)
    # Through text, so that a single-precision 0.1 is 0.1
    spans = zip(map(str, values[lows]), map(str, values[highs + 1]), strict=True)
    return sorted({_roundest(float(low), float(high)) for low, high in spans})


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`."""
    if low <= 0 < high:
        return 0
    if math.isinf(low):
        return math.floor(high - abs(high) - 1)
    if math.isinf(high):
        high = low + abs(low) + 1
    if low.is_integer() and high - low <= 1:
        return low
    coarsest = -math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(coarsest, coarsest + MAX_DIGITS):
        for cut in (round((low + high) / 2, digits), round(low, digits)):
            if low <= cut < high:
                return cut
    return round(low, digits)


def _categories(column: Column, weights: np.ndarray | None) -> list[Literal]:
    codes, levels = column.levels()
    _refuse_free_text(column, levels)
    counts = np.bincount(codes + 1, weights, len(levels) + 1)[1:]
    ranked = sorted(zip(-counts, map(str, levels), range(len(levels)), strict=True))
    common = [levels[place] for count, _, place in ranked if count][:MAX_CATEGORIES]
    texts = {level.strip() for level in levels if isinstance(level, str)}
    match_case = len({text.lower() for text in texts}) < len(texts)  # such as AA, Aa and aa
    if texts:
        common = list(dict.fromkeys(str(level).strip() for level in common))
    return [Literal(column.name, op, level, match_case) for op in ("=", "!=") for level in common]


def _refuse_free_text(column: Column, levels: list[Value]) -> None:
    if len(levels) < MIN_LABELS_OF_AN_ID or isinstance(column.series.dtype, pd.CategoricalDtype):
        return
    if is_free_text(len(levels), int(column.known.sum())) or _mostly_numbers(levels):
        raise InputError(
            f"{column.name!r} holds {len(levels):,} different texts, such as {str(levels[0])!r}. "
            "If it is an id, leave it out. If it holds numbers, convert it, as read_table does."
        )


def _mostly_numbers(levels: list[Value]) -> bool:
    return pd.to_numeric(pd.Series(levels), errors="coerce").notna().mean() > 0.5
