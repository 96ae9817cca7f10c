"""Nothing about a test patient reaches the model that predicts them."""

import numpy as np
import pandas as pd
import pytest

from immuno_dask import InputError, validate_rule
from immuno_dask.rules.candidates import Vocabulary
from immuno_dask.tables.cohort import Cohort
from immuno_dask.validation.bins import binned
from immuno_dask.validation.splits import cross_validation, held_out_sites


def noise(n_rows, n_columns):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("x")
    return table.assign(died=random.permutation(np.arange(n_rows) < 0.4 * n_rows))


@pytest.fixture
def visits():
    table, patients = noise(300, 2), np.arange(300) // 3
    sites = pd.Series(np.arange(300) // 25, name="site")  # some patients are seen at two
    return Cohort(table[["x0", "x1"]], table.died, True, patients, sites)


def test_noise_predicts_nothing():
    results = validate_rule(noise(400, 500), outcome="died", validation={"folds": 3})
    areas = results.metrics().set_index("classifier").auc
    assert len(areas) == 10
    assert areas.between(0.41, 0.59).all(), areas
    assert "not clearly better than chance" in str(results)


def test_repeated_rows_do_not_leak_even_when_no_patient_is_named():
    table = noise(100, 20).assign(patient_id=range(100))
    results = validate_rule(pd.concat([table] * 4), outcome="died", validation={"folds": 3})
    assert results.metrics().auc.max() < 0.7


def test_folds_partition_the_patients(visits):
    folds = cross_validation(visits, 10, seed=0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(300))
    for train, test in folds:
        assert not set(visits.patients[train]) & set(visits.patients[test])
        assert visits.events[test].mean() == pytest.approx(0.4, abs=0.07)


@pytest.mark.parametrize("chosen", [[], ["3", "4"]])
def test_held_out_sites_share_nothing(visits, chosen):
    train, test = held_out_sites(visits, chosen, seed=0)
    assert len(test) == (50 if chosen else 100)
    assert not set(visits.sites[train]) & set(visits.sites[test])
    assert not set(visits.patients[train]) & set(visits.patients[test])


def test_too_few_events_or_sites(visits):
    with pytest.raises(InputError, match="5 or more patients"):
        cross_validation(visits.take(np.arange(9)), 10, seed=0)
    with pytest.raises(InputError, match="cannot be split"):
        held_out_sites(visits.take(np.arange(25)), [], seed=0)


def test_bins_and_screening_ignore_the_test_rows():
    table, train = noise(200, 30), np.arange(100)
    events = table.pop("died").to_numpy()[train]
    table.loc[train, "x7"] += 3 * events
    table.loc[::10, "x7"] = np.nan
    changed = table.copy()
    changed.iloc[100:] *= 50
    (one, kept), (other, _) = (
        binned(each, train, events, Vocabulary(), 1) for each in (table, changed)
    )
    assert kept == ["x7"]
    assert one.shape == (200, 5)  # quartiles, and missing
    assert (one.sum(axis=1) == 1).all()
    assert (one[train] == other[train]).all()
