"""The `rules` commands, from a file to a file."""

import json
from contextlib import nullcontext

import pandas as pd
import pytest
from distributed import Client, get_task_stream

from immuno_dask import DNFClassifier, Rule, validate_rule


def test_fit_shows_what_it_understood(cli, csv, patients, tmp_path):
    done = cli("rules", "fit", csv(patients), "--outcome", "DIED", "--exclude", "site",
        "--max-literals", 2, "--out", tmp_path / "rule.json")  # fmt: skip
    expected = DNFClassifier(max_literals=2).fit(patients.iloc[:, 2:-1], patients.died).rule_
    assert Rule.load(tmp_path / "rule.json").clauses == expected.clauses
    assert str(expected.clauses[0]) in done.out
    assert f"400 rows, with {patients.died.sum()} events" in done.err
    assert all(words in done.err for words in ("Positive: died = 1", "category", "number"))


def test_apply_keeps_rows_and_cells(cli, tmp_path):
    Rule([[("=SUM(A1)", ">", 2)]]).save(tmp_path / "rule.json")
    rows = "id;=SUM(A1);remark\n07;2,5;@home\n03;;-5\n03;1;=1+1\n04;1;\xa0=1+1\n"
    (tmp_path / "new.csv").write_text(rows)
    assert cli("rules", "apply", tmp_path / "rule.json", tmp_path / "new.csv").out == (
        "id,'=SUM(A1),remark,rule_decision,rule_clauses,rule_missing\n"
        '07,"2,5",\'@home,yes,1,\n'
        "03,,-5,undetermined,,'=SUM(A1)\n"
        "03,1,'=1+1,no,,\n"
        "04,1,'\xa0=1+1,no,,\n"
    )


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("text", "  =A1 > 2"),
        ("csv", "1,'=A1,>,2,,"),
        ("sql", '("=A1" > 2)'),
        ("card", "=A1 &gt; 2"),
    ],
)
def test_export(cli, tmp_path, form, expected):
    Rule([[("=A1", ">", 2)]]).save(tmp_path / "rule.json")
    assert expected in cli("rules", "export", tmp_path / "rule.json", "--as", form).out


@pytest.mark.parametrize("command", ["fit", "validate", "apply"])
def test_nothing_is_overwritten(cli, csv, patients, tmp_path, command):
    table = csv(patients)
    before = table.read_bytes()
    Rule([[("age", ">", 2)]]).save(tmp_path / "rule.json")
    arguments = (
        [tmp_path / "rule.json", table] if command == "apply" else [table, "--outcome", "died"]
    )
    done = cli("rules", command, *arguments, "--out", table)
    assert (done.status, table.read_bytes()) == (2, before)
    assert "already exists" in done.err


def test_validate_runs_on_the_workers(cli, csv, patients, tmp_path, cluster, monkeypatch):
    monkeypatch.setattr("immuno_dask.cli.rules.connect", lambda *_: nullcontext())
    table, out = csv(patients), tmp_path / "out"
    alone = validate_rule(table, outcome="died", site="site", validation={"folds": 2}).metrics()
    with Client(cluster) as client, get_task_stream(client) as stream:
        done = cli("rules", "validate", table, "--outcome", "died", "--site", "site",
            "--folds", 2, "--out", out, "--json")  # fmt: skip
    assert sum("fit-and-test" in str(task["key"]) for task in stream.data) == 6
    assert "Validating" in done.err
    assert json.loads(done.out)["rule"] == Rule.load(out / "rule.json").to_dict()
    assert {path.name for path in out.iterdir()} == {
        "report.html",
        "card.html",
        "rule.json",
        "metrics.csv",
    }

    saved = pd.read_csv(out / "metrics.csv")
    assert saved.auc.tolist() == pytest.approx(alone.auc.tolist(), abs=0.005)
    assert set(saved.test) == {"cross-validation", "held-out sites"}
    assert saved.auc[saved.classifier == "Logistic"].min() > 0.65
