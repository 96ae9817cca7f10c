"""The seven classifiers that the DNF paper compares its rules with.

Each takes the training rows, their outcomes and a seed, and returns a fitted model. None costs more
than its rows' share, so that a large study cannot hang.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

BATCH = 200
NETWORK_STEPS = 300
MAX_EPOCHS = 60
ROWS_PER_TREE = 10_000


def naive_bayes(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    return MultinomialNB().fit(X, y)  # on indicators of bins, this is categorical naive Bayes


def svm(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    machine = LinearSVC(C=0.1, dual=False, class_weight="balanced")
    return CalibratedClassifierCV(machine, cv=2, ensemble=False).fit(X.astype(float), y)


def neural_network(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    batch = min(BATCH, len(y))
    network = MLPClassifier(
        (16,), alpha=0.1, batch_size=batch, learning_rate_init=0.003,
        random_state=np.random.RandomState(seed),
    )  # fmt: skip
    for _ in range(min(MAX_EPOCHS, 2 + math.ceil(NETWORK_STEPS * batch / len(y)))):
        network.partial_fit(X, y, classes=[False, True])  # stopping early is the regulariser
    return network


def logistic(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    return LogisticRegression(solver="newton-cholesky").fit(X.astype(float), y)


def boosted_logistic(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    stumps = HistGradientBoostingClassifier(
        max_depth=1, learning_rate=0.2, min_samples_leaf=5, early_stopping=False, random_state=seed
    )
    return stumps.fit(X, y)


def random_tree(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    tree = DecisionTreeClassifier(max_features="sqrt", min_samples_leaf=5, random_state=seed)
    return tree.fit(X, y)


def random_forest(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    rows = min(len(y), ROWS_PER_TREE)
    return RandomForestClassifier(min_samples_leaf=5, max_samples=rows, random_state=seed).fit(X, y)


COMPARATORS: dict[str, Callable[[np.ndarray, np.ndarray, int], Any]] = {
    "Naive Bayes": naive_bayes,
    "SVM": svm,
    "Neural network": neural_network,
    "Logistic": logistic,
    "Boosted logistic": boosted_logistic,
    "Random tree": random_tree,
    "Random forest": random_forest,
}
