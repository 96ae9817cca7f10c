"""Held-out balanced accuracy (and literals) of rule learners on the same five folds.

    python benchmarks/rules_accuracy.py DATA_FOLDER immuno-dask

The peers need an older NumPy, so run them from an environment of their own:

    pip install 'numpy<2' 'pandas<3' pyreadstat pystreed==1.4.0 imodels==3.0.4 six \\
        wittgenstein==0.3.5 aix360==0.3.0 cvxpy ecos fastsrs==0.1.2
"""

import argparse
import warnings
from itertools import chain
from pathlib import Path

import numpy as np
from rules_peers import PEERS, binarise
from rules_tables import TABLES, folds
from sklearn.metrics import balanced_accuracy_score


def held_out(learner, train, y, test):
    """Predictions for `test`, and the number of literals behind them."""
    if learner == "immuno-dask":
        from immuno_dask import DNFClassifier

        model = DNFClassifier().fit(train, y)
        return model.predict(test), model.rule_.n_literals
    fit, resample = PEERS[learner]
    X, X_test, names = binarise(train, test)
    with warnings.catch_warnings(action="ignore"):
        predict, literals = fit(*resample(X, y), names)
        return np.asarray(predict(X_test), int), literals


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("learners", nargs="+", choices=["immuno-dask", *PEERS])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--repeats", type=int, default=1, help="shuffles of the folds")
    arguments = parser.parse_args()
    print("| learner |", " | ".join(arguments.tables), "| mean |")
    for learner in arguments.learners:
        means = []
        for table in arguments.tables:
            results = []
            shuffles = (folds(table, arguments.folder, seed) for seed in range(arguments.repeats))
            for train, y, test, truth in chain.from_iterable(shuffles):
                predicted, literals = held_out(learner, train, y, test)
                results.append((balanced_accuracy_score(truth, predicted), literals))
            means.append(np.mean(results, axis=0))
        cells = [f"{accuracy:.3f} ({n:.1f})" for accuracy, n in [*means, np.mean(means, axis=0)]]
        print(f"| {learner} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
