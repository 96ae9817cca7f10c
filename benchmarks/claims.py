"""Check the statistical claims at full size.

python benchmarks/claims.py [reference] [nonlinear] [earliest]
"""

import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import immuno_dask as imd

REFERENCE = Path(__file__).parents[1] / "tests" / "data" / "accuracy.csv"
DEATHS = ["aseptic_death", "septic_death"]


def reference(simulate):
    """Against values from an independent solver."""
    gaps = []
    for (model, v), rows in pd.read_csv(REFERENCE).groupby(["model", "variability"]):
        paired = simulate(model, patients=65_536, ics=1, paired=True, variability=v).load()
        for noise, same in rows.groupby("noise"):
            found = imd.prognosis(paired, same.t_c, noise=noise)
            gaps += [
                ("accuracy", model, v, gap)
                for gap in found.accuracy.values - same.logistic_accuracy
            ]
        gaps.append(
            ("unresolved", model, v, found.unresolved_share.item() - rows.unresolved_share.iloc[0])
        )
        # The more the patients vary, the more of them a steady estimate needs.
        patients, ics = (8000, 250) if v > 0.1 else (1500 if v else 1, 1000)
        guess = imd.best_guess(simulate(model, patients=patients, ics=ics, variability=v))
        gaps.append(("best guess", model, v, guess.best_guess.item() - rows.best_guess.iloc[0]))
    table = pd.DataFrame(gaps, columns=["figure", "model", "v", "gap"])
    print(
        table.loc[table.gap.abs().sort_values().index]
        .groupby("figure")
        .tail(3)
        .sort_values("figure")
        .round(4)
    )


def nonlinear(simulate):
    """At t_c = 0 with 100,000 training rows."""
    for number, v in np.ndindex(6, 3):
        model, v = f"model{number + 1}", (0, 0.05, 0.2)[v]
        paired = simulate(model, patients=200_000, ics=1, paired=True, variability=v)
        found = imd.prognosis(paired, train=100_000, classifier="nonlinear").accuracy.item()
        crossed = [
            simulate(model, patients=2000, ics=1000, variability=v) for _ in range(2 * (v > 0))
        ]
        ceiling = np.mean([imd.best_guess(each).cross_fitted for each in crossed] or 1)
        print(
            f"{model} v = {v}: nonlinear {found:.3f}, cross-fitted ceiling {ceiling:.3f}",
            flush=True,
        )


def earliest(simulate):
    """Whether the promised figures hold on a fresh population."""
    fresh, rows = simulate("model1", patients=200_000, ics=1, paired=True).load(), []
    for _ in range(20):
        found = imd.earliest(simulate("model1"), DEATHS)
        table = imd.to_table(fresh, found.times)
        flagged, died = found.rule.flags(table), table.outcome.isin(DEATHS)
        truth, promised = (
            (flagged[died].mean(), (~flagged[~died]).mean()),
            vars(found.performance).values(),
        )
        covered = [
            each.low <= true <= each.high for each, true in zip(promised, truth, strict=True)
        ]
        rows.append((found.met, found.time, found.rule.n_literals, min(truth) >= 0.9, *covered))
    columns = [
        "met",
        "time",
        "literals",
        "target holds",
        "sensitivity covered",
        "specificity covered",
    ]
    print(
        pd.DataFrame(rows, columns=columns)
        .astype(float)
        .agg(["min", "mean", "max"])
        .round(2)
        .to_string()
    )


if __name__ == "__main__":
    parts, seeds = {each.__name__: each for each in (reference, nonlinear, earliest)}, count(1000)
    with imd.connect(), TemporaryDirectory() as folder:

        def simulate(model, **settings):
            seed = next(seeds)
            return imd.simulate(model, seed=seed, store=Path(folder, f"{seed}.zarr"), **settings)

        for name in sys.argv[1:] or parts:
            parts[name](simulate)
