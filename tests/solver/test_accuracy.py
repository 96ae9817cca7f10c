import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from truth import error, model, scipy_paths

import immuno_dask as imd
from immuno_dask.solver import batch, pilot
from immuno_dask.solver.stepping import STATE, STEP
from immuno_dask.solver.system import compiled


@pytest.mark.parametrize("number", range(1, 7))
def test_every_model_agrees_with_scipy(number):
    chosen, times = imd.load_model(f"model{number}"), np.linspace(0, 200, 21)
    parameters, initial = pilot.sample(chosen, 12, spread=0.05)
    named = (
        dict(zip(chosen.parameters, parameters.T, strict=True)),
        dict(zip(chosen.variables, initial.T, strict=True)),
    )
    rows = [
        [{name: float(x[row]) for name, x in each.items()} for each in named] for row in range(12)
    ]
    expected = np.stack([scipy_paths(start, values, times) for values, start in rows], axis=1)
    for tolerance, limit in ((None, 1e-4), (1e-11, 1e-7)):
        found = imd.solve(chosen, times, parameters=named[0], initial=named[1], tolerance=tolerance)
        assert error(found[list(chosen.variables)].to_dataarray().values, expected).max() < limit


def test_model_6_follows_its_closed_form():
    start, k, B, times = np.linspace(0.1, 5, 30)[:, None], 1.2, 0.7, np.linspace(0, 8, 17)
    found = imd.solve("model6", times, parameters={"k": k, "B": B}, initial={"x": start[:, 0]})
    expected = 2 / k * (np.arctan(np.tan(k * start / 2) * np.exp(-B * k * times)) % np.pi)
    assert error(found.x, expected).max() < 1e-4
    assert (found.outcome == (start[:, 0] > np.pi / k)).all()


def test_model_5_follows_its_closed_form():
    # P' = −0.03 P (P − low)(P − high) / (P + 0.2), so time is a sum of logarithms of P.
    roots = np.array([0, *sorted(np.roots([1, -19.8, 6]))])
    residues = [(r + 0.2) / (-0.03 * np.prod(r - roots[roots != r])) for r in roots]
    times, starts = np.array([0, 1, 3, 6]), np.array([0.1, 0.3, 0.32, 0.7])
    found = imd.solve("model5", times, initial={"P": starts}, tolerance=1e-9)
    clock = np.log(abs(found.P.values[..., None] - roots)) @ residues
    np.testing.assert_allclose(clock - clock[:, :1], np.tile(times, (4, 1)), atol=1e-6)
    assert (found.outcome == (starts > roots[1])).all()


@pytest.mark.parametrize(("implicit", "order"), [(False, 6), (True, 5)])
def test_each_method_has_its_order(implicit, order, monkeypatch):
    system, errors = compiled(model(x=("1 + x^2", 0), y=("x + cos(t)", 0))), []

    def one_step(self, settle):
        self.records[:, STEP] = h
        self._advance(self.records, np.arange(1), 1, implicit)
        assert self.records[0, STATE] == h
        exact = math.tan(0.3 + h), math.log(math.cos(0.3) / math.cos(0.3 + h)) + math.sin(h)
        errors.append(abs(self.records[0, STATE + 1 : STATE + 3] - exact).max())

    monkeypatch.setattr(batch._Batch, "run", one_step)
    for h in (0.1, 0.05):  # noqa: B007
        batch.integrate(
            system, np.empty((1, 0)), np.array([[math.tan(0.3), 0]]), np.ones(1), False, 1
        )
    assert math.log2(errors[0] / errors[1]) > order + 0.6  # one step has one order more


def test_a_logged_variable_keeps_its_sign_and_its_zero():
    start, times = np.array([-2, -0.1, 0, 0.1])[:, None], np.linspace(0, 6, 7)
    found = imd.solve(
        model(x=("x * (1 - x^2)", 1)), times, initial={"x": start[:, 0]}, settle=False
    )
    assert (
        error(found.x, start / np.sqrt(start**2 + (1 - start**2) * np.exp(-2 * times))).max() < 1e-5
    )


def test_the_default_tolerance_tightens_for_an_oscillator():
    spring, times = model(x=("y", [0.5, 1]), y=("-x", 0)), np.linspace(0, 60, 51)
    start = np.linspace(0.5, 1, 50)
    found = imd.solve(spring, times, initial={"x": start}, settle=False)
    assert error(found.x, np.outer(start, np.cos(times))).max() < 1e-4


