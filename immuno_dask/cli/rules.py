"""`immuno-dask rules`: from a table of patients to a rule, its validation and its use."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from immuno_dask.cli.options import (
    Cluster,
    Json,
    Workers,
    check_new_file,
    cluster_if_asked,
    comma_list,
    print_result,
    refuse_to_overwrite,
)
from immuno_dask.runtime.clusters import connect, preload_workers

app = typer.Typer(help="Learn, validate and apply short clinical rules.", no_args_is_help=True)


Table = Annotated[Path, typer.Argument(help="A table of patients, or a study file (.toml).")]
RuleFile = Annotated[Path, typer.Argument(help="A rule file.")]
Outcome = Annotated[
    str | None,
    Option(help="The column to predict, or one outcome of a study file.", metavar="COLUMN"),
]
Positive = Annotated[
    str | None, Option(help="The outcome's value that is the event.", metavar="VALUE")
]
Exclude = Annotated[
    str | None, Option(help="Columns to leave out. * is a wildcard.", metavar="A,B")
]
Features = Annotated[str | None, Option(help="The only columns to use.", metavar="A,B")]
Categorical = Annotated[str | None, Option(help="Columns whose numbers are codes.", metavar="A,B")]
Allow = Annotated[
    str | None,
    Option(help="Columns to use although they look like an id or a leak.", metavar="A,B"),
]
Patient = Annotated[
    str | None, Option(help="The column that says whose row it is.", metavar="COLUMN")
]
Site = Annotated[
    str | None,
    Option(help="The column of hospitals, some of which are held out.", metavar="COLUMN"),
]
Sheet = Annotated[
    str | None, Option(help="A workbook's sheet. Default: the largest.", metavar="NAME")
]
Decimal = Annotated[
    str | None, Option(help="The decimal mark, where the file leaves it in doubt.", metavar=".|,")
]
MaxLiterals = Annotated[int | None, Option(help="The most conditions in the rule. Default: 12.")]
MaxClauses = Annotated[int | None, Option(help="The most clauses. Default: 5.")]
ClauseLength = Annotated[int | None, Option(help="The most conditions in a clause. Default: 3.")]
MinSensitivity = Annotated[float | None, Option(help="The least sensitivity on the training rows.")]
MinSpecificity = Annotated[float | None, Option(help="The least specificity on the training rows.")]
Search = Annotated[str | None, Option(help="Default: refine.", metavar="greedy|refine|exact")]
TimeLimit = Annotated[float | None, Option(help="Seconds for each search.")]
Folds = Annotated[int | None, Option(help="Default: 10.")]
Seed = Annotated[int | None, Option(help="Default: 0.")]
OutFile = Annotated[Path | None, Option(help="A new file to write.")]


@app.command()
def fit(
    context: typer.Context,
    table: Table,
    outcome: Outcome = None,
    positive: Positive = None,
    exclude: Exclude = None,
    features: Features = None,
    categorical: Categorical = None,
    allow: Allow = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    max_literals: MaxLiterals = None,
    max_clauses: MaxClauses = None,
    max_clause_length: ClauseLength = None,
    min_sensitivity: MinSensitivity = None,
    min_specificity: MinSpecificity = None,
    search: Search = None,
    time_limit: TimeLimit = None,
    out: OutFile = None,
    cluster: Cluster = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Learn a rule from every row of a table."""
    from immuno_dask.studies.clinical import ClinicalPlan

    check_new_file(out)
    plan = ClinicalPlan(table, **_study_entries(context))
    with cluster_if_asked(cluster, workers):
        learned = plan.fit()
    events, flags = plan.lead.events, learned.rule.flags(plan.lead.features)
    fitted = {"sensitivity": flags[events].mean(), "specificity": 1 - flags[~events].mean()}
    lines = [
        str(learned.rule),
        "On these same rows: sensitivity {sensitivity:.2f}, specificity {specificity:.2f}. "
        "`rules validate` estimates them for new patients.".format(**fitted),
    ]
    if plan.study.rule.search == "exact":
        proof = f"Another rule could score up to {learned.gap:.4f} more."
        lines.append(proof if learned.gap else "No rule within these limits scores higher.")
    if out:
        learned.rule.save(out)
    data = {"rule": learned.rule.to_dict(), "rows": len(events), "events": events.sum()}
    print_result("\n".join(lines), data | {"training": fitted, "gap": learned.gap}, as_json)


