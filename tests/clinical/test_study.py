"""What a study makes of its table."""

import numpy as np
import pandas as pd
import pytest

from immuno_dask import InputError, Rule, apply_rule, fit_rule
from immuno_dask.studies.clinical import ClinicalPlan
from immuno_dask.studies.clinical_example import write_example_study

VISITS = """\
id,day,IL-6,sex,ward,died
b,1,10,1,x,1
b,2,40,,y,1
a,2,-999,2,x,0
a,1,8,2,x,0
c,1,5,1,x,0
c,2,5,1,x,0
"""
STUDY = """\
table = "visits.csv"
patient = "id"
missing = [-999]
visits = { column = "day", measures = ["IL-6"] }
codes.sex = { 1 = "male", 2 = "female" }
derived.trend = "`IL-6 2` / `IL-6 1`"
outcomes.death.when = "died == 1"
"""


@pytest.fixture
def study(tmp_path):
    def write(text=STUDY, table=VISITS):
        (tmp_path / "visits.csv").write_text(table)
        (tmp_path / "study.toml").write_text(text)
        return tmp_path / "study.toml"

    return write


def test_visits_codes_and_trends(study):
    cohort = ClinicalPlan(study()).lead
    expected = {
        "sex": ["female", "male", "male"],
        "IL-6 1": [8.0, 10, 5],
        "IL-6 2": [np.nan, 40, 5],
        "trend": [np.nan, 4, 1],
    }
    pd.testing.assert_frame_equal(cohort.features.reset_index(drop=True), pd.DataFrame(expected))
    assert cohort.events.tolist() == [False, True, False]
    assert cohort.notes == ("Set aside as changing between visits: ward.",)


def test_applying_through_a_study_keeps_every_visit(study):
    decided = apply_rule(Rule([[("trend", ">", 2), ("sex", "=", "male")]]), study())
    assert decided["id"].tolist() == list("bbaacc")
    assert decided.rule_decision.tolist() == ["yes"] * 2 + ["no"] * 4


@pytest.mark.parametrize(
    ("text", "table", "cause"),
    [
        (STUDY, VISITS + "c,2,6,1,x,0\n", "Row 8 repeats day 2"),
        (STUDY, VISITS.replace("y,1", "y,0"), "'died' changes between"),
        (STUDY, VISITS.replace("8,2", "8,3"), "row 5: Unknown code '3'"),
        (STUDY.replace("`IL-6 1`", "trend"), VISITS, "must be derived before"),
        (STUDY.replace("died == 1", "died + 1"), VISITS, "must be a condition"),
        (STUDY + "feature_sets.a = ['labs']", VISITS, "Unknown group 'labs'"),
        (STUDY + "rule.directions.trnd = 'high'", VISITS, "Did you mean 'trend'"),
        (STUDY + "exclude = ['wardd']", VISITS, "Did you mean 'ward'"),
        (STUDY + "validation.classifiers = ['svm']", VISITS, "Did you mean 'SVM'"),
    ],
    ids=range(9),
)
def test_mistakes_in_a_study(study, text, table, cause):
    with pytest.raises(InputError, match=cause):
        ClinicalPlan(study(text, table))


def test_the_example_has_the_papers_shape(tmp_path):
    plan = ClinicalPlan(write_example_study(tmp_path / "example"))
    table = pd.read_csv(tmp_path / "example" / "synthetic.csv")
    first, last = (plan.analyses["90-day death", f"Model {number}"] for number in (1, 7))
    assert (len(plan.analyses), len(first), first.sites.nunique()) == (16, 1815, 28)
    assert len(last) == table["monocyte CD14"].notna().sum() < 1815
    assert last.features.filter(like="SNP").shape[1] == 27
    assert "synthetic" in plan.fit().rule.note


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        ((0, 1), None, 1),
        (("No", "Yes"), None, "Yes"),
        (("alive", "dead"), None, "dead"),
        ((2, 1), "1", 1),
        (("b", "a"), "A", "a"),
    ],
)
def test_the_positive_value(patients, values, given, expected):
    table = patients.assign(died=np.take(values, patients.died))
    rule = fit_rule(table, outcome="died", positive=given)
    assert (rule.label, rule.clauses) == (expected, fit_rule(patients, outcome="died").clauses)


def test_a_1_2_coding_is_never_guessed(patients):
    with pytest.raises(InputError, match="Which value of 'died' is the event: 1, 2"):
        fit_rule(patients.assign(died=patients.died + 1), outcome="died")


@pytest.mark.parametrize(
    "leak",
    [
        lambda table: table.died.map({0: "home", 1: "morgue"}),
        lambda table: table.age.where(table.died == 1),
        lambda table: np.where(table.died, table.age / 9, 90),
    ],
)
def test_a_column_that_gives_the_outcome_away(patients, leak):
    table = patients.assign(later=leak)
    with pytest.raises(InputError, match="'later' gives 'died' away"):
        fit_rule(table, outcome="died")
    assert "later" not in fit_rule(table, outcome="died", exclude=["later"]).columns
    assert "later" in fit_rule(table, outcome="died", allow=["later"]).columns


def test_ids_dates_and_missing_outcomes_are_set_aside(patients):
    table = patients.assign(
        n=range(400), day="2020-01-01", died=patients.died.mask(patients.index < 3)
    )
    assert ClinicalPlan(table, outcome="died").lead.notes == (
        "Set aside as an id or free text: patient, n.",
        "Set aside as dates: day.",
        "Left out 3 rows with no value for 'died'.",
    )


def test_a_files_value_labels(patients, tmp_path):
    table = pd.DataFrame(
        {"ward": 1 + patients.died * (patients.age > 70), "died": 2 - patients.died}
    )
    labels = {"ward": {1: "general", 2: "ICU"}, "died": {1: "Dead", 2: "Alive"}}
    pytest.importorskip("pyreadstat").write_sav(
        table, tmp_path / "t.sav", variable_value_labels=labels
    )
    rule = fit_rule(tmp_path / "t.sav", outcome="died", positive="dead")
    assert (rule.label, str(rule.clauses[0])) == (1, "ward = ICU")


def test_a_text_that_follows_the_patient_is_no_leak_but_an_id(patients):
    table = pd.concat([patients.assign(pressure=patients.index.map("{}/80".format))] * 3)
    notes = ClinicalPlan(table, outcome="died").lead.notes
    assert "Rows with the same 'patient' count as one patient." in notes
    assert "Set aside as an id or free text: patient, pressure." in notes
