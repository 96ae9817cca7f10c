"""The searches against brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from immuno_dask import DNFClassifier, InputError
from immuno_dask.rules import exact
from immuno_dask.rules.learner import UnmetMinimum
from immuno_dask.rules.search import Search

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)
PLAIN_AIM = {
    "sensitivity_weight": 0.5,
    "penalty": 0.001,
    "min_sensitivity": 0,
    "min_specificity": 0,
}
seeds = st.integers(0, 10_000)
aims = st.fixed_dictionaries(
    {
        "sensitivity_weight": st.sampled_from([0, 0.2, 0.5, 0.9, 1]),
        "penalty": st.sampled_from([0, 0.004, 0.03]),
        "min_sensitivity": st.sampled_from([0, 0, 0, 0.7]),
        "min_specificity": st.sampled_from([0, 0, 0, 0.8]),
    }
)


def flags(seed, n_rows, n_columns):
    """0/1 columns with gaps, an outcome that depends on a few, and perhaps weights."""
    random = np.random.default_rng(seed)
    X = (random.random((n_rows, n_columns)) < random.uniform(0.3, 0.7, n_columns)).astype(float)
    y = (X[:, 0] != X[:, 1]) ^ (random.random(n_rows) < random.uniform(0, 0.5))
    X[random.random(X.shape) < 0.1] = np.nan
    X[:2], y[:2] = [[0], [1]], [False, True]
    weights = random.integers(1, 6, n_rows) if seed % 2 else np.ones(n_rows)
    return pd.DataFrame(X).add_prefix("c"), y, weights


def merit(covered, n_literals, y, weights, aim):
    sensitivity = (covered & y) @ weights / weights[y].sum()
    specificity = (~covered & ~y) @ weights / weights[~y].sum()
    w = aim["sensitivity_weight"]
    allowed = sensitivity >= aim["min_sensitivity"] - 1e-12
    allowed &= specificity >= aim["min_specificity"] - 1e-12
    value = w * sensitivity + (1 - w) * specificity - aim["penalty"] * n_literals
    return np.where(allowed, value, -np.inf)


def brute_force(X, y, weights, aim, max_clauses, length, max_literals):
    """The best score, and the fewest literals that reach it."""
    literals = [(X[name] == value).to_numpy() for name in X for value in (0, 1)]
    clauses = [c for size in range(1, length + 1) for c in combinations(literals, size)]
    covers = np.array([np.zeros(len(y), bool)] + [np.all(clause, axis=0) for clause in clauses])
    lengths = np.array([0, *map(len, clauses)])
    rules = [(0,) * max_clauses] + [
        rule + (0,) * (max_clauses - size)
        for size in range(1, max_clauses + 1)
        for rule in combinations(range(1, len(covers)), size)
    ]
    rules = np.array(rules)[lengths[rules].sum(axis=1) <= max_literals]
    sizes = lengths[rules].sum(axis=1)
    values = merit(covers[rules].any(axis=1), sizes, y, weights, aim)
    return values.max(), sizes[values >= values.max() - 1e-13].min()


def check_against_brute_force(X, y, weights, aim, limits, **options):
    best, shortest = brute_force(X, y, weights, aim, *limits)
    model = DNFClassifier(*limits, **aim, **options)
    if best == -np.inf:
        with pytest.raises(UnmetMinimum, match="The closest has"):
            model.fit(X, y, weights)
        return
    rule = model.fit(X, y, weights).rule_
    assert merit(model.predict(X), rule.n_literals, y, weights, aim) == pytest.approx(best)
    assert model.objective_ == pytest.approx(best, abs=1e-9)
    assert rule.n_literals == shortest
    assert model.gap_ == 0 or options["search"] != "exact"


@seeded
@given(seeds, aims, st.integers(1, 4), st.sampled_from([None, 3]))
def test_clause_search_equals_brute_force(seed, aim, length, partitions):
    limits = 1, length, 12
    check_against_brute_force(
        *flags(seed, 150, 8), aim, limits, search="greedy", partitions=partitions
    )


@seeded
@given(seeds, st.integers(3, 4), st.booleans())
def test_clause_search_finds_what_hides_in_noise(seed, length, broad):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((200, 12)) < (0.85 if broad else 0.5)).add_prefix("c")
    y, aim = random.random(200) < 0.5, PLAIN_AIM
    check_against_brute_force(X, y, np.ones(200), aim, (1, length, 12), search="greedy")


@seeded
@given(
    seeds,
    aims,
    st.sampled_from([(1, 3, 3), (2, 3, 6), (2, 3, 4), (3, 2, 6), (3, 2, 4)]),
    st.booleans(),
)
def test_exact_search_equals_brute_force(seed, aim, limits, unaided):
    with pytest.MonkeyPatch.context() as patch:
        if unaided and limits[0] > 1:  # the first guess is usually the best already
            patch.setattr(Search, "refine", lambda search: ())
        check_against_brute_force(*flags(seed, 70, 5), aim, limits, search="exact")


@pytest.mark.parametrize("nodes", [0, 1, 3, 10])
def test_an_interrupted_search_gives_a_true_bound(nodes, monkeypatch):
    X, y, weights = flags(4, 70, 5)
    aim = PLAIN_AIM
    best, _ = brute_force(X, y, weights, aim, 3, 2, 6)
    calls, measure = iter(range(nodes)), exact.measure

    def run_out(*arguments):
        if next(calls, None) is None:
            raise TimeoutError
        return measure(*arguments)

    monkeypatch.setattr(exact, "measure", run_out)
    monkeypatch.setattr(Search, "refine", lambda search: ())
    model = DNFClassifier(3, 2, 6, **aim, search="exact", time_limit=60).fit(X, y)
    assert model.gap_ > 0
    assert model.objective_ - 1e-9 <= best <= model.objective_ + model.gap_ + 1e-9


@seeded
@given(
    seeds,
    st.integers(1, 4),
    st.integers(1, 4),
    st.integers(1, 7),
    st.sampled_from(["standalone", "mtdl"]),
)
def test_limits_hold_and_refining_never_loses(seed, clauses, length, literals, algorithm):
    X, y, weights = flags(seed, 120, 7)
    scores = []
    for search in ("greedy", "refine"):
        model = DNFClassifier(clauses, length, literals, 0.5, 0, search, algorithm=algorithm)
        rule = model.fit(X, y, weights).rule_
        assert len(rule.clauses) <= clauses
        assert rule.n_literals <= literals
        assert all(len(clause) <= length for clause in rule.clauses)
        scores.append(model.objective_)
    assert scores[0] <= scores[1]


@seeded
@given(seeds, st.sampled_from(["greedy", "refine", "exact"]), st.integers(2, 9))
def test_rule_ignores_partitions_and_order(seed, search, partitions):
    X, y, weights = flags(seed, 30, 6)  # so few rows make many ties
    model = DNFClassifier(2, penalty=0, search=search)
    rule = model.fit(X, y, weights).rule_
    order = np.random.default_rng(seed).permutation(len(y))
    model.set_params(partitions=partitions).fit(X.iloc[order, ::-1], y[order], weights[order])
    assert model.rule_ == rule


@pytest.mark.parametrize("search", ["greedy", "exact"])
def test_a_search_too_large_is_refused_unless_timed(search):
    random = np.random.default_rng(0)
    X, y = random.random((300, 300)), random.random(300) < 0.5
    with pytest.raises(InputError, match="time_limit"):
        DNFClassifier(1, 6, search=search).fit(X, y)
    model = DNFClassifier(1, 6, penalty=0.001, search=search, time_limit=0.3).fit(X, y)
    assert model.gap_ > 0


def test_a_proof_too_long_is_refused():
    X, y, _ = flags(2, 400, 25)
    with pytest.raises(InputError, match="could take hours"):
        DNFClassifier(search="exact", penalty=0).fit(X, np.roll(y, 1))


def test_tic_tac_toe():
    lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

    def won(board, player):
        return any(all(board[square] == player for square in line) for line in lines)

    final, playing = set(), {"b" * 9}
    for player in "xoxoxoxox":
        moved = {b[:i] + player + b[i + 1 :] for b in playing for i in range(9) if b[i] == "b"}
        final |= {board for board in moved if won(board, player) or "b" not in board}
        playing = moved - final
    X, y = pd.DataFrame(map(list, sorted(final))), [won(board, "x") for board in sorted(final)]
    model = DNFClassifier(max_clauses=10, max_clause_length=4, max_literals=40).fit(X, y)
    assert (len(X), model.score(X, y), model.rule_.n_literals) == (958, 1, 24)


@pytest.mark.parametrize("algorithm", ["standalone", "mtdl"])
def test_a_planted_rule_survives_noise(algorithm):
    random = np.random.default_rng(1)
    X = pd.DataFrame(random.random((2000, 107)) < 0.5).add_prefix("x")
    truth = (X.x0 & X.x1) | (X.x2 & X.x3 & ~X.x4) | (X.x5 & X.x6)
    model = DNFClassifier(algorithm=algorithm).fit(X, truth ^ (random.random(2000) < 0.1))
    assert set(map(str, model.rule_.clauses)) == {
        "x0 = True AND x1 = True",
        "x2 = True AND x3 = True AND x4 = False",
        "x5 = True AND x6 = True",
    }
