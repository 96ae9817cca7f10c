"""The card and the report, in a real browser."""

import shutil
from itertools import product

import pandas as pd
import pytest

from immuno_dask import Rule, save_clinical_report, validate_rule
from immuno_dask.report.clinical_card import card_page

HOSTILE = "</script><script>document.title='run'</script>"
STATES = {True: "yes", False: "no", pd.NA: "undetermined"}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))
    yield page
    assert page.title() != "run"
    assert not faults
    page.close()


def test_the_card_agrees_with_decide(page):
    rule = Rule(
        [[(HOSTILE, ">", 2.5), ("it's", "!=", 'a"b')], [(HOSTILE, "<=", 0.1), ("shock", "=", True)]]
    )
    page.set_content(card_page(rule))
    number, category, flag = page.locator("[data-column]").all()
    assert number.get_attribute("data-column") == HOSTILE
    cases = list(product([None, 0.1, 2.5, 2.51], [None, 'a"b', "(another value)"], [None, 0, 1]))
    table = pd.DataFrame(cases, columns=list(rule.columns))
    for case, expected in zip(cases, rule.explain(table).itertuples(), strict=True):
        typed = ["" if value is None else str(value) for value in case]
        number.fill(typed[0].replace(".", ",") if case[2] else typed[0])
        category.select_option(value=typed[1])
        flag.select_option(value=typed[2])
        assert page.get_attribute(".verdict", "data-state") == STATES[expected.decision]
        assert page.locator(".clause[data-state=yes]").count() == len(expected.clauses)
        assert ", ".join(expected.missing) in page.text_content(".verdict")


def test_the_report_draws_and_holds_no_patient(page, patients, tmp_path):
    table = patients.rename(columns={"APACHE III": HOSTILE, "died": "=SUM(A1)"})
    results = validate_rule(
        table,
        outcome="=SUM(A1)",
        site="site",
        groups={"basic": ["age", "sex"], "<b>": [HOSTILE]},
        feature_sets={"Basic": ["basic"], HOSTILE: ["basic", "<b>"]},
        validation={"folds": 2, "classifiers": ["Logistic"]},
    )
    report = save_clinical_report(results, tmp_path)
    page.goto(report.as_uri())
    page.wait_for_function("Bokeh.documents[0]?.is_idle && Bokeh.documents[0].roots().length == 5")
    text = page.inner_text("body")
    assert text.count("research tool") == 1
    assert all(words in text for words in (HOSTILE, "Held-out sites", "Learned from synthetic"))
    assert not any(each in report.read_text("utf-8") for each in table.patient)
    assert "\n'=SUM(A1)," in (tmp_path / "metrics.csv").read_text()
    assert len(list((tmp_path / "rules").glob("*.json"))) == 2
