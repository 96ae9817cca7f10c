"""`imd.solve` at its defaults beside the fastest peers, on one core.

    pip install heyoka libroadrunner    # Python 3.12 or later
    python benchmarks/solver.py

A peer runs at the loosest tolerance that keeps its 99th-percentile error within 1e-4.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import time
from functools import partial
from pathlib import Path

import numpy as np
import ode_peers
import sympy
from scipy.integrate import solve_ivp

import immuno_dask as imd
from immuno_dask.models.operations import Power
from immuno_dask.solver.system import compiled

MODELS = Path(__file__).with_name("models")
TRAJECTORIES, CHECKED = 16_384, 300
TOLERANCES = [10 ** (-exponent / 2) for exponent in range(6, 20)]


def workload(model, count):
    """Variability 0.05, and ics from the model's ranges. For model 1, this is workload W1."""
    means = np.array([p.mean for p in model.parameters.values()])
    varies = np.array([not p.fixed for p in model.parameters.values()])
    low, high = model.initial_box.T
    spread = np.random.default_rng(1).standard_normal((count, len(means)))
    return means * (1 + 0.05 * varies * spread), low + (high - low) * np.random.default_rng(
        2
    ).random((count, len(low)))


def reference(model, parameters, initial, times):
    equations = model.equations
    rates = [rate.replace(Power, sympy.Pow) for rate in equations.rates]
    function = sympy.lambdify(
        [equations.variables, equations.parameters], rates, "math", dummify=True
    )
    floors = np.where(compiled(model).logged, 1e-100, 1e-14)
    paths = (
        solve_ivp(
            lambda _, y, q: function(y, q),
            times[[0, -1]],
            y,
            "LSODA",
            times,
            args=(q,),
            rtol=1e-12,
            atol=floors,
        ).y
        for q, y in zip(parameters.tolist(), initial, strict=True)
    )
    return np.stack(list(paths), axis=1)


def ours(model, parameters, initial, times, settle):
    named = (
        dict(zip(model.parameters, parameters.T, strict=True)),
        dict(zip(model.variables, initial.T, strict=True)),
    )
    found = imd.solve(model, times, parameters=named[0], initial=named[1], settle=settle)
    return [found[name].values for name in model.variables]


def p99(found, expected):
    errors = abs(np.array(found)[:, :CHECKED] - expected) / (1e-3 + abs(expected))
    return np.quantile(np.nan_to_num(errors, nan=np.inf).max(axis=(0, 2)), 0.99, method="higher")


def rates(solvers, parameters, initial, times):
    """Median trajectories a CPU-second. The solvers take turns, so that drift hits all alike."""
    seconds = np.empty((6, len(solvers)))
    for turn, index in np.ndindex(seconds.shape):
        start = time.process_time()
        solvers[index](parameters, initial, times)
        seconds[turn, index] = time.process_time() - start
    return len(initial) / np.median(seconds[1:], axis=0)


def compare(source, end, peer, makers, count=TRAJECTORIES):
    model, times = imd.find_outcomes(source), np.linspace(0, end, 51)
    parameters, initial = workload(model, count)
    few = parameters[:CHECKED], initial[:CHECKED], times
    expected = reference(model, *few)
    tuned = [
        next((each for each in map(make, TOLERANCES) if p99(each(*few), expected) <= 1e-4), None)
        for make in makers(model)
    ]
    solvers = [
        partial(ours, model, settle=False),
        partial(ours, model, settle=True),
        *filter(None, tuned),
    ]
    bare, settled, *peers = rates(solvers, parameters, initial, times)
    print(
        f"| {model.name} | {len(model.variables)} | {p99(solvers[0](*few), expected):.0e} | {peer} "
        f"| {max(peers):,.0f} | {bare:,.0f} ({bare / max(peers):.1f}×) "
        f"| {settled:,.0f} ({settled / max(peers):.1f}×) |",
        flush=True,
    )


def heyoka_forms(model):
    forms = {tuple(compiled(model).logged), (False,) * len(model.variables)}
    return [partial(ode_peers.heyoka_general, model, logged=np.array(form)) for form in forms]


def compile_seconds(size):
    ring = {
        f"x{i}": {
            "rate": f"a / (1 + x{(i + 1) % size}^n) "
            f"+ b * x{(i - 1) % size} * x{(i + 7) % size} / (K + x{i}) - x{i}",
            "initial": [0, 2],
        }
        for i in range(size)
    }
    start = time.perf_counter()
    model = imd.Model(
        parameters={"a": 1, "b": 0.1, "K": 1, "n": 2.5}, variables=ring, outcomes={"any": "1"}
    )
    imd.solve(model, [10])
    _ = compiled(model).derivatives
    return time.perf_counter() - start


if __name__ == "__main__":
    print(
        "| Model | Variables | Our p99 error | Peer | Its rate | Ours | With outcomes |",
        "\n" + "|---" * 7 + "|",
    )
    compare("model1", 500, "heyoka", lambda _: [lambda _: ode_peers.heyoka_model1()])
    for source, end in [("model2", 500), ("model3", 500), ("model4", 500)]:
        compare(source, end, "heyoka", heyoka_forms)
    for name, end in [("toggle", 50), ("virus", 30), ("cascade", 50)]:
        compare(MODELS / f"{name}.toml", end, "heyoka", heyoka_forms)
    compare(
        MODELS / "robertson.toml",
        1e4,
        "libroadrunner",
        lambda m: [partial(ode_peers.roadrunner_general, m)],
        2048,
    )
    print(f"A model of 50 variables compiles, Jacobians included, in {compile_seconds(50):.1f} s.")
