"""The commands that analyse a cube."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from immuno_dask.cli.options import (
    Cluster,
    CubePath,
    Json,
    Workers,
    check_new_file,
    comma_list,
    numbers,
    print_result,
    spread,
)
from immuno_dask.runtime.clusters import connect, preload_cube_workers

Observe = Annotated[
    str | None, typer.Option(metavar="P,N", help="What can be measured. Default: every variable.")
]
Noise = Annotated[str, typer.Option(metavar="SD", help="Measurement noise: 0.1, or P=0.1,N=0.02.")]
Seed = Annotated[int | None, typer.Option(help="For splits and noise. Default: the cube's.")]


def prognose(
    cube: CubePath,
    at: Annotated[
        str | None, typer.Option(metavar="0,7.5", help="Any times. Default: the stored ones.")
    ] = None,
    classifier: Literal["logistic", "nonlinear"] = "logistic",
    train: Annotated[str, typer.Option(metavar="N|all", help="Training rows in each fit.")] = "800",
    repeats: Annotated[int, typer.Option(help="Fits at each time.")] = 10,
    observe: Observe = None,
    history: Annotated[
        str, typer.Option(metavar="0,5", help="Earlier times that are seen too.")
    ] = "",
    noise: Noise = "0",
    target: Annotated[float, typer.Option(help="The accuracy that defines t*.")] = 0.9,
    seed: Seed = None,
    cluster: Cluster = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Measure how well the outcome can be predicted at each time, beside the best guess."""
    preload_cube_workers(cluster, "immuno_dask.prediction.prognosis")
    from immuno_dask.cube.dataset import Cube
    from immuno_dask.cube.measurement import Measurement
    from immuno_dask.prediction.ceiling import best_guess
    from immuno_dask.prediction.prognosis import Training, check_moments, prognosis

    source = Cube.of(cube)
    t_c = check_moments((source.plan.times or 0) if at is None else numbers(at, "--at"))
    options: dict[str, Any] = {
        "observe": comma_list(observe) or None,
        "noise": spread(noise, "--noise"),
    }
    Measurement.check(source.model, **options)
    options |= dict(Training.check({"train": train, "repeats": repeats, "target": target}))
    options |= {"history": numbers(history, "--history"), "classifier": classifier, "seed": seed}
    with connect(cluster, workers):
        result = prognosis(source, t_c, **options)
        if not source.paired:
            result = result.assign(best_guess(source, seed=seed)[["best_guess", "cross_fitted"]])
    data = result.attrs | {name: array.values for name, array in result.variables.items()}
    print_result(_describe(result), data, as_json)


def _describe(result: Any) -> str:
    from immuno_dask.prediction.prognosis import describe_t_star

    table = result[["accuracy", "accuracy_low", "accuracy_high"]].to_dataframe()
    table = table.join(result.recall.to_pandas().dropna(axis=1).add_prefix("recall "))
    lines = [table.rename(index="{:g}".format).to_string(float_format="{:.3f}".format)]
    lines.append(f"Accuracy {describe_t_star(result.t_star, result.target)}.")
    if "best_guess" in result:
        lines.append(
            f"Best guess at t = 0: {result.best_guess:.3f} "
            f"({result.cross_fitted:.3f} cross-fitted)."
        )
    return "\n".join(
        [*lines, f"Unresolved or failed, and left out: {result.unresolved_share:.2%}."]
    )


def earliest(
    cube: CubePath,
    outcome: Annotated[str, typer.Option(metavar="A,B", help="The outcomes to catch.")],
    sensitivity: float = 0.9,
    specificity: float = 0.9,
    max_literals: Annotated[int, typer.Option(help="The most conditions in the rule.")] = 12,
    observe: Observe = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(metavar="P,N", help="Another panel to time. May be repeated."),
    ] = None,
    noise: Noise = "0",
    missing: Annotated[
        str, typer.Option(metavar="SHARE", help="Values lost: 0.1, or C=0.3.")
    ] = "0",
    trend: Annotated[bool, typer.Option(help="Also use the change since half the time.")] = True,
    seed: Seed = None,
    out: Annotated[Path | None, typer.Option(metavar="RULE.json", help="Save the rule.")] = None,
    cluster: Cluster = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Find the earliest time at which a short rule meets a target, and that rule."""
    preload_cube_workers(cluster, "immuno_dask.studies.earliest_search")
    from immuno_dask.cube.dataset import Cube
    from immuno_dask.cube.measurement import Measurement
    from immuno_dask.studies.earliest_search import Target, by_panel, panel_table
    from immuno_dask.studies.held_out import check_outcomes

    source = Cube.of(cube)
    outcomes = check_outcomes(comma_list(outcome), list(source.model.outcomes))
    panels = [comma_list(observe) or None, *map(comma_list, compare or ())]
    options: dict[str, Any] = {
        "noise": spread(noise, "--noise"),
        "missing": spread(missing, "--missing"),
    }
    for panel in panels:
        Measurement.check(source.model, panel, **options)
    target = {"sensitivity": sensitivity, "specificity": specificity, "max_literals": max_literals}
    options |= dict(Target.check(target))
    check_new_file(out)
    with connect(cluster, workers):
        results = by_panel(source, outcomes, panels, trend=trend, seed=seed, **options)
    found = next(iter(results.values()))
    text, data = str(found), found.to_dict()
    if compare:
        table = panel_table(results)
        text += f"\n\n{table.round(3).to_string(na_rep='not met')}"
        data["panels"] = table.reset_index().to_dict("records")
    if out:
        found.rule.save(out)
    print_result(text, data, as_json)
