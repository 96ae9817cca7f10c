"""The report of a study of virtual patients, and the files beside it."""

from pathlib import Path
from typing import Any

from immuno_dask.cube.fixed_points import fixed_points
from immuno_dask.errors import InputError
from immuno_dask.report import accuracy_figures, cube_figures
from immuno_dask.report.outcomes import looks
from immuno_dask.report.page import render
from immuno_dask.solver.timescale import natural_times
from immuno_dask.studies.findings import Findings

REPORT, RULE = "report.html", "rule.json"
MOST_DRIVERS = 8
SYMBOLS = {
    "circle": "●",
    "triangle": "▲",
    "square": "■",
    "diamond": "◆",
    "plus": "✚",
    "star": "★",
    "x": "×",
}


def check_folder(out: Path, digest: str) -> None:
    """Refuse a folder that holds the results of anything but this same study."""
    report = out / REPORT
    if report.is_file() and digest.encode() in report.read_bytes():
        return
    for path in (report, out / RULE):
        if path.exists():
            raise InputError(
                f"{path} already exists. Move it, or choose another --out: cubes are reused."
            )


def write_report(findings: Findings, out: Path, digest: str) -> None:
    """Write the files that are missing. Each appears whole or not at all."""
    if not (out / REPORT).exists():
        draft = out / f".{REPORT}.partial"
        draft.write_text(page(findings, digest), encoding="utf-8")
        draft.replace(out / REPORT)
    if findings.earliest and not (out / RULE).exists():
        findings.earliest.rule.save(out / RULE)


def page(findings: Findings, digest: str = "") -> str:
    cube, one = findings.cubes[0], findings.of_cube(0)
    model, times = cube.model, natural_times(cube.model)
    drivers = findings.drivers
    ranked = [] if drivers is None else list(drivers.index[drivers.kind == "initial value"])
    groups: dict[str, list[Any]] = {
        "trajectories": cube_figures.trajectories(cube, times[-1]),
        "basins": cube_figures.basins(cube, times[:7:3], ranked),
    }
    if one is not None:
        name = findings.settings.prognosis.classifier
        groups["accuracy"] = [accuracy_figures.accuracy_by_time(one, name, findings.whole_slice)]
    if findings.earliest:
        groups["earliest"] = [accuracy_figures.accuracy_by_time_and_length(findings.earliest)]
    if (
        "accuracy" in findings.results
        and len(findings.cubes) * len(findings.settings.prognosis.noise) > 1
    ):
        groups["sweep"] = accuracy_figures.sweep(findings.results)
    return render(
        "virtual.html",
        {
            f"{group} {index}": plot
            for group, plots in groups.items()
            for index, plot in enumerate(plots)
        },
        charts={group: len(plots) for group, plots in groups.items()},
        findings=findings,
        status=findings.statuses[0],
        model=model,
        one=one,
        keys={
            name: (look.colour, SYMBOLS[look.marker])
            for name, look in zip(model.labels, looks(model.labels), strict=True)
        },
        states=fixed_points(model),
        drivers=None if drivers is None else drivers.head(MOST_DRIVERS),
        digest=digest,
    )
