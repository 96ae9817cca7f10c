"""The estimator, on tables as people have them."""

import os
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, get_task_stream
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from immuno_dask import DNFClassifier, InputError, RuleFamily
from immuno_dask.rules.candidates import round_cuts


@pytest.fixture
def patients():
    random, n = np.random.default_rng(0), 600
    X = pd.DataFrame(
        {
            "lactate": random.lognormal(0.7, 0.6, n),
            "age": random.integers(20, 95, n),
            "sex": random.choice(["F", "M", None], n, p=[0.45, 0.45, 0.1]),
            "shock": random.choice([0, 1, np.nan], n, p=[0.6, 0.3, 0.1]),
        }
    )
    risk = 0.9 * X.lactate + 0.04 * X.age + 2 * (X.shock == 1) + (X.sex == "M")
    return X, pd.Series(risk + random.logistic(size=n) > 6.5, name="died")


def clauses(X, y, **options):
    return [str(clause) for clause in DNFClassifier(**options).fit(X, y).rule_.clauses]


@parametrize_with_checks([DNFClassifier(), RuleFamily(weights=(0.3, 0.5, 0.7))])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_one_versus_rest():
    X = np.random.default_rng(0).random((300, 3))
    y = np.where(X[:, 0] > 0.5, "a", np.where(X[:, 1] > 0.5, "b", "c"))
    pipeline = make_pipeline(StandardScaler(), OneVsRestClassifier(DNFClassifier()))
    grid = {"onevsrestclassifier__estimator__max_literals": np.array([1, 4])}
    assert GridSearchCV(pipeline, grid, cv=3).fit(X, y).best_score_ > 0.9


def test_columns_with_gaps(patients):
    X, _ = patients
    assert clauses(X, (X.sex == "M") & (X.shock == 0)) == ["sex = M AND shock = 0"]
    assert clauses(X.convert_dtypes(), X.shock == 1) == ["shock = 1"]
    assert clauses(X.astype({"sex": "category"}), X.sex == "F") == ["sex = F"]


def test_text_labels_and_the_predicted_one(patients):
    X, y = patients
    labels = y.map({True: "died", False: "lived"}).rename("status")
    model = DNFClassifier(pos_label="died").fit(X, labels)
    assert str(model.rule_).startswith("Predict status = died if\n")
    assert ((model.predict(X) == "died") == DNFClassifier().fit(X, y).predict(X)).all()


def test_support_and_risk_are_observed(patients):
    X, y = patients
    rule = DNFClassifier().fit(X, y).rule_
    for clause, met in zip(rule.clauses, rule.fired(X).T, strict=True):
        assert (clause.support, clause.risk) == (met.sum(), pytest.approx(y[met].mean()))


def test_idle_columns_and_their_order_change_nothing(patients):
    X, y = patients
    model = DNFClassifier().fit(X, y)
    assert (
        DNFClassifier().fit(X.assign(empty=np.nan, none=None, one=1, a="a"), y).rule_ == model.rule_
    )
    assert (model.predict(X.iloc[:, ::-1]) == model.predict(X)).all()


def test_infinite_values_are_beyond_every_cut():
    X = pd.DataFrame({"ratio": [-np.inf, 1, 2, np.inf] * 10})
    for y in (X.ratio > 2, X.ratio < 1):
        assert (DNFClassifier().fit(X, y).predict(X) == y).all()


def test_genotypes_that_differ_by_case():
    X = pd.DataFrame({"gene": ["AA", "Aa", "aa"] * 10})
    assert (DNFClassifier().fit(X, X.gene == "aa").predict(X) == (X.gene == "aa")).all()


@pytest.mark.parametrize("search", ["greedy", "refine", "exact"])
@pytest.mark.parametrize("values", [[0, 1], [1, 1]])
def test_no_rule_says_so(search, values):
    model = DNFClassifier(search=search).fit(pd.DataFrame({"a": values * 10}), [0, 0, 1, 1] * 5)
    assert str(model.rule_).startswith("No rule beats the empty one")
    assert not model.predict(pd.DataFrame({"a": [0, 1]})).any()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda X, y: (X, y & False), "one class"),
        (lambda X, y: (X, y.mask(X.age > 90)), "outcome is missing"),
        (lambda X, y: (X, ["died", np.nan] * 300), "outcome is missing"),
        (lambda X, y: (X, X.age), "Only binary"),
        (lambda X, y: (X, y[1:]), "600 rows but 599"),
        (lambda X, y: (X.assign(id=X.index.map("p{}".format)), y), "'id' holds 600"),
        (lambda X, y: (X.assign(age=X.age.astype(str).replace("94", ">93")), y), "'age' holds"),
        (lambda X, y: (X.assign(day=pd.Timestamp("2020-01-01")), y), "'day' holds datetime"),
        (lambda X, y: (X.rename(columns={"sex": "age"}), y), "Two columns"),
    ],
)
def test_bad_tables_are_refused(patients, change, cause):
    with pytest.raises(InputError, match=cause):
        DNFClassifier().fit(*change(*patients))


