"""Columns that would mislead a model: ids, dates, and the outcome in disguise."""

import math
import re

import numpy as np
import pandas as pd

from immuno_dask.tables.values import MAX_CODES

ID_NAME = re.compile(
    r"(.*[ ._-])?id|id[ ._-].*|(id)?(patient|subject|participant)|mrn|sno|pid"
    r"|(patient|subject|participant|record|study|sample|case|pat|pt|u?subj)"
    r"[ ._-]?(id|no|nr|num|number)",
    re.IGNORECASE,
)
DATE = (
    r"\d{1,4}[-/.](?:\d\d?|[A-Za-z]{3,9})[-/.]\d{2,4}(?:[ T].*)?"
    r"|(?:\d\d? \w{3,9}|\w{3,9} \d\d?,) \d{4}"
)
MIN_LABELS_OF_AN_ID = 20
MIN_VALUES_OF_A_NAMED_ID = 5
CHANCE = 1e-6  # a small table may be split this well by luck


def is_named_id(column: pd.Series) -> bool:
    return (
        bool(ID_NAME.fullmatch(str(column.name))) and column.nunique() >= MIN_VALUES_OF_A_NAMED_ID
    )


def is_free_text(n_labels: int, n_rows: int) -> bool:
    return n_labels >= MIN_LABELS_OF_AN_ID and 2 * n_labels > n_rows


def why_unusable(column: pd.Series) -> str | None:
    """Why a column cannot be a feature, if it cannot."""
    known = column.dropna()
    if known.empty:
        return "empty"
    if column.dtype.kind in "iufb":
        is_id = _counts_rows(known.to_numpy(float))
    else:
        known = known.astype(str)
        if column.dtype.kind in "mM" or known.str.fullmatch(DATE).mean() > 0.5:
            return "dates"
        all_differ = known.nunique() == len(known) >= MIN_VALUES_OF_A_NAMED_ID
        is_id = all_differ or is_free_text(known.nunique(), len(known))
    if is_id or is_named_id(column):
        return "an id or free text"
    return "constant" if known.nunique() == 1 else None


def giveaway(column: pd.Series, events: np.ndarray) -> float:
    """The balanced accuracy that one column reaches alone, counting its gaps as a value.

    It is 0.5 for a table so small that luck could explain any figure.
    """
    n_events = int(events.sum())
    if math.comb(len(events), min(n_events, len(events) - n_events, 30)) < 1 / CHANCE:
        return 0.5
    places, values = column.factorize(sort=True)
    lean = np.bincount(places + 1, np.where(events, 1 / n_events, -1 / (len(events) - n_events)))
    if column.dtype.kind not in "iuf" or len(values) <= MAX_CODES:
        return 0.5 + lean.clip(min=0).sum() / 2
    below = np.append(0, np.cumsum(lean[1:]))  # one cut, with the gaps on either side
    return 0.5 + max(np.abs(below).max(), np.abs(below + lean[0]).max()) / 2


def _counts_rows(numbers: np.ndarray) -> bool:
    consecutive = bool((np.diff(numbers) == 1).all())
    return consecutive and numbers[0] in (0, 1) and len(numbers) >= MIN_LABELS_OF_AN_ID
