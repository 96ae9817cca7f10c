"""The whole study of virtual patients: cubes, prognosis and rules."""

import hashlib
import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from immuno_dask.cube.dataset import Cube
from immuno_dask.cube.measurement import Measurement
from immuno_dask.cube.simulation import Simulation
from immuno_dask.cube.status import Status
from immuno_dask.errors import InputError
from immuno_dask.prediction.ceiling import best_guess
from immuno_dask.prediction.drivers import drivers
from immuno_dask.prediction.prognosis import check_moments, prognosis
from immuno_dask.rules.classifier import DNFClassifier
from immuno_dask.runtime.progress import announce
from immuno_dask.runtime.tasks import thread_count
from immuno_dask.solver.checks import check_times
from immuno_dask.solver.timescale import natural_times
from immuno_dask.studies.earliest_search import by_panel, panel_table
from immuno_dask.studies.findings import Findings
from immuno_dask.studies.held_out import QUANTILES, Unlearnable, at_risk, check_outcomes, rule_at
from immuno_dask.studies.study_file import Study, StudySource

SMALLEST_SHARE = 0.005  # an outcome rarer than this is not caught by default


def run_study(
    study: StudySource = None, out: str | PathLike[str] = "immuno-dask-study"
) -> Findings:
    """Run a study file, a dict of its entries, or a model. Cubes go to `out`, and are reused."""
    return VirtualStudy.prepare(study, out).run()


@dataclass(frozen=True)
class VirtualStudy:
    """Preparing finds every mistake, needs no cluster and writes nothing."""

    settings: Study
    simulations: list[Simulation] = field(repr=False)

    @classmethod
    def prepare(cls, source: StudySource, out: str | PathLike[str]) -> Self:
        settings, folder = Study.load(source)
        if Path(out).is_file():
            raise InputError(f"{out} already exists and is a file. Name a folder.")
        study = cls(settings, list(settings.simulations(folder, Path(out))))
        check_times(settings.prognosis.history, "history")
        for plan in (each.blocks.plan for each in study.simulations):
            Measurement.check(plan.model, settings.prognosis.observe)
            check_moments(settings.prognosis.t_c if settings.prognosis.t_c is not None else 0)
        model, rules = study.simulations[0].blocks.plan.model, settings.rules
        for panel in (rules.observe, *rules.compare):
            Measurement.check(model, panel, rules.noise, rules.missing)
        if rules.outcome is not None:
            check_outcomes(rules.outcome, list(model.outcomes))
        return study

    @property
    def digest(self) -> str:
        """The same for two studies that give the same findings."""
        cubes = [each.blocks.plan.attributes for each in self.simulations]
        return hashlib.sha256(json.dumps([self.settings.model_dump(), cubes]).encode()).hexdigest()

    def run(self) -> Findings:
        statuses = [simulation.run() for simulation in self.simulations]
        cubes = [Cube.of(status.location) for status in statuses]
        measured = [self._measure(*each) for each in zip(cubes, statuses, strict=True)]
        findings = Findings(self.settings, cubes, statuses, _sweep(cubes, measured))
        if _can_predict(cubes[0], statuses[0]):
            self._add_details(findings, cubes[0], statuses[0])
        return findings

    def _moments(self, cube: Cube) -> list[float]:
        return sorted(self.settings.prognosis.t_c or cube.plan.times or natural_times(cube.model))

    def _measure(self, cube: Cube, status: Status) -> xr.Dataset:
        """Accuracy by noise and t_c, beside the best guess."""
        settings = self.settings.prognosis
        counts = xr.DataArray(status.counts, {"ending": np.array(cube.model.labels, object)})
        if not _can_predict(cube, status):
            return xr.Dataset({"trajectories": counts})
        options = settings.model_dump(exclude={"t_c", "noise"})
        by_noise = [
            prognosis(cube, self._moments(cube), noise=each, **options) for each in settings.noise
        ]
        result = xr.concat(by_noise, pd.Index(settings.noise, name="noise")).assign(
            trajectories=counts
        )
        result = result.drop_vars(["coefficient", "variable"], errors="ignore")
        return (
            result
            if cube.paired
            else result.assign(best_guess(cube)[["best_guess", "cross_fitted"]])
        )

    def _add_details(self, findings: Findings, cube: Cube, status: Status) -> None:
        settings, rules, moments = self.settings.prognosis, self.settings.rules, self._moments(cube)
        t_c = moments[len(moments) // 2] if rules.t_c is None else rules.t_c
        findings.whole_slice = prognosis(
            cube, t_c, train="all", observe=settings.observe, noise=settings.noise[0]
        )
        findings.drivers = drivers(cube)
        if not rules.enabled:
            return
        outcome = rules.outcome or _worst_outcomes(status)
        try:
            announce(f"Searching for a rule at t = {t_c:g}.")
            classifier = DNFClassifier(
                max_literals=rules.max_literals, quantiles=QUANTILES, partitions=2 * thread_count()
            )
            findings.rule = rule_at(
                cube, outcome, t_c, observe=rules.observe, noise=rules.noise, classifier=classifier
            )
        except Unlearnable as error:
            findings.no_rule = str(error)
            return
        findings.at_risk = at_risk(cube, outcome)
        options = rules.model_dump(exclude={"enabled", "outcome", "t_c", "compare", "observe"})
        results = by_panel(cube, outcome, [rules.observe, *rules.compare], **options)
        findings.earliest = next(iter(results.values()))
        findings.panels = panel_table(results) if rules.compare else None


def _can_predict(cube: Cube, status: Status) -> bool:
    """Whether the cube has two outcomes to tell apart, and rows to hold out."""
    splits = cube.shape[0] > 1 or (cube.shape[1] > 1 and not cube.paired)
    return splits and sum(status.outcomes[name] > 0 for name in cube.model.outcomes) > 1


def _worst_outcomes(status: Status) -> list[str]:
    """The deaths if the model has them, or else all but its first outcome."""
    seen = [name for name in status.plan.model.outcomes if status.outcomes[name]]
    common = [
        name for name in seen[1:] if status.outcomes[name] > SMALLEST_SHARE * status.counts.sum()
    ]
    deaths = [name for name in seen if "death" in name]
    return deaths if 0 < len(deaths) < len(seen) else common or seen[1:]


def _sweep(cubes: list[Cube], measured: list[xr.Dataset]) -> xr.Dataset:
    by_model: dict[str, list[xr.Dataset]] = {}
    for cube, result in zip(cubes, measured, strict=True):
        spread: Any = cube.plan.population.variability
        label = json.dumps(spread) if isinstance(spread, dict) else spread
        by_model.setdefault(cube.model.name, []).append(result.assign_coords(variability=label))
    joining: dict[str, Any] = {
        "join": "outer",
        "data_vars": "all",
        "coords": "minimal",
        "compat": "override",
    }
    rows = [xr.concat(each, "variability", **joining) for each in by_model.values()]
    return xr.concat(rows, pd.Index(list(by_model), name="model", dtype=object), **joining)
