import numpy as np
import pytest
from truth import model

import immuno_dask as imd

DEATHS = ["septic_death", "aseptic_death"]


def test_the_promised_figures_hold_on_a_fresh_population(cube, simulate):
    found = imd.earliest(cube, DEATHS)
    assert found.met and found.time <= 20 and found.rule.n_literals <= 12
    assert "virtual patients" in found.rule.note
    fresh = imd.to_table(
        simulate("model1", patients=20_000, ics=1, paired=True, seed=9), found.times
    )
    flagged, died = found.rule.decide(fresh), fresh.outcome.isin(DEATHS)
    assert flagged[died].mean() > 0.9 and (~flagged[~died]).mean() > 0.9
    assert found.nonlinear.sensitivity.value > 0.9


def test_model_6s_threshold_is_pi(simulate):
    found = imd.earliest(simulate("model6", patients=20_000, ics=1, paired=True), "high")
    (literal,) = found.rule.literals
    assert (found.time, found.times, literal.column) == (0, (0,), "x_t0")
    assert literal.value == pytest.approx(np.pi, abs=0.05)


@pytest.fixture
def late_sign(simulate):
    """`fast` shows the outcome from t = 13.5 on, `slow` from 31 on, and `idle` never."""
    chosen = model(
        {"a": 1.0},
        {"good": "a < 1", "bad": "1"},
        fast=("(a if t > 13.5 else 0) - fast", 0),
        slow=("(a if t > 31 else 0) - slow", 0),
        idle=("-idle", [0, 1]),
    )
    return simulate(chosen, patients=3000, ics=1, paired=True)


def test_panels_are_compared_in_time(late_sign):
    table = imd.compare_panels(late_sign, "bad", [["fast", "slow"], ["slow"], ["idle"]])
    np.testing.assert_array_equal(table[["time", "delay"]], [[14, 0], [35, 21], [np.nan] * 2])


def test_a_target_out_of_reach_is_said_to_be(late_sign):
    found = imd.earliest(late_sign, "bad", noise=0.1, missing=0.1, trend=False)
    assert not found.met and found.sentence.startswith("No short rule")
    assert found.performance.sensitivity.value + found.performance.specificity.value > 1.1


def test_who_is_at_risk(late_sign):
    (literal,) = imd.at_risk(late_sign, "bad").rule.literals
    assert (literal.column, literal.value) == ("a", pytest.approx(1, abs=0.01))


def test_an_outcome_that_never_occurs_is_refused(cube):
    with pytest.raises(imd.InputError, match="none of the trajectories"):
        imd.rule_at(cube, "chronic_infection", 10)
