"""The classifiers that `prognosis` offers by name."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from immuno_dask.errors import InputError, unknown
from immuno_dask.prediction.logistic import OneVersusAll

NAMED = ("logistic", "nonlinear")


def choose(classifier: Any) -> Any:
    if isinstance(classifier, str):
        if classifier not in NAMED:
            raise unknown("classifier", classifier, NAMED)
        if classifier == "logistic":
            return OneVersusAll()
        from immuno_dask.prediction.nonlinear import Nonlinear  # a second of imports

        return Nonlinear()
    if isinstance(classifier, type) or not (
        hasattr(classifier, "fit") and hasattr(classifier, "predict")
    ):
        raise InputError("classifier must be a name or a scikit-learn classifier, such as SVC().")
    return classifier


def fit_classifier(data: tuple[np.ndarray, np.ndarray], classifier: Any) -> Any:
    X, y = data
    if not len(y):
        raise InputError("No training trajectory reached an outcome, so there is nothing to learn.")
    if not isinstance(classifier, OneVersusAll):
        # A lone example breaks the stratified splits inside many classifiers.
        lone = np.bincount(y)[y] == 1
        X, y = np.concatenate([X, X[lone]]), np.concatenate([y, y[lone]])
        if len(np.unique(y)) == 1:
            classifier = DummyClassifier()
    return clone(classifier).fit(X, y)
