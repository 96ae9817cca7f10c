"""What a rule says, decides, stores and exports."""

import json
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from immuno_dask import InputError, Rule

STORED = Path(__file__).with_name("format1.json")
PATIENTS = pd.DataFrame(
    {
        "lactate": [3, 1, None, None, 3],
        "age": [70, 70, 70, 40, 80],
        "shock": [None, False, True, True, True],
        "gene": ["AA", "aa", None, "Aa", "aa"],
    },
    index=list("vwxyz"),
)


@pytest.fixture
def rule():
    return Rule.load(STORED)


def test_a_format_1_file_opens(rule):
    assert str(rule) == (
        "Predict status = died if\n"
        "     lactate > 2.5 AND age ≥ 65   (risk 40% in 1,200)\n"
        "  OR shock = True AND gene ≠ Aa\n"
        "Written for the tests."
    )
    assert (rule.n_literals, rule.columns) == (4, ("lactate", "age", "shock", "gene"))
    assert rule.to_dict() == json.loads(STORED.read_text())


def test_round_trips_and_immutability(rule, tmp_path):
    rule.save(tmp_path / "rule.json")
    assert len({rule, Rule.load(tmp_path / "rule.json"), pickle.loads(pickle.dumps(rule))}) == 1
    with pytest.raises(AttributeError):
        rule.clauses = ()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2, "new": 0', "has format 2.*Upgrade"),
        ('">="', '"=>"', "clauses.0.literals.1: Unknown operator"),
        ("2.5", '"high"', "needs a number"),
        ("2.5", "NaN", "finite"),
        ('"risk"', '"risks"', "Did you mean 'risk'"),
        ("}", "", "JSON is invalid"),
    ],
)
def test_a_bad_file_is_refused(old, new, cause, tmp_path):
    (tmp_path / "rule.json").write_text(STORED.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        Rule.load(tmp_path / "rule.json")


def test_explain(rule):
    explained = rule.explain(PATIENTS)
    assert explained.index.equals(PATIENTS.index)
    assert explained.decision.tolist() == [True, False, pd.NA, False, True]
    assert explained.clauses.tolist() == [(1,), (), (), (), (1, 2)]
    assert explained.missing.tolist() == [(), (), ("lactate", "gene"), (), ()]
    assert rule.decide(PATIENTS.loc["v"].to_dict()).tolist() == [True]


def test_as_a_table(rule):
    assert rule.to_frame().iloc[1].tolist() == [1, "age", ">=", 65, 1200, 0.4]


def test_unseen_and_respelled_categories():
    table = pd.DataFrame({"sex": ["male ", "MALE", "other", " ", None]})
    assert Rule([[("sex", "=", "Male")]]).decide(table).tolist() == [
        True,
        True,
        False,
        pd.NA,
        pd.NA,
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (PATIENTS.rename(columns={"age": "Age"}), "Did you mean 'Age'"),
        (PATIENTS.assign(lactate="high"), "holds the text 'high'"),
        (PATIENTS.assign(gene=1), "holds numbers here"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(rule, table, cause):
    with pytest.raises(InputError, match=cause):
        rule.decide(table)


NUMBERS, TEXTS = [-1, 0, 0.1, 2.5, 1e-7, 3e20], ["a", "A ", "it's", "x'); DROP TABLE t; --", "β"]
literals = st.one_of(
    st.tuples(
        st.sampled_from(["IL-1β = high", 'say "when"']),
        st.sampled_from([">", ">=", "<", "<=", "=", "!="]),
        st.sampled_from(NUMBERS),
    ),
    st.tuples(
        st.just("<script>"), st.sampled_from(["=", "!="]), st.sampled_from(TEXTS), st.booleans()
    ),
    st.tuples(st.just("=SUM(A1)"), st.sampled_from(["=", "!="]), st.booleans()),
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(literals, min_size=1, max_size=3), max_size=3))
def test_sql_agrees_with_decide(clauses):
    choose = np.random.default_rng(0).choice
    table = pd.DataFrame(
        {
            "IL-1β = high": choose([*NUMBERS, np.nan], 200),
            'say "when"': choose([*NUMBERS, np.nan], 200),
            "<script>": choose([*TEXTS, "", None], 200),
            "=SUM(A1)": pd.array(choose([True, False, None], 200), "boolean"),
        }
    )
    rule = Rule(clauses)
    query = f"SELECT {rule.to_sql()} FROM t"
    expected = [(None if verdict is pd.NA else verdict,) for verdict in rule.decide(table)]
    with closing(sqlite3.connect(":memory:")) as sqlite:
        table.to_sql("t", sqlite)
        assert sqlite.execute(query).fetchall() == expected
    assert duckdb.query_df(table, "t", query).fetchall() == expected
