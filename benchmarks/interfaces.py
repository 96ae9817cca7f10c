"""Each feature through each interface, on a tiny cube and on the default one or larger.

python benchmarks/interfaces.py [PATIENTS ...]    # the default cube has 1000
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import run

import immuno_dask as imd

TIMES, AT, OUTCOME = [0, 5, 20, 50], [0, 7.5, 20], "septic_death"


def library(store, patients, ics):
    calls = {
        "simulate": lambda: imd.simulate(
            "model3", patients=patients, ics=ics, times=TIMES, store=store
        ),
        "verify": lambda: imd.status(store, verify=True),
        "prognose": lambda: (imd.prognosis(store, AT), imd.best_guess(store)),
        "earliest": lambda: imd.earliest(store, OUTCOME),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        yield name, time.perf_counter() - start


def command_line(store, patients, ics):
    times, at = (",".join(map(str, each)) for each in (TIMES, AT))
    sizes = "--patients", patients, "--ics", ics
    yield "simulate", run("simulate", "model3", *sizes, "--times", times, "--out", store).seconds
    yield "verify", run("status", store, "--verify").seconds
    yield "prognose", run("prognose", store, "--at", at).seconds
    yield "earliest", run("earliest", store, "--outcome", OUTCOME).seconds


def report(interface, timings):
    print(
        f"| {interface} |",
        " | ".join(f"{name} {seconds:.1f} s" for name, seconds in timings),
        "|",
        flush=True,
    )


if __name__ == "__main__":
    sizes = [(100, 100), *((int(patients), 1000) for patients in sys.argv[1:] or [10_000])]
    with TemporaryDirectory() as scratch:
        stores = (Path(scratch, f"{number}.zarr") for number in range(100))
        list(library(next(stores), *sizes[0]))  # imports are the command line's cost alone
        for size in sizes:
            report(f"library, {size}", library(next(stores), *size))
        with imd.connect():
            list(library(next(stores), *sizes[0]))
            for size in sizes:
                report(f"running cluster, {size}", library(next(stores), *size))
        for size in sizes:
            report(f"command line, {size}", command_line(next(stores), *size))
