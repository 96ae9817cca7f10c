"""The paper's equations written out a second time, for SciPy, and helpers that tests share."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.integrate import solve_ivp

import immuno_dask as imd

DATA = Path(__file__).with_name("data")
ROOT = Path(__file__).parents[1]
TABLE_1 = {
    "k_pm": 0.6, "k_mp": 0.01, "s_m": 0.005, "mu_m": 0.002, "k_pg": 0.6, "P_inf": 20.0,
    "k_pn": 1.8, "k_np": 0.1, "k_nn": 0.01, "s_nr": 0.08, "mu_nr": 0.12, "mu_n": 0.05,
    "k_nd": 0.02, "k_dn": 0.35, "x_dn": 0.06, "mu_d": 0.02, "C_inf": 0.28, "s_c": 0.0125,
    "k_cn": 0.04, "k_cnd": 48.0, "mu_c": 0.1,
}  # fmt: skip


def paper_rates(state, parameters):
    q = SimpleNamespace(**TABLE_1 | parameters)
    if "x" in state:
        x, end = state["x"], 2 * math.pi / q.k
        return {"x": q.B * math.cos(q.k * x + math.pi / 2) if x <= end else -q.B * q.k * (x - end)}
    P, N, D = (state.get(name, 0.0) for name in "PND")
    C = state.get("C", parameters.get("C_bar", 0.1))

    def f(value):
        return value / (1 + (C / q.C_inf) ** 2)

    R, S = f(q.k_nn * N + q.k_np * P + q.k_nd * D), f(N + q.k_cnd * D)
    innate = q.k_pm * q.s_m * P / (q.mu_m + q.k_mp * P)
    return {
        "P": q.k_pg * P * (1 - P / q.P_inf) - innate - q.k_pn * f(N) * P,
        "N": q.s_nr * R / (q.mu_nr + R) - q.mu_n * N,
        "D": q.k_dn * f(N) ** 6 / (q.x_dn**6 + f(N) ** 6) - q.mu_d * D,
        "C": q.s_c + q.k_cn * S / (1 + S) - q.mu_c * C,
    }


def scipy_paths(initial, parameters, times):
    """[variable, time]."""

    def rates(_, values):
        found = paper_rates(dict(zip(initial, values.tolist(), strict=True)), parameters)
        return [found[name] for name in initial]

    floors = [1e-200 if name == "P" else 1e-14 for name in initial]  # P may come back from 1e-50
    return solve_ivp(
        rates, (0, times[-1]), list(initial.values()), "DOP853", times, rtol=1e-11, atol=floors
    ).y


def model(parameters=None, outcomes=None, **variables):
    """A model from `name=(rate, initial)` pairs."""
    entries = {name: {"rate": rate, "initial": start} for name, (rate, start) in variables.items()}
    return imd.Model.check(
        {"parameters": parameters or {}, "variables": entries, "outcomes": outcomes or {}}
    )


def outcome_names(dataset):
    return np.array(dataset.outcome.flag_meanings.split())[dataset.outcome.values].tolist()


def error(found, expected):
    return abs(found - expected) / (1e-3 + abs(expected))


def assert_same_cube(one, other):
    for name in one.variables:
        np.testing.assert_array_equal(
            one[name].values, other[name].values, err_msg=name, strict=True
        )
