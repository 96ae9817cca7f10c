"""The commands that make and check a cube."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from immuno_dask.cli.options import (
    Cluster,
    CubePath,
    Json,
    Workers,
    cluster_if_asked,
    numbers,
    print_result,
    spread,
)
from immuno_dask.runtime.clusters import connect, preload_cube_workers


def simulate(
    model: Annotated[str, typer.Argument(help="model1 … model6, or a .toml or SBML file.")],
    patients: Annotated[
        str, typer.Option(metavar="N|TABLE", help="How many, or your own.")
    ] = "1000",
    ics: Annotated[str, typer.Option(metavar="N|TABLE", help="Initial conditions.")] = "1000",
    variability: Annotated[
        str | None,
        typer.Option(metavar="V", help="SD over mean: 0.05 (the default), or k_pg=0.2,*=0.05."),
    ] = None,
    times: Annotated[
        str | None,
        typer.Option(help="Times to store: 0,10,50, or none. Default: ten that suit the model."),
    ] = None,
    distribution: Literal["normal", "lognormal"] = "normal",
    paired: Annotated[
        bool, typer.Option("--paired", help="Each patient draws its own ics.")
    ] = False,
    seed: int = 0,
    tolerance: Annotated[float | None, typer.Option(help="The error allowed in a step.")] = None,
    block: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="N M", help="Patients and ics in a task. Raise it for many workers."),
    ] = None,
    out: Annotated[str, typer.Option(metavar="CUBE", help="A folder or a URL.")] = "cube.zarr",
    cluster: Cluster = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Solve patients × initial conditions into a cube. The same command again resumes it."""
    preload_cube_workers(cluster, "immuno_dask.cube.blocks")
    from immuno_dask.cube.simulation import Simulation
    from immuno_dask.solver.discovery import find_outcomes
    from immuno_dask.solver.timescale import natural_times
    from immuno_dask.tables.own import count_or_table

    found = find_outcomes(model)
    simulation = Simulation.prepare(
        found,
        patients=count_or_table(patients, Path()),
        ics=count_or_table(ics, Path()),
        variability=None if variability is None else spread(variability, "--variability"),
        times=natural_times(found)
        if times is None
        else numbers("" if times == "none" else times, "--times"),
        distribution=distribution,
        paired=paired,
        seed=seed,
        tolerance=tolerance,
        block=block,
        store=out,
    )
    with connect(cluster, workers):
        made = simulation.run()
    print_result(str(made), made.to_dict(), as_json)


def status(
    cube: CubePath,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Check every checksum, and mark damage for the next run."),
    ] = False,
    cluster: Cluster = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Show a cube's progress, outcome counts and settings. Damage found gives exit status 1."""
    from immuno_dask.cube.status import status

    with cluster_if_asked(cluster, workers):
        found = status(cube, verify=verify)
    print_result(str(found), found.to_dict(), as_json)
    raise typer.Exit(1 if found.damaged else 0)
