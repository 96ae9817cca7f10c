import dask.array as da
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from immuno_dask.prediction import partitioned
from immuno_dask.prediction.logistic import MOST_STEPS, Newton, OneVersusAll

UNPENALISED = {"alpha": 0.0} if "alpha" in LogisticRegression().get_params() else {"C": 1e30}


def in_partitions(X, y):
    return partitioned.fit_partitioned(da.from_array(X, (1000, -1)), da.from_array(y, 1000), 4)


@pytest.mark.parametrize("fit", [OneVersusAll().fit, in_partitions], ids=["one task", "dask-ml"])
def test_coefficients_match_scikit_learns(fit, monkeypatch):
    monkeypatch.setattr(partitioned, "MOST_ROWS", 1000)
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 3)) * [1, 20, 0.1] + [0, 5, 1]
    y = (X @ [[1, -1, 0], [0.02, 0, -0.05], [0, 1, 1]] + random.gumbel(size=(6000, 3))).argmax(
        axis=1
    )
    y[:6] = 3  # a rare outcome
    order = np.argsort(y, kind="stable")  # so that some partitions hold one class
    X, y = X[order], y[order]
    found = fit(np.column_stack([X, np.full(6000, 0.3)]), y)  # with a constant column
    for k in range(4):
        expected = LogisticRegression(solver="newton-cholesky", tol=1e-12, **UNPENALISED).fit(
            X, y == k
        )
        np.testing.assert_allclose(found.coef_[k], [*expected.coef_[0], 0], rtol=1e-3, atol=1e-4)
        assert found.intercept_[k] == pytest.approx(expected.intercept_[0], rel=1e-3)


def test_separable_data_ends_promptly(monkeypatch):
    steps, step = [], Newton.step
    monkeypatch.setattr(Newton, "step", lambda *arguments: steps.append(1) or step(*arguments))
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(size=(4000, 2)) + 20 * y[:, None]
    assert (in_partitions(X, y).predict(X) == y).all()
    assert len(steps) < MOST_STEPS / 2


@pytest.mark.parametrize("fit", [OneVersusAll().fit, in_partitions], ids=["one task", "dask-ml"])
def test_with_nothing_to_learn_the_commonest_class_is_predicted(fit):
    assert set(fit(np.ones((5, 2)), np.array([0, 2, 2, 2, 1])).predict(np.ones((3, 2)))) == {2}
    assert set(fit(np.eye(2), np.array([1, 1])).predict(np.eye(2))) == {1}
