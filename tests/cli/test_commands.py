import json
import subprocess
import sys

import pytest

import immuno_dask as imd


@pytest.fixture
def on_cluster(cli, cluster):
    return lambda *arguments: cli(*arguments, "--cluster", cluster.scheduler_address)


def test_help_imports_nothing_heavy():
    found = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "immuno_dask", "--help"],
        capture_output=True,
        text=True,
    )
    assert "earliest" in found.stdout
    assert not [name for name in ("numpy", "dask", "pydantic") if f" {name}\n" in found.stderr]


def test_simulate_then_analyse(on_cluster, cli, tmp_path):
    store, patients = tmp_path / "cube.zarr", tmp_path / "patients.csv"
    patients.write_text(
        "k;B\n" + "".join(f"{0.8 + i / 500:.3f};1\n" for i in range(200)).replace(".", ",")
    )
    made = on_cluster(
        "simulate", "model6", "--patients", patients, "--ics", 300, "--times", "0,1", "--out", store
    )
    assert (
        made.status == 0 and "unresolved 0, failed 0" in made.out and "Dashboard: http" in made.err
    )
    assert (
        sum(json.loads(cli("status", store, "--verify", "--json").out)["outcomes"].values())
        == 60_000
    )

    prognosed = json.loads(on_cluster("prognose", store, "--at", "0,7.5", "--json").out)
    assert prognosed["accuracy"] == imd.prognosis(store, [0, 7.5]).accuracy.values.tolist()
    assert "Best guess" in on_cluster("prognose", store).out

    found = json.loads(
        on_cluster(
            "earliest", store, "--outcome", "high", "--json", "--out", tmp_path / "rule.json"
        ).out
    )
    rule, table = imd.Rule.load(tmp_path / "rule.json"), imd.to_table(store, found["times"])
    assert rule.to_dict() == found["rule"]
    assert (rule.decide(table) == (table.outcome == "high")).mean() > 0.9

    (store / "x/c/0/0/0").unlink()
    assert cli("status", store, "--verify").status == 1


def test_a_study_runs_again_but_overwrites_nothing(on_cluster, tmp_path):
    study, out = tmp_path / "study.toml", tmp_path / "out"
    study.write_text('model = "model6"\npatients = 150\nics = 150\n')
    assert "At t = " in on_cluster("run", study, "--out", out).out
    report = (out / "report.html").read_bytes()
    assert json.loads(on_cluster("run", study, "--out", out, "--json").out)["earliest"]["met"]
    study.write_text(study.read_text() + "[rules]\nsensitivity = 0.8\n")
    refused = on_cluster("run", study, "--out", out)
    assert refused.status == 2 and "report.html already exists" in refused.err
    assert (out / "report.html").read_bytes() == report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate model9", "Unknown model 'model9'"),
        ("simulate model1 --variability -1", "variability"),
        ("simulate model1 --variability kpg=0.1", "Did you mean 'k_pg'"),
        ("simulate model1 --times 5,1", "must increase"),
        ("simulate model1 --times soon", "--times takes numbers"),
        ("simulate model1 --patients -5", "patients"),
        ("simulate model1 --block 0 5", "block must be"),
        ("simulate model1 --out notes.txt", "not a cube"),
        ("simulate model1 --cluster absent.toml", "Cannot read absent.toml"),
        ("run absent.toml", "Cannot read absent.toml"),
        ("run --out notes.txt", "is a file"),
        ("status absent.zarr", "no cube at"),
        ("prognose notes.txt", "not a cube"),
    ],
)
def test_a_mistake_is_one_message(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    found = cli(
        *arguments.split(),
        *([] if "--cluster" in arguments or "status" in arguments else ["--cluster", "local"]),
    )
    assert (found.status, found.out, found.err.count("\n")) == (2, "", 1)
    assert message in found.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
