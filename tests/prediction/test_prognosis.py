import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from truth import DATA, model

import immuno_dask as imd
from immuno_dask.prediction.intervals import Share

REFERENCE = pd.read_csv(DATA / "accuracy.csv").query("model == 'model1' and variability == 0.05")


def test_model_1_matches_the_reference(simulate):
    paired = simulate("model1", patients=30_000, ics=1, paired=True, times=[0, 20], seed=5)
    found = imd.prognosis(paired, REFERENCE.t_c)
    np.testing.assert_allclose(found.accuracy, REFERENCE.logistic_accuracy, atol=0.02)
    assert found.t_star == 50
    assert found.confusion.isel(t_c=0).sum() == pytest.approx(15_000 * (1 - found.unresolved_share))
    crossed = simulate("model1", patients=1000, ics=600, seed=5)
    assert imd.best_guess(crossed).best_guess == pytest.approx(
        REFERENCE.best_guess.iloc[0], abs=0.02
    )


def test_the_two_ceilings_bracket_model_6s_limit(simulate):
    k, starts = stats.truncnorm(-1 / 0.3, np.inf, 1, 0.3), (np.arange(200) + 0.5) * 2 * np.pi / 200
    limit = integrate.quad(
        lambda x: max(k.cdf(np.pi / x), k.sf(np.pi / x)), 0, 2 * np.pi, limit=200
    )[0] / (2 * np.pi)
    cube = simulate("model6", patients=2000, ics={"x": starts}, variability=0.3)
    groups = [
        imd.best_guess(cube.isel(patient=slice(first, None, 100)).load()) for first in range(100)
    ]
    upper, lower = (
        np.mean([each[name] for each in groups]) for name in ("best_guess", "cross_fitted")
    )
    assert lower < limit < upper
    whole = imd.best_guess(cube)
    np.testing.assert_allclose(
        whole.probability.sel(outcome="high"), k.sf(np.pi / starts), atol=0.035
    )
    np.testing.assert_allclose(whole.entropy, stats.entropy(whole.probability, base=2, axis=1))


def test_dask_ml_fits_a_whole_slice_on_the_workers(cube, client):
    whole = imd.prognosis(cube, [10, 7.5], train="all")
    assert "dask-ml-newton" in client.run_on_scheduler(
        lambda dask_scheduler: list(dask_scheduler.task_prefixes)
    )
    gathered = imd.prognosis(cube, [10, 7.5], train=200 * 200)
    np.testing.assert_allclose(whole.coefficient, gathered.coefficient, rtol=1e-4)
    np.testing.assert_allclose(whole.accuracy, gathered.accuracy, atol=1e-4)


def test_the_nonlinear_classifier_follows_a_curved_boundary(simulate):
    cube = simulate("model2", patients=20_000, ics=1, paired=True, variability=0)
    assert imd.prognosis(cube, train=10_000).accuracy < 0.92
    assert imd.prognosis(cube, train=10_000, classifier="nonlinear").accuracy > 0.99


def test_no_patient_leaks_across_a_crossed_split(simulate):
    # The marker names the patient but says nothing of the outcome, so only a leak beats chance.
    tagged = model(
        {"tag": 1.0, "fate": 1.0}, {"a": "fate < 1", "b": "1"}, marker=("tag - marker", [0, 1])
    )
    forest = RandomForestClassifier(10, random_state=0)
    found = imd.prognosis(
        simulate(tagged, patients=200, ics=40), 30, classifier=forest, train="all"
    )
    assert found.accuracy_low < 0.5 < found.accuracy_high < 0.75


def test_an_outcome_with_one_member_breaks_no_classifier(simulate):
    rare = model({"a": 1.0}, {"rare": "a > 5", "high": "a > 1", "low": "1"}, x=("a - x", [0, 1]))
    boosted = HistGradientBoostingClassifier(early_stopping=True, max_iter=20, random_state=0)
    cube = simulate(rare, patients={"a": [9, *np.linspace(0, 2, 399)]}, ics=1)
    assert all(
        imd.prognosis(cube, 9, classifier=boosted, seed=seed).accuracy > 0.9 for seed in range(4)
    )


def test_less_is_learned_from_less(cube):
    def accuracy(**options):
        return imd.prognosis(cube, 10, repeats=3, **options).accuracy.item()

    assert accuracy(history=[0, 5]) > accuracy() > accuracy(noise=0.3) > accuracy(observe=["C"])
    assert accuracy(noise=0.3) == accuracy(noise=0.3)
    assert (
        imd.prognosis(cube, [10, 50], repeats=3, history=[20]).accuracy[0] == accuracy()
    )  # no foresight


def test_intervals_cover_the_truth_in_a_crossed_design():
    random, covered = np.random.default_rng(0), 0
    patients, ics = np.divmod(np.arange(40 * 40), 40)
    for _ in range(400):
        hits = random.normal(size=40)[patients] + random.normal(size=40)[ics] < 1
        low, high = Share.of(hits, patients, ics).interval(paired=False)
        covered += low < stats.norm.cdf(1 / np.sqrt(2)) < high
    assert 0.92 < covered / 400 < 0.99


def test_drivers_find_what_decides(simulate):
    found = imd.drivers(simulate("model6", patients=400, ics=200, variability=0.3))
    assert list(found.index) == ["x", "k", "B"]
    assert found.influence.B < 0.01 and list(found.high_favours[:2]) == ["high", "high"]


def test_a_patients_own_fixed_points(simulate):
    patient = simulate("model6", patients=3, ics=1, variability=0.2).sel(patient=2)
    assert list(imd.fixed_points(patient).x) == pytest.approx(
        [0, 2 * np.pi / patient.parameters.values[0]]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"t_c": -1}, "not negative"),
        ({"t_c": []}, "one time or more"),
        ({"noise": -1}, "noise must be"),
        ({"observe": ["Q"]}, "Unknown variable"),
        ({"classifier": "logstic"}, "Did you mean 'logistic'"),
        ({"train": 1}, "train must be"),
    ],
)
def test_a_mistake_is_named(cube, options, message):
    with pytest.raises(imd.InputError, match=message):
        imd.prognosis(cube, **options)