def test_small_units_keep_their_relative_accuracy():
    found = imd.solve(model(a=("-a", 1e-12), b=("a - 2 * b", 0)), [1], settle=False)
    assert found.b.item() == pytest.approx(1e-12 * (math.exp(-1) - math.exp(-2)), rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("rate", "dose"),
    [
        ("1000 if start < t < start + 0.001 else 0", 1),
        ("1 if t >= start else 0", 900),
        ("5 if t % 24 < 0.01 else 0", 42 * 0.05),
        ("exp(-((t - start) / 0.01)^2)", 0.01 * math.sqrt(math.pi)),
        ("1 if sin(t / 10) > 0.999 else 0", 16 * 20 * math.acos(0.999)),
    ],
)
def test_no_dose_is_stepped_over(rate, dose):
    found = imd.solve(model({"start": 100.0}, x=(rate, 0)), [1000], settle=False)
    assert found.x.item() == pytest.approx(dose, rel=1e-4)


def test_stiff_kinetics_agree_with_radau():
    texts = {
        "A": "-0.04 * A + 1e4 * B * C",
        "B": "0.04 * A - 3e7 * B^2 - 1e4 * B * C",
        "C": "3e7 * B^2",
    }

    def rates(_, y):
        return [
            -0.04 * y[0] + 1e4 * y[1] * y[2],
            0.04 * y[0] - 3e7 * y[1] ** 2 - 1e4 * y[1] * y[2],
            3e7 * y[1] ** 2,
        ]

    times = np.logspace(-2, 7, 10)
    expected = solve_ivp(rates, (0, 1e7), [1, 0, 0], "Radau", times, rtol=1e-9, atol=1e-14).y
    found = imd.solve(
        model(**{name: (rate, int(name == "A")) for name, rate in texts.items()}),
        times,
        settle=False,
    )
    assert error(found.to_dataarray().values[:, 0], expected).max() < 1e-5


@pytest.mark.parametrize("speed", [1e4, 1e9])
def test_a_stiff_variable_is_right_between_steps(speed):
    follower, times = (
        model({"K": speed}, x=("K * (sin(t) - x) + cos(t)", 0)),
        np.linspace(0, 50, 99),
    )
    assert error(imd.solve(follower, times, settle=False).x, np.sin(times)).max() < 1e-4


def test_the_polynomials_agree_with_numpy():
    x = np.concatenate([np.random.default_rng(0).normal(0, 30, 500), [0, 1, 700, -800, 1e-300]])
    y = np.resize([0, 1, 2, 3, 4, 5, -2, 0.3], len(x))
    texts = {"e": "exp(x)", "l": "log(x)", "s": "sin(x)", "c": "cos(x)", "p": "x^y"}
    functions = model({"y": 1.0}, x=("0", 1)).replace(observables=texts)
    found = imd.solve(functions, [0], parameters={"y": y}, initial={"x": x}, settle=False)
    with np.errstate(all="ignore"):
        for name, expected in zip(
            texts, (np.exp(x), np.log(x), np.sin(x), np.cos(x), x**y), strict=True
        ):
            np.testing.assert_allclose(found[name][:, 0], expected, 1e-11, 1e-13 * (name in "sc"))


def test_a_trajectory_is_the_same_in_any_company_and_at_any_other_times():
    chosen = imd.load_model("model1")
    parameters, initial = pilot.sample(chosen, 200, spread=0.3)
    parameters[::9, list(chosen.parameters).index("mu_c")] *= 1e5  # stiff
    parameters[::31] = np.nan

    def solve(rows, times):
        return batch.integrate(
            compiled(chosen), parameters[rows], initial[rows], np.array(times), True, 1e-6
        )

    together, order = (
        solve(slice(None), [1.0, 7.5, 300]),
        np.random.default_rng(0).permutation(200)[:37],
    )
    for rows in (order, [9], [4]):
        apart = solve(rows, [7.5, 20, 300])
        np.testing.assert_array_equal(apart.values[..., [0, 2]], together.values[:, rows, 1:])
        np.testing.assert_array_equal(apart.outcome, together.outcome[rows])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": [5, 1]}, "must increase"),
        ({"times": [-1]}, "not negative"),
        ({"times": "soon"}, "must be numbers"),
        ({"parameters": {"kpg": 1}}, "Did you mean 'k_pg'"),
        ({"initial": {"Q": 1}}, "Unknown variable"),
        ({"parameters": {"k_pg": [1, 2]}, "initial": {"P": [1, 2, 3]}}, "differ in length"),
        ({"initial": {"P": [[1]]}}, "flat array"),
        ({"tolerance": 0}, "tolerance must be"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(imd.InputError, match=message):
        imd.solve("model1", **{"times": [1]} | arguments)
