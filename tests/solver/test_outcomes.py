import json

import numpy as np
import pytest
from truth import DATA, error, model, outcome_names

import immuno_dask as imd

HARD = [json.loads(line) for line in (DATA / "hard_patients.jsonl").read_text().splitlines()]
ANY = {"any": "1"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "model1",
            [
                [0, 0, 0, 0.125],
                [0, 0.63501, 17.39896, 0.52286],
                [4.93635, 0.98097, 17.49252, 0.52288],
            ],
        ),
        ("model2", [[0, 0, 0], [0, 1.02707, 17.49998]]),
        ("model3", [[0, 0], [2.34359, 0.87593]]),
        ("model4", [[0, 0], [1.02707, 17.49998]]),
        ("model5", [[0], [19.49218]]),
        ("model6", [[0], [2 * np.pi]]),
    ],
)
def test_stable_fixed_points(name, expected):
    found = imd.fixed_points(name)
    np.testing.assert_allclose(found.iloc[:, 1:-1], expected, atol=1e-5)
    assert list(found.outcome) == list(imd.load_model(name).outcomes)[: len(expected)]


@pytest.mark.parametrize("patient", HARD, ids=lambda patient: patient["kind"])
def test_hard_patients(patient):
    found = imd.solve(
        "model1", patient["times"], parameters=patient["parameters"], initial=patient["initial"]
    )
    assert outcome_names(found) == [patient["outcome"]]
    for name, expected in patient["states"].items():
        assert error(found[name], np.array(expected)).max() < 1e-4


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"x": ("1e-9", 1)}, "unresolved"),  # a slow drift
        ({"x": ("1 - x", 1), "y": ("y - 1", 1)}, "unresolved"),  # resting on a saddle
        ({"x": ("y", 1), "y": ("-x", 0)}, "unresolved"),
        ({"x": ("sin(t) - x", 0)}, "unresolved"),
        ({"x": ("x * (1 - x)", 0)}, "low"),  # held at zero
        ({"x": ("sin(x)", 0)}, "low"),
        ({"x": ("x * log(2 / x)", 0)}, "low"),
        ({"x": ("x * (1 - x)", 1e-200)}, "high"),
        ({"x": ("(1 if t > 5000 else 0) - x", 0)}, "high"),  # a dose long after all is quiet
        (
            {"x": ("1e-8 + x^2 * (1 - x)", -0.1)},
            "high",
        ),  # crawls past where a fixed point nearly is
        ({"x": ("y - x", 2), "y": ("x - y", 0)}, "high"),  # a conserved total
        (
            {"x": ("-3 * x * y", 1), "y": ("3 * x * y - y", 0.01), "z": ("y", 0)},
            "low",
        ),  # an epidemic
        ({"x": ("y^2.5 - x", 1), "y": ("1e6 * (z - y)", 1), "z": ("-z", 1)}, "low"),  # stiff, to 0
    ],
    ids=lambda value: value if isinstance(value, str) else value["x"][0],
)
def test_an_outcome_needs_a_stable_fixed_point(variables, expected):
    chosen = model(outcomes={"low": "x < 0.5", "high": "x >= 0.5"}, **variables)
    assert outcome_names(imd.solve(chosen, [1])) == [expected]


def test_stability_agrees_with_eigenvalues():
    names, random = "abcd", np.random.default_rng(0)
    matrices = random.normal(size=(400, 4, 4)) - np.eye(4)
    scales = 10 ** random.uniform(-2, 2, (400, 4))
    matrices *= scales[:, :, None] / scales[:, None, :]
    linear = model(
        {i + j + "_": 1.0 for i in names for j in names},
        ANY,
        **{i: (" + ".join(f"{i}{j}_ * ({j} - 1)" for j in names), 1) for i in names},
    )
    found = imd.solve(
        linear,
        [],
        parameters=dict(zip(linear.parameters, matrices.reshape(400, 16).T, strict=True)),
    )
    np.testing.assert_array_equal(
        found.outcome == 0, np.linalg.eigvals(matrices).real.max(axis=1) < 0
    )


@pytest.mark.parametrize(
    ("rate", "bad"),
    [
        ("a * x^2 - 2 * x", 5),
        ("1 / a - x", 0),
        ("log(a) - x", -1),
        ("(1 if log(a) > 0 else 2) - x", -1),
    ],
)
def test_a_bad_trajectory_fails_alone(rate, bad):
    chosen = model({"a": 1.0}, ANY, x=(rate, 1))
    found = imd.solve(chosen, [0, 5], parameters={"a": [1, bad, 1]})
    assert outcome_names(found) == ["any", "failed", "any"]
    assert found.x[1, 0] == 1 and np.isnan(found.x[1, 1])
    assert found.x[0, 1] == imd.solve(chosen, [0, 5]).x[0, 1]


@pytest.mark.parametrize("number", range(1, 7))
def test_almost_nobody_fails_at_variability_one(number, simulate):
    cube = simulate(f"model{number}", patients=3000, ics=1, paired=True, variability=1, times=[500])
    assert outcome_names(cube.isel(ic=0)).count("failed") < 3


def test_undeclared_outcomes_are_found():
    declared = imd.load_model("model1")
    bare, starts = (
        declared.replace(outcomes={}),
        {"P": np.linspace(0.01, 0.9, 200), "N": np.tile([0.05, 0.3], 100)},
    )
    pairs = set(
        zip(
            *(outcome_names(imd.solve(m, [], initial=starts)) for m in (declared, bare)),
            strict=True,
        )
    )
    assert len(pairs) == len({ours for ours, _ in pairs}) == len({found for _, found in pairs}) == 3


def test_a_line_of_fixed_points_is_one_outcome():
    binding = model(a=("c - a * b", [0, 1]), b=("c - a * b", [0, 2]), c=("a * b - c", 0))
    assert list(imd.find_outcomes(binding).outcomes) == ["settled"]


def test_a_state_that_the_means_lack_is_not_mislabelled():
    invaded = model({"r": -1.0}, x=("x * (r - x)", [0.1, 1]))
    assert outcome_names(imd.solve(invaded, [], parameters={"r": [-1, 1]})) == ["settled", "other"]
