"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from truth import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", ["tutorial-modelling", "models", "studies"])
def test_examples_run(name, tmp_path, monkeypatch, cli, cluster, capsys):
    monkeypatch.chdir(tmp_path)
    namespace, text = {}, (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            Path(code.split()[1]).write_text(code, encoding="utf-8")
        elif language == "sh":
            assert cli(*shlex.split(code)[1:], "--cluster", cluster.scheduler_address).status == 0
        else:
            exec(code, namespace)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
