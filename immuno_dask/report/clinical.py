"""A clinical study's report, rules, cards and metrics, written to a folder."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from immuno_dask.errors import InputError
from immuno_dask.report import clinical_figures as figures
from immuno_dask.report.clinical_card import card, card_page
from immuno_dask.report.page import render
from immuno_dask.studies.clinical import ClinicalResults
from immuno_dask.tables.write import to_csv
from immuno_dask.validation.results import with_interval

FIGURES = {
    "roc": figures.roc,
    "calibration": figures.calibration,
    "decision": figures.decision_curve,
    "length": figures.accuracy_by_length,
}


def save_clinical_report(results: ClinicalResults, folder: str | PathLike[str]) -> Path:
    """Write into a new or empty folder, and return the path of report.html.

    rule.json and card.html are for the first outcome and the headline feature set. If the study
    has more, rules/ holds a rule and a card for each.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another folder.")
    bases = [(folder / "rule.json", folder / "card.html", next(iter(results.headlines.values())))]
    if len(results.validations) > 1:
        (folder / "rules").mkdir()
        for number, (key, validation) in enumerate(results.validations.items(), 1):
            stem = re.sub(r"\W+", "-", f"{number:02} {' '.join(key)}".lower())[:80].strip("-")
            bases.append(
                (folder / "rules" / f"{stem}.json", folder / "rules" / f"{stem}.html", validation)
            )
    for rule_file, card_file, each in bases:
        each.rule.save(rule_file)
        page = card_page(
            each.rule, results.units, each.cohort.features, [line.text for line in each.findings()]
        )
        card_file.write_text(page, encoding="utf-8")
    (folder / "metrics.csv").write_text(to_csv(results.metrics()), encoding="utf-8")
    (folder / "report.html").write_text(report_page(results), encoding="utf-8")
    return folder / "report.html"


def report_page(results: ClinicalResults) -> str:
    plots: dict[str, Any] = {}
    sections = []
    for number, (outcome, lead) in enumerate(results.headlines.items()):
        sets = {name: each for (of, name), each in results.validations.items() if of == outcome}
        plots |= {f"{name}{number}": draw(lead.folds) for name, draw in FIGURES.items()}
        if len(sets) > 1:
            folds = {name: each.folds for name, each in sets.items()}
            plots[f"sets{number}"] = figures.roc_by_feature_set(folds)
        bedside = card(lead.rule, results.units, lead.cohort.features)
        sections.append({"outcome": outcome, "lead": lead, "sets": sets, "card": bedside})
    return render(
        "clinical.html", plots, results=results, sections=sections, interval=with_interval
    )
