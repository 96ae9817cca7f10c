"""Measures of discrimination, calibration and use.

`weights` has a row for each resample of the patients, and the result a value for each.
"""

import numpy as np
import pandas as pd
from scipy.stats import chi2

from immuno_dask.wilson import wilson

AHL_SHARES = 2 ** np.arange(5)


def resample(patients: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Row weights: first the data as it is, then `count` bootstrap draws of whole patients."""
    ids, owner = np.unique(patients, return_inverse=True)
    random = np.random.default_rng(seed)
    weights = np.ones((1 + count, len(patients)), np.float32)
    for draw in weights[1:]:
        draw[:] = np.bincount(random.integers(len(ids), size=len(ids)), minlength=len(ids))[owner]
    return weights


def auc(events: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that an event outscores a non-event, with ties as half."""
    levels, rank = np.unique(scores, return_inverse=True)
    areas = []
    for draw in weights:
        others, hits = np.bincount(2 * rank + events, draw, 2 * len(levels)).reshape(-1, 2).T
        areas.append(_ratio(hits @ (np.cumsum(others) - others / 2), hits.sum() * others.sum()))
    return np.array(areas)


def brier(events: np.ndarray, risks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.array([np.average((risks - events) ** 2, weights=draw) for draw in weights])


def roc_points(events: np.ndarray, fired: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each resample, the false and true positive rates of the rules that are `fired`'s columns,
    in order from (0, 0) to (1, 1)."""
    with_ends = np.column_stack([np.zeros(len(events)), fired, np.ones(len(events))])
    flagged = [
        weights @ (with_ends * side[:, None]).astype(np.float32) for side in (~events, events)
    ]
    rates = np.array([_ratio(counts, counts[:, -1:]) for counts in flagged])
    return np.take_along_axis(rates, np.lexsort(rates[::-1])[None], axis=-1)


def family_auc(events: np.ndarray, fired: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The area under the line through a family's points, as in the DNF paper."""
    false_rate, true_rate = roc_points(events, fired, weights)
    return np.trapezoid(true_rate, false_rate)


def proportions(
    events: np.ndarray, flagged: np.ndarray, patients: np.ndarray
) -> dict[str, tuple[float, float, float]]:
    """Sensitivity, specificity and predictive values. Intervals count patients, not rows."""
    among = {"sensitivity": events, "specificity": ~events, "ppv": flagged, "npv": ~flagged}
    results = dict.fromkeys(among, (np.nan, np.nan, np.nan))
    for name, rows in among.items():
        if rows.any():
            share = (events == flagged)[rows].mean()
            results[name] = share, *wilson(share, len(np.unique(patients[rows])))
    return results


def adapted_hosmer_lemeshow(
    events: np.ndarray, flagged: np.ndarray, seed: int
) -> tuple[float, float]:
    """The DNF paper's calibration statistic for yes/no predictions, and its p-value on 4 df.

    Five bins get the predicted events in the ratio 1:2:4:8:16, and are filled to about equal size
    with random predicted non-events. It sums (observed − predicted)² / predicted over the bins.
    """
    random = np.random.default_rng(seed)
    yes, no = (random.permutation(events[side]) for side in (flagged, ~flagged))
    predicted = _deal(len(yes), AHL_SHARES)
    if not predicted.all():
        return np.nan, np.nan
    fillers = _deal(len(no), np.maximum(len(events) / len(AHL_SHARES) - predicted, 1e-9))
    bins = np.arange(len(AHL_SHARES))
    observed = np.bincount(np.r_[bins.repeat(predicted), bins.repeat(fillers)], np.r_[yes, no])
    statistic = float(((observed - predicted) ** 2 / predicted).sum())
    return statistic, float(chi2.sf(statistic, len(AHL_SHARES) - 1))


def calibration(events: np.ndarray, risks: np.ndarray, bins: int = 10) -> pd.DataFrame:
    """Predicted and observed risk in groups of about equal size."""
    edges = np.quantile(risks, np.linspace(0, 1, bins + 1)[1:-1])
    rows = pd.DataFrame({"predicted": risks, "observed": events})
    return rows.groupby(np.searchsorted(edges, risks)).mean()


def net_benefit(events: np.ndarray, flagged: np.ndarray, threshold: float) -> float:
    """True positives a patient, less false ones at the odds of the risk that warrants acting."""
    return (flagged & events).mean() - (flagged & ~events).mean() * threshold / (1 - threshold)


def _ratio(top: np.ndarray, bottom: np.ndarray | np.number) -> np.ndarray:
    return top.astype(float) / np.where(bottom > 0, bottom, np.nan)


def _deal(total: int, shares: np.ndarray) -> np.ndarray:
    return np.diff(np.round(total * np.cumsum(shares) / shares.sum()), prepend=0).astype(int)
