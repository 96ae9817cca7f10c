import numpy as np
import pytest

import immuno_dask as imd
from immuno_dask.report.virtual import page

SMALL = {"patients": 120, "ics": 120, "times": [0, 5]}


def test_a_study_fits_with_dask_ml_and_searches_clauses_on_the_workers(client, tmp_path):
    def tasks_done(dask_scheduler):
        return {
            name: each.state_counts["memory"] for name, each in dask_scheduler.task_prefixes.items()
        }

    before = client.run_on_scheduler(tasks_done)
    findings = imd.run_study(SMALL | {"model": "model3"}, tmp_path)
    after = client.run_on_scheduler(tasks_done)
    for name in ("simulate-block", "dask-ml-newton", "search-clauses", "learn-rule"):
        assert after[name] > before.get(name, 0) + 1
    assert findings.earliest.rule.label == "septic_death"


def test_a_sweep_is_one_labelled_dataset(tmp_path):
    study = SMALL | {
        "model": ["model5", "model6"],
        "variability": [0, 0.2],
        "rules": {"enabled": False},
    }
    findings = imd.run_study(study | {"prognosis": {"noise": [0, 0.5], "repeats": 2}}, tmp_path)
    accuracy = findings.results.accuracy
    assert dict(accuracy.sizes) == {"model": 2, "variability": 2, "noise": 2, "t_c": 2}
    alone = imd.prognosis(tmp_path / "cubes" / "model6-v0.2.zarr", [0, 5], noise=0.5, repeats=2)
    np.testing.assert_array_equal(
        accuracy.sel(model="model6", variability=0.2, noise=0.5), alone.accuracy
    )
    assert len(list((tmp_path / "cubes").iterdir())) == 4
    assert "The sweep" in page(findings)


def test_the_report_draws_in_a_browser_with_no_network(tmp_path, browser_page):
    (tmp_path / "own.toml").write_text('extends = "model4"\nname = "<script>alert(1)</script>"\n')
    findings = imd.run_study(
        SMALL | {"model": str(tmp_path / "own.toml"), "rules": {"compare": [["N"]]}}, tmp_path
    )
    (tmp_path / "report.html").write_text(page(findings), encoding="utf-8")
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto((tmp_path / "report.html").as_uri())
    browser_page.wait_for_function("Object.keys(Bokeh.index.roots ?? Bokeh.index).length >= 7")
    assert "<script>alert(1)</script>" in browser_page.inner_text("h1")
    assert browser_page.inner_text(".lead") == findings.earliest.sentence
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []


@pytest.mark.parametrize("rates", [("y", "-x"), ("-x", "-y")], ids=["never settles", "one outcome"])
def test_a_model_with_nothing_to_predict_still_gets_a_report(tmp_path, rates):
    text = (
        '[variables]\nx = {{ rate = "{}", initial = [1, 2] }}\ny = {{ rate = "{}", initial = 0 }}'
    )
    (tmp_path / "own.toml").write_text(text.format(*rates))
    findings = imd.run_study(
        {"model": str(tmp_path / "own.toml"), "patients": 9, "ics": 9}, tmp_path
    )
    assert "nothing to predict" in page(findings)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"patient": 10}, "Did you mean 'patients'"),
        ({"parameters": {"kpg": 1}}, "Did you mean 'k_pg'"),
        ({"variability": [0.1, -1]}, "0 or more"),
        ({"rules": {"outcome": "death"}}, "Unknown outcome"),
        ({"rules": {"compare": [["Q"]]}}, "Unknown variable"),
        ({"prognosis": {"t_c": [1, 1]}}, "each once"),
    ],
)
def test_a_mistake_is_found_before_any_work(tmp_path, study, message):
    with pytest.raises(imd.InputError, match=message):
        imd.run_study(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()
