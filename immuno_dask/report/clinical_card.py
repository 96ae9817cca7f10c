"""The bedside card: type in a patient's values, and see each condition and the verdict light up."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from immuno_dask.report.page import templates
from immuno_dask.rules.rule import Rule

MAX_CHOICES = 50


def card_page(
    rule: Rule,
    units: Mapping[str, str] | None = None,
    features: pd.DataFrame | None = None,
    findings: list[str] | None = None,
) -> str:
    """A page of its own. `features` supplies the choices of each categorical column."""
    page = templates.get_template("clinical_card.html")  # without Bokeh, which it does not need
    return page.render(
        card=card(rule, units, features), findings=findings or [], bokeh="", script=""
    )


def card(
    rule: Rule, units: Mapping[str, str] | None = None, features: pd.DataFrame | None = None
) -> dict[str, Any]:
    """What the card's template needs."""
    fields = [
        {"name": name, "unit": (units or {}).get(name, ""), **_entry(rule, name, features)}
        for name in rule.columns
    ]
    return {"rule": rule, "fields": fields}


def _entry(rule: Rule, name: str, features: pd.DataFrame | None) -> dict[str, Any]:
    """A list to choose from, as (value, label), or else none for a number to be typed."""
    literals = [each for each in rule.literals if each.column == name]
    if all(each.op in ("=", "!=") and each.value in (0, 1) for each in literals):
        column = None if features is None else features[name].dropna()
        if column is None or column.isin([0, 1]).all():
            return {"choices": [(1, "yes (1)"), (0, "no (0)")], "other": False}
    if not any(isinstance(each.value, str) for each in literals):
        return {"choices": [], "other": False}
    levels = {str(each.value) for each in literals}
    if features is not None:
        levels |= set(features[name].value_counts().index[:MAX_CHOICES].astype(str))
    return {"choices": [(level, level) for level in sorted(levels)], "other": True}
