"""The rule learner's speed: beside its peers, on two workers, on a million rows, against a clock.

python benchmarks/rules_speed.py peers DATA_FOLDER    # needs pystreed, wittgenstein and pyfim
python benchmarks/rules_speed.py workers
python benchmarks/rules_speed.py million
python benchmarks/rules_speed.py time-limit DATA_FOLDER
"""

import resource
import sys
import time
import warnings
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
from rules_peers import PEERS, binarise
from rules_tables import folds

from immuno_dask import DNFClassifier


def seconds(function, *arguments, repeats=1):
    """The least wall time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def planted(n_rows, n_columns):
    """Normal columns, and a rule over five of them with 10% of its labels flipped."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_columns, n_rows)).T, copy=False).add_prefix("x")
    truth = ((X.x0 > 0) & (X.x1 > 0)) | ((X.x2 > 0) & (X.x3 > 0) & (X.x4 <= 0))
    return X, truth ^ (random.random(n_rows) < 0.1)


def peers(folder):
    """Our time includes making literals from the raw table. The peers' does not."""
    import fim

    sys.modules["pystreed.survival_analysis"] = MagicMock()  # unused, and needs an old scikit-learn
    warnings.simplefilter("ignore")
    for table in ("support2", "stroke"):
        times = []
        for train, y, test, _ in folds(table, Path(folder)):
            X, _, names = binarise(train, test)
            theirs = [
                seconds(fit, *resample(X, y), names, repeats=repeats)
                for (fit, resample), repeats in [(PEERS["streed-7"], 3), (PEERS["irep"], 1)]
            ]
            times.append([seconds(DNFClassifier().fit, train, y, repeats=3), *theirs])
        ours, tree, irep = np.mean(times, axis=0)
        print(
            f"{table}: {ours:.3f} s; pystreed {tree:.3f} s ({tree / ours:.1f}×); "
            f"IREP {irep:.2f} s ({irep / ours:.0f}×)"
        )
    train, y, test, _ = folds("support2", Path(folder))[0]
    rows = [np.flatnonzero(row).tolist() for row in binarise(train, test)[0]]
    listing = seconds(lambda: fim.eclat(rows, supp=-1, zmax=4, report="#", algo="b"))
    ours = seconds(DNFClassifier(1, 4, penalty=0, search="greedy").fit, train, y, repeats=3)
    print(f"best clause of 4: {ours:.3f} s; pyfim {listing:.2f} s ({listing / ours:.0f}×)")


def workers(n_columns=75):
    from immuno_dask.runtime.clusters import connect

    X, y = planted(20_000, int(n_columns))
    times, rules = [], set()
    for count in (1, 2):
        with connect(None, count):
            DNFClassifier(partitions=8).fit(X[:100], y[:100])  # the workers load their kernels
            model = DNFClassifier(max_clause_length=4, search="greedy")
            times.append(seconds(model.fit, X, y))
            rules.add(model.rule_)
    print(f"one worker {times[0]:.1f} s, two {times[1]:.1f} s ({times[0] / times[1]:.2f}×)")
    print("the same rule" if len(rules) == 1 else "DIFFERENT RULES")


def million():
    X, y = planted(1_000_000, 100)
    model, before = DNFClassifier(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    taken = seconds(model.fit, X, y)
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(f"{taken:.1f} s, and {grown / 1e6:.2f} GB beyond the table\n{model.rule_}")


def time_limit(folder):
    train, y, _, _ = folds("support2", Path(folder))[0]
    for settings in ({"search": "exact"}, {"search": "greedy", "max_clause_length": 7}):
        for limit in (1, 5):
            model = DNFClassifier(**settings, time_limit=limit)
            print(
                f"{settings}, {limit} s: {seconds(model.fit, train, y):.2f} s, gap {model.gap_:.3f}"
            )


if __name__ == "__main__":
    parts = {"peers": peers, "workers": workers, "million": million, "time-limit": time_limit}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