@pytest.mark.parametrize(
    "options",
    [
        {"max_clauses": 0},
        {"penalty": "big"},
        {"search": "best"},
        {"pos_label": "dead"},
        {"directions": {"lactat": "high"}},
        {"cut_points": {"sex": [1]}},
    ],
)
def test_bad_settings_are_refused(patients, options):
    with pytest.raises(InputError, match=f"{next(iter(options))}|'lactate'|'sex'"):
        DNFClassifier(**options).fit(*patients)


def test_cut_points_and_directions(patients):
    X, y = patients
    assert clauses(X, X.lactate > 2.25, cut_points={"lactate": [2.25, 4]}) == ["lactate > 2.25"]
    assert "lactate ≤" in str(clauses(X, ~y))
    assert "lactate ≤" not in str(clauses(X, ~y, directions={"lactate": "high"}))


@pytest.mark.parametrize("scale", [1e-9, 1, -37, 1e12])
def test_cuts_are_round_and_near_the_quantiles(scale):
    values = np.sort(scale * np.random.default_rng(0).lognormal(size=2000))
    cuts = round_cuts(values, np.ones(2000), 4)
    assert [float(f"{cut:.2g}") for cut in cuts] == cuts
    assert [(values <= cut).mean() for cut in cuts] == pytest.approx([0.25, 0.5, 0.75], abs=0.014)


def test_minimums_are_met(patients):
    X, y = patients
    assert recall_score(y, DNFClassifier(min_sensitivity=0.97).fit(X, y).predict(X)) >= 0.97
    assert recall_score(~y, ~DNFClassifier(min_specificity=0.97).fit(X, y).predict(X)) >= 0.97


def test_fractional_weights(patients):
    X, y = patients
    weights = np.random.default_rng(0).random(len(y)) / 100
    model = DNFClassifier().fit(X, y, weights)
    balanced = recall_score(y, model.predict(X), average="macro", sample_weight=weights)
    penalty = model.penalty_ * model.rule_.n_literals
    assert penalty > 0
    assert model.objective_ == pytest.approx(balanced - penalty, abs=1e-4)


def test_the_tables_note_marks_the_rule(patients):
    X, y = patients
    X.attrs["note"] = "From virtual patients."
    assert str(DNFClassifier().fit(X, y).rule_).endswith("\nFrom virtual patients.")


def test_the_family_grades_risk(patients):
    X, y = patients
    family = RuleFamily().fit(X, y)
    flagged = family.fired(X).mean(axis=0)
    assert flagged[0] < flagged[9] < flagged[-1]
    assert roc_auc_score(y, family.risk(X)) > roc_auc_score(y, family.fired(X)[:, 9])
    assert family.risk(X).mean() == pytest.approx(y.mean(), abs=0.005)


def test_a_cluster_finds_the_same_rule(patients, cluster):
    X, y = patients
    options = {"max_clauses": 2, "search": "exact"}
    weights = 1 + X.age % 3
    alone = DNFClassifier(**options).fit(X, y, weights).rule_
    with Client(cluster) as client, get_task_stream(client) as stream:
        spread = dd.from_pandas(X.assign(died=y), npartitions=4)
        model = DNFClassifier(**options, partitions=4)
        model.fit(spread.drop(columns="died"), spread.died, weights)
        family = RuleFamily().fit(X, y)
        assert model.rule_.decide(spread).compute().equals(alone.decide(X))
    assert model.rule_ == alone
    assert family.rules_ == RuleFamily().fit(X, y).rules_
    tasks = " ".join(str(task["key"]) for task in stream.data)
    assert all(name in tasks for name in ("pack_partition", "search-clauses", "search-rules"))


def test_works_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cannot exist")}
    code = "import immuno_dask as i; print(i.DNFClassifier().fit([[0], [1]] * 9, [0, 1] * 9).rule_)"
    command = [sys.executable, "-W", "error", "-c", code]
    done = subprocess.run(command, env=os.environ | nowhere, capture_output=True, text=True)
    assert "x0 = 1" in done.stdout, done.stderr
