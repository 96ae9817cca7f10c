"""What a caller hands to `fit`, checked."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError, unknown
from immuno_dask.rules.literal import as_frame


@dataclass(frozen=True)
class Training:
    table: Any  # a pandas or Dask DataFrame
    events: np.ndarray
    weights: np.ndarray | None
    outcome: str
    classes: np.ndarray
    positive: int  # the event's place among the classes

    @classmethod
    def of(cls, table: Any, y: Any, weights: Any = None, pos_label: Any = None) -> Self:
        name = getattr(y, "name", None)
        labels = _labels(y)
        if len(labels) != len(table):
            raise InputError(f"There are {len(table):,} rows but {len(labels):,} outcomes.")
        codes, classes = pd.factorize(labels, sort=True)
        _require_two_classes(codes, classes)
        if pos_label is not None and pos_label not in classes.tolist():
            raise unknown("pos_label", pos_label, map(repr, classes.tolist()))
        positive = 1 if pos_label is None else classes.tolist().index(pos_label)
        events = codes == positive
        if weights is not None:
            weights = _check_weights(np.asarray(weights, float), events)
        outcome = "outcome" if name is None else str(name)
        return cls(table, events, weights, outcome, np.asarray(classes), positive)


def read_features(estimator: Any, X: Any, reset: bool = True) -> Any:
    """`X` as a table. Once fitted, named columns may come in any order, and others by position."""
    from sklearn.utils.validation import validate_data

    named = hasattr(X, "columns")
    if named and hasattr(X, "map_partitions"):
        table = X if reset else as_frame(X.compute())
    elif named:
        table = as_frame(X if isinstance(X, pd.DataFrame) else X.to_pandas())
    else:
        if not reset and hasattr(estimator, "feature_names_in_"):
            return _by_position(np.asarray(X, object), estimator.feature_names_in_)
        X = np.asarray(X, object) if isinstance(X, list) else X
        table = as_frame(
            validate_data(estimator, X, reset=reset, dtype=None, ensure_all_finite=False)
        )
    if named and reset:
        estimator.feature_names_in_ = np.array(list(map(str, table.columns)), object)
        estimator.n_features_in_ = len(table.columns)
    elif named and not hasattr(estimator, "feature_names_in_"):
        table = _by_position(table, [f"x{place}" for place in range(estimator.n_features_in_)])
    return table


def _by_position(values: Any, names: Any) -> pd.DataFrame:
    if values.ndim != 2 or values.shape[1] != len(names):
        raise InputError(f"Expected rows of {len(names)} columns, not the shape {values.shape}.")
    return pd.DataFrame(values).set_axis(names, axis=1).infer_objects()


def _labels(y: Any) -> Any:
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    y = y.compute() if hasattr(y, "compute") else y
    if isinstance(y, pd.Series):
        return y.to_numpy()
    labels = np.asarray(y)
    if isinstance(y, list) and labels.ndim == 1 and labels.dtype.kind == "U":
        return np.asarray(y, object)  # or a NaN among texts would become the text "nan"
    if labels.ndim == 1:
        return labels
    from sklearn.utils.validation import column_or_1d

    return column_or_1d(labels, warn=True)


def _require_two_classes(codes: np.ndarray, classes: np.ndarray) -> None:
    if missing := np.count_nonzero(codes < 0):
        raise InputError(f"The outcome is missing (NaN) in {missing:,} rows. Leave those rows out.")
    if len(classes) < 2:
        raise InputError(f"A rule needs two outcomes, but there is one class or none: {classes}.")
    if len(classes) > 2:
        fractional = classes.dtype.kind == "f" and (classes != classes.round()).any()
        raise InputError(
            "Only binary classification is supported. The outcome "
            + ("is continuous." if fractional else f"has {len(classes)} values.")
            + " Turn it into a yes or no, or use OneVsRestClassifier."
        )


def _check_weights(weights: np.ndarray, events: np.ndarray) -> np.ndarray:
    if weights.shape != events.shape:
        raise InputError(f"sample_weight has the shape {weights.shape}, not {events.shape}.")
    if not ((weights >= 0) & (weights <= 1e9)).all():
        raise InputError("Each sample_weight must be a number from 0 to 1e9.")
    if not (weights[events].any() and weights[~events].any()):
        raise InputError("Every weight in one class is zero. A rule needs both classes.")
    return weights
