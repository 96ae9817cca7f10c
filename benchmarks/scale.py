"""Large cubes from the command line.

python benchmarks/scale.py [rate] [analysis] [scheduler] [full]
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from commands import gigabytes, run

import immuno_dask as imd

TIMES = "0,1,2,5,10,20,50,100,200,500"


def simulate(cube, patients, ics, workers=2, watch=False):
    sizes = "--patients", patients, "--ics", ics
    return run(
        "simulate",
        "model1",
        *sizes,
        "--times",
        TIMES,
        "--workers",
        workers,
        "--out",
        cube,
        watch=watch,
    )


def rate(folder):
    import ode_peers
    import solver

    workload = solver.workload(imd.load_model("model1"), solver.TRAJECTORIES)
    peer_solver, turns = ode_peers.heyoka_model1(), []
    for _ in range(3):  # in turns, so that drift hits all alike
        turns.append(list(solver.rates([peer_solver], *workload, np.linspace(0, 500, 51))))
        for workers in (1, 2):
            turns[-1].append(simulate(folder / "cube.zarr", 4000, 4000, workers).seconds)
            shutil.rmtree(folder / "cube.zarr")
    peer, one, two = np.median(turns, axis=0)
    for workers, seconds in ((1, one), (2, two)):
        per_core = 1.6e7 / seconds / workers
        print(
            f"1.6e7 on {workers} worker(s): {seconds:.1f} s, "
            f"{per_core:,.0f} a core, {per_core / peer:.1f}× heyoka"
        )
    print(f"Two workers are {one / two:.2f}× one. heyoka solves {peer:,.0f} a CPU-second.")


def analysis(folder):
    print("Simulating 1e7:", simulate(folder / "cube.zarr", 4000, 2500, watch=True))
    at = "0,1.5,2,7.5,10,15,20,35,50,150"
    print(
        "Prognosis at ten times, five not stored:",
        run("prognose", folder / "cube.zarr", "--at", at, watch=True),
    )


def full(folder):
    cube = folder / "cube.zarr"
    print(
        f"Simulating 1e8: {simulate(cube, 10_000, 10_000, watch=True)}",
        f"and {gigabytes(cube):.1f} GB stored",
    )
    print(imd.status(cube))


def scheduler(folder):
    def loop_seconds():
        return time.thread_time()

    with imd.connect(workers=2) as client:
        start, before = time.process_time(), client.run_on_scheduler(loop_seconds)
        imd.simulate("model1", patients=40, ics=50, block=(1, 1), store=folder / "cube.zarr")
        loop, whole = client.run_on_scheduler(loop_seconds) - before, time.process_time() - start
    print(f"A block costs the scheduler {loop / 2:.1f} ms, and with the client {whole / 2:.1f} ms.")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (rate, analysis, scheduler, full)}
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
