import math

import numpy as np
import pytest
from truth import TABLE_1, model, outcome_names

import immuno_dask as imd

DECAY = '[parameters]\nk = 0.5\n[variables]\nx = { rate = "-k * x", initial = 1 }\n'


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, **encoding):
        (tmp_path / "own.toml").write_text(text, **encoding)
        return imd.load_model(tmp_path / "own.toml")

    return write_and_load


def test_built_in_models_match_the_papers_tables():
    models = [imd.load_model(f"model{number}") for number in range(1, 7)]
    assert {name: p.mean for name, p in models[0].parameters.items()} == TABLE_1
    assert ["".join(m.variables) for m in models] == ["PNDC", "PND", "PN", "ND", "P", "x"]
    assert [sum(not p.fixed for p in m.parameters.values()) for m in models] == [
        21,
        18,
        14,
        8,
        6,
        2,
    ]


@pytest.mark.parametrize("number", range(1, 7))
def test_a_models_text_is_the_whole_model(number):
    original = imd.load_model(f"model{number}")
    assert "extends" not in original.text
    assert imd.Model.from_text(original.text).equations == original.equations


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2^3^2 - 2**3", 504),
        ("-x^2", -0.49),
        ("1e-1 + .5 + 007", 7.6),
        ("x if 0 < x < 1 and not x == 2 else -1", 0.7),
        ("1 if x > 1 or x != x else 2", 2),
        ("min(x, 3, 0.2) + max(x, 0) + abs(-x) + sign(-x)", 0.6),
        ("floor(3 * x) + ceil(x) + 5 % 3", 5),
        (
            "log(x) + ln(x) + log10(x) + log(x, 2)",
            2 * math.log(0.7) + math.log10(0.7) + math.log2(0.7),
        ),
        ("sqrt(x) + x^-1.5 + pow(x, x) + (-x)^3", 0.7**0.5 + 0.7**-1.5 + 0.7**0.7 - 0.343),
        ("tan(x) * tanh(x) * acos(x) * cos(pi)", -math.tan(0.7) * math.tanh(0.7) * math.acos(0.7)),
        (" + ".join(["x"] * 500), 350),
    ],
    ids=lambda value: str(value)[:20],
)
def test_expressions_have_their_usual_value(text, expected):
    observed = model(x=("0", 0.7)).replace(observables={"y": text})
    assert imd.solve(observed, [0], settle=False).y.item() == pytest.approx(expected, rel=1e-10)


def test_any_name_works():
    names = [
        "N",
        "S",
        "E",
        "I",
        "beta",
        "gamma",
        "lambda",
        "outcome",
        "time",
        "exp",
        "n",
        "τ",
        "None",
    ]
    found = imd.solve(model(**{name: (f"-{name}", i + 1) for i, name in enumerate(names)}), [1])
    by_name = {array.long_name: array.item() for key, array in found.items() if key != "outcome"}
    assert by_name == pytest.approx(
        {name: (i + 1) / math.e for i, name in enumerate(names)}, rel=1e-5
    )
    assert {"outcome_", "time_", "N_", "n__", "S"} <= set(found)
    assert outcome_names(found) == ["settled"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-k * x", "-kk * x", r"variables.x.rate: Unknown name 'kk'. Did you mean 'k'\?"),
        ("-k * x", "expp(x)", "Did you mean 'exp'"),
        ("-k * x", "k (1 - x)", r"Write k \*"),
        ("-k * x", "2x", "write every product with"),
        ("-k * x", "exp(x, k)", "exp cannot take 2"),
        ("-k * x", "__import__('os').getcwd()", "has no meaning"),
        ("-k * x", "x.real", "cannot read"),
        ("-k * x", "(" * 300 + "x" + ")" * 300, "nested more than"),
        ("-k * x", "-" * 5000 + "x", "nested more than"),
        ("-k * x", "x+" * 20_000 + "x", "longer than"),
        ("rate", "rates", "Did you mean 'rate'"),
        ("initial = 1", "initial = [2, 1]", "from low to high"),
        ("initial = 1", 'initial = "x"', "depends on itself"),
        ("k = 0.5", "k = nan", "parameters.k"),
        ("k = 0.5", "k = 0.5\nx = 1", "declared twice"),
        ("k = 0.5", '"IL-6" = 1', "cannot be a name"),
        ("[parameters]\nk = 0.5", '[definitions]\nk = "j"\nj = "k"', "depends on itself"),
        ("[parameters]", '[outcomes]\nfailed = "1"\n[parameters]', "keeps the name"),
        ("[parameters]", 'extends = "own.toml"\n[parameters]', "extends itself"),
        ("[parameters]", "[parameters", "not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(imd.InputError, match=message):
        load(DECAY.replace(old, new))


def test_definitions_cannot_multiply_without_bound(load):
    chain = "".join(f'd{i + 1} = "d{i} + sin(d{i})"\n' for i in range(25))
    with pytest.raises(imd.InputError, match="terms"):
        load(f'{DECAY}[definitions]\nd0 = "x"\n{chain}')


@pytest.mark.parametrize(
    "rate", ["9^9^9^9^9", "((((((x + x)^64)^64)^64)^64)^64)^64", "1 / 0", "log(-1)"]
)
def test_absurd_constants_fail_their_trajectories(rate):
    assert outcome_names(imd.solve(model(outcomes={"any": "1"}, x=(rate, 1)), [1])) == ["failed"]


def test_extending_changes_only_what_is_named(load):
    faster = load('extends = "model5"\n[parameters]\nk_pg = 0.9\n')
    direct = imd.solve("model5", [5], parameters={"k_pg": 0.9})
    np.testing.assert_allclose(imd.solve(faster, [5]).P, direct.P, rtol=1e-5)
    with pytest.raises(imd.InputError, match="Did you mean 'k_pg'"):
        load('extends = "model5"\n[parameters]\nkpg = 0.9\n')


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(DECAY, encoding="utf-8-sig", newline="\r\n") == load(DECAY)


def test_an_initial_value_may_follow_the_parameters():
    resting = model({"a": 2.0}, x=("a - x", "a"), y=("-y", "3 * x"))
    found = imd.solve(resting, [0, 1], parameters={"a": [1, 5]}, settle=False)
    np.testing.assert_allclose(found.y, np.outer([3, 15], np.exp([0, -1])), rtol=1e-6)
