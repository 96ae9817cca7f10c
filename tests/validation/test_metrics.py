"""Metrics against scikit-learn, SciPy and worked examples."""

import numpy as np
import pytest
from scipy.stats import binomtest, chi2_contingency
from sklearn import metrics as truth

from immuno_dask.validation import metrics
from immuno_dask.validation.bins import merit

random = np.random.default_rng(0)
RISKS = random.random(400).round(1)  # with ties
EVENTS = random.random(400) < RISKS
PATIENTS = np.arange(400)
WEIGHTS = metrics.resample(PATIENTS // 2, 3, seed=0)


def test_resamples_keep_a_patients_rows_together():
    assert (WEIGHTS[0] == 1).all()
    assert (WEIGHTS[:, ::2] == WEIGHTS[:, 1::2]).all()
    assert WEIGHTS[1].std() > 0


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(metrics.auc, truth.roc_auc_score), (metrics.brier, truth.brier_score_loss)],
)
def test_auc_and_brier(ours, theirs):
    expected = [theirs(EVENTS, RISKS, sample_weight=weights) for weights in WEIGHTS]
    assert ours(EVENTS, RISKS, WEIGHTS) == pytest.approx(expected)


def test_a_family_of_thresholds_has_the_auc_of_its_score():
    fired = RISKS[:, None] > random.permutation(np.unique(RISKS))
    assert metrics.family_auc(EVENTS, fired, WEIGHTS) == pytest.approx(
        metrics.auc(EVENTS, RISKS, WEIGHTS)
    )


def test_proportions_and_their_intervals():
    flagged = RISKS > 0.4
    tn, fp, fn, tp = truth.confusion_matrix(EVENTS, flagged).ravel()
    counts = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, found in metrics.proportions(EVENTS, flagged, PATIENTS).items():
        test = binomtest(counts[name][0], sum(counts[name]))
        assert found == pytest.approx((test.statistic, *test.proportion_ci(method="wilson")))


def test_adapted_hosmer_lemeshow():
    flagged = np.arange(310) < 31
    assert metrics.adapted_hosmer_lemeshow(flagged, flagged, 0) == (0, 1)
    # If everyone dies, each bin of 62 has 62 events, against 1, 2, 4, 8 and 16 predicted
    statistic, _ = metrics.adapted_hosmer_lemeshow(np.ones(310, bool), flagged, 0)
    assert statistic == pytest.approx(61**2 + 60**2 / 2 + 58**2 / 4 + 54**2 / 8 + 46**2 / 16)


def test_net_benefit():
    events, flagged = np.arange(100) < 30, (np.arange(100) >= 10) & (np.arange(100) < 70)
    assert metrics.net_benefit(events, flagged, 0.2) == pytest.approx(0.2 - 0.4 / 4)


def test_calibration():
    groups = metrics.calibration(np.array([0, 0, 1, 0, 1, 1]), np.array([1, 2, 3, 7, 8, 9]) / 10, 2)
    np.testing.assert_allclose(groups, [[0.2, 1 / 3], [0.8, 2 / 3]])


def test_information_gain_and_chi_square():
    counts = np.array([[30, 5], [20, 20], [0, 9]])
    expected = truth.mutual_info_score(None, None, contingency=counts), chi2_contingency(counts)[0]
    assert merit(counts) == pytest.approx(expected)
