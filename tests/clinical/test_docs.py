"""The examples in the clinical pages run as written."""

import json
import re
import shlex
import tomllib
from contextlib import nullcontext
from pathlib import Path

import pytest

from immuno_dask import Rule
from immuno_dask.studies.clinical_file import ClinicalStudy

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return "".join(re.findall(f"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("immuno_dask.cli.rules.connect", lambda *_: nullcontext())
    for line in blocks("tutorial-clinical.md", "sh").splitlines():
        done = cli(*shlex.split(line)[1:], *["--folds", 2] * ("validate" in line))
        assert done.status == 0, done.err
    exec(blocks("tutorial-clinical.md", "python"), {})
    assert Rule.load("rule.json") == Rule.load("results/rule.json")
    assert Path("from-python/report.html").exists()


def test_the_rules_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("rules.md", "python"), names := {})
    assert Rule.from_dict(json.loads(blocks("rules.md", "json"))).literals == names["rule"].literals


def test_the_study_file():
    study = ClinicalStudy.check(tomllib.loads(blocks("clinical-study.md", "toml")))
    assert study.headline in study.feature_sets


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/clinical_*.toml")), ids=lambda p: p.stem
)
def test_example_studies_are_valid(path):
    assert ClinicalStudy.read(path).outcomes