@app.command()
def validate(
    context: typer.Context,
    table: Table,
    out: Annotated[Path, Option(help="A new folder for the report, rules and cards.")],
    outcome: Outcome = None,
    positive: Positive = None,
    exclude: Exclude = None,
    features: Features = None,
    categorical: Categorical = None,
    allow: Allow = None,
    patient: Patient = None,
    site: Site = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    max_literals: MaxLiterals = None,
    max_clauses: MaxClauses = None,
    max_clause_length: ClauseLength = None,
    min_sensitivity: MinSensitivity = None,
    min_specificity: MinSpecificity = None,
    search: Search = None,
    time_limit: TimeLimit = None,
    folds: Folds = None,
    seed: Seed = None,
    cluster: Cluster = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Test the rule on unseen patients, beside seven other classifiers, and write a report."""
    preload_workers(cluster, "immuno_dask.validation.protocol")
    from immuno_dask.report.clinical import save_clinical_report
    from immuno_dask.studies.clinical import ClinicalPlan

    if not (out.is_dir() and not any(out.iterdir())):
        refuse_to_overwrite(out)
    plan = ClinicalPlan(table, **_study_entries(context))
    out.mkdir(parents=True, exist_ok=True)
    with connect(cluster, workers):
        results = plan.validate()
    report = save_clinical_report(results, out)
    data = {"rule": results.rule.to_dict(), "metrics": results.metrics().to_dict("records")}
    print_result(f"{results}\n\nReport: {report}", data | {"report": str(report)}, as_json)


@app.command()
def apply(
    context: typer.Context,
    rule: RuleFile,
    table: Table,
    study: Annotated[Path | None, Option(help="Prepare the table as this file says.")] = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    out: OutFile = None,
    as_json: Json = False,
) -> None:
    """Give each row of a table its verdict, as CSV: yes, no or undetermined."""
    from immuno_dask.rules.rule import Rule
    from immuno_dask.runtime.progress import announce
    from immuno_dask.studies.clinical import apply_rule
    from immuno_dask.tables.write import to_csv

    check_new_file(out)
    entries = _study_entries(context) | ({"table": table, "sheet": sheet} if study else {})
    loaded = Rule.load(rule)
    decided = apply_rule(loaded, study or table, **entries)
    counts = decided.iloc[:, -3].value_counts()
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    announce(f"{loaded.prediction}: {tally}. {loaded.note or ''}".strip())
    text = decided.to_json(orient="records", date_format="iso") if as_json else to_csv(decided)
    _deliver(text, out)


@app.command()
def export(
    rule: RuleFile,
    form: Annotated[Literal["text", "csv", "sql", "card"], Option("--as")] = "text",
    out: OutFile = None,
) -> None:
    """Write a rule as text, a table, an SQL condition or a bedside card."""
    from immuno_dask.rules.rule import Rule
    from immuno_dask.tables.write import to_csv

    check_new_file(out)
    loaded = Rule.load(rule)
    if form == "card":
        from immuno_dask.report.clinical_card import card_page

        _deliver(card_page(loaded), out)
    else:
        _deliver(
            {"text": str(loaded), "csv": to_csv(loaded.to_frame()), "sql": loaded.to_sql()}[form],
            out,
        )


@app.command()
def example(folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Write a synthetic cohort and its study file, to try the other commands on."""
    from immuno_dask.studies.clinical_example import write_example_study

    refuse_to_overwrite(folder)
    study = write_example_study(folder)
    print(f"Wrote a synthetic cohort. Next:\n  immuno-dask rules validate {study} --out results")


def _study_entries(context: typer.Context) -> dict[str, Any]:
    """The options that were given, as the entries of a study file."""
    from immuno_dask.rules.options import Options
    from immuno_dask.validation.settings import Protocol

    given = {name: value for name, value in context.params.items() if value is not None}
    texts = ("outcome", "positive", "patient", "site", "sheet", "decimal")
    lists = ("exclude", "features", "categorical", "allow")
    return {
        **{name: given[name] for name in texts if name in given},
        **{name: comma_list(given[name]) for name in lists if name in given},
        "rule": {name: given[name] for name in Options.model_fields if name in given},
        "validation": {name: given[name] for name in Protocol.model_fields if name in given},
    }


def _deliver(text: str, out: Path | None) -> None:
    text = text.removesuffix("\n") + "\n"
    if out:
        out.write_text(text, encoding="utf-8")
    else:
        print(text, end="")
