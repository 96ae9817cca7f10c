"""Each feature through each interface, on a tiny input and on ten times the usual one.

python benchmarks/interfaces.py [library] [cluster] [command]

The library and the running cluster are timed after a first call, so that only the command line
pays for imports and start-up.
"""

import sys
import time
from contextlib import chdir, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from commands import run

import immuno_dask as imd

MODEL, TIMES, AT, ENDING = "model3", [0, 5, 20, 50], [0, 7.5, 20], "septic_death"
OUTCOME, OTHER_OUTCOME = "hospital death", "90-day death"


class Size(NamedTuple):
    patients: int
    ics: int
    rows: int


SIZES = {"tiny": Size(100, 100, 200), "large": Size(10_000, 1000, 20_000)}


def calls(size):
    entries = {"outcome": OUTCOME, "exclude": [OTHER_OUTCOME, "site"]}
    return {
        "simulate": lambda: imd.simulate(MODEL, patients=size.patients, ics=size.ics, times=TIMES),
        "status --verify": lambda: imd.status("cube.zarr", verify=True),
        "prognose": lambda: (imd.prognosis("cube.zarr", AT), imd.best_guess("cube.zarr")),
        "earliest": lambda: imd.earliest("cube.zarr", ENDING),
        "run": lambda: imd.run_study("study.toml"),
        "rules fit": lambda: imd.fit_rule("table.csv", **entries).save("rule.json"),
        "rules validate": lambda: imd.save_clinical_report(
            imd.validate_rule("table.csv", **entries), "results"
        ),
        "rules apply": lambda: imd.apply_rule(imd.Rule.load("rule.json"), "table.csv"),
    }


def commands(size):
    times, at = (",".join(map(str, each)) for each in (TIMES, AT))
    table = "table.csv", "--outcome", OUTCOME, "--exclude", f"{OTHER_OUTCOME},site"
    arguments = {
        "simulate": (MODEL, "--patients", size.patients, "--ics", size.ics, "--times", times),
        "status --verify": ("cube.zarr",),
        "prognose": ("cube.zarr", "--at", at),
        "earliest": ("cube.zarr", "--outcome", ENDING),
        "run": ("study.toml",),
        "rules fit": (*table, "--out", "rule.json"),
        "rules validate": (*table, "--out", "results"),
        "rules apply": ("rule.json", "table.csv"),
    }
    return {name: partial(run, *name.split(), *rest) for name, rest in arguments.items()}


def timed(features, size):
    seconds = {}
    with TemporaryDirectory() as scratch, chdir(scratch):
        study = f'model = "{MODEL}"\npatients = {size.patients}\nics = {size.ics}'
        Path("study.toml").write_text(study)
        imd.synthetic_cohort(size.rows, seed=1).to_csv("table.csv", index=False)
        for name, feature in features(size).items():
            start = time.perf_counter()
            feature()
            seconds[name] = time.perf_counter() - start
    return seconds


if __name__ == "__main__":
    columns = {}
    for interface in sys.argv[1:] or ("library", "cluster", "command"):
        features = commands if interface == "command" else calls
        with imd.connect() if interface == "cluster" else nullcontext():
            if features is calls:
                timed(features, SIZES["tiny"])
            for name, size in SIZES.items():
                columns[interface, name] = timed(features, size)
    print(pd.DataFrame(columns).round(1).to_string())
