"""The command that runs a whole study."""

from pathlib import Path
from typing import Annotated

import typer

from immuno_dask.cli.options import Cluster, Json, Workers, print_result
from immuno_dask.runtime.clusters import connect, preload_cube_workers


def run(
    study: Annotated[
        str | None,
        typer.Argument(help="A study file, or a model. Default: model1 at variability 0.05."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For cube.zarr and report.html.")] = Path(
        "immuno-dask-study"
    ),
    cluster: Cluster = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Run a whole study: simulate, predict, find the earliest rule, and write a report."""
    preload_cube_workers(cluster, "immuno_dask.studies.virtual", "immuno_dask.prediction.spanning")
    from immuno_dask.report.virtual import REPORT, check_folder, write_report
    from immuno_dask.studies.virtual import VirtualStudy

    prepared = VirtualStudy.prepare(study, out)
    check_folder(out, prepared.digest)
    with connect(cluster, workers):
        findings = prepared.run()
        write_report(findings, out, prepared.digest)
    print_result(f"{findings}\n\nReport: {out / REPORT}", findings.to_dict(), as_json)
