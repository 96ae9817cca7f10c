"""What a study of virtual patients found, as data and in a few plain lines."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from immuno_dask.cube.dataset import Cube
from immuno_dask.cube.status import Status, describe_counts
from immuno_dask.prediction.prognosis import describe_t_star
from immuno_dask.readable import Readable
from immuno_dask.studies.earliest_result import Earliest
from immuno_dask.studies.held_out import HeldOutRule
from immuno_dask.studies.study_file import Study


@dataclass
class Findings(Readable):
    """`results` spans model × variability × noise × t_c. The rules are the first cube's."""

    settings: Study
    cubes: list[Cube]
    statuses: list[Status]
    results: xr.Dataset
    whole_slice: xr.Dataset | None = None
    drivers: pd.DataFrame | None = None
    rule: HeldOutRule | None = None
    at_risk: HeldOutRule | None = None
    earliest: Earliest | None = None
    panels: pd.DataFrame | None = None
    no_rule: str | None = None

    def of_cube(self, index: int) -> xr.Dataset | None:
        """One cube's results at the first noise level. None if it has nothing to predict."""
        model, variability = divmod(index, self.results.sizes["variability"])
        one = self.results.isel(model=model, variability=variability)
        if "accuracy" not in one or one.accuracy.isnull().all():
            return None
        return one.isel(noise=0).dropna("t_c", subset=["accuracy"])

    def lines(self, index: int) -> list[str]:
        status, one = self.statuses[index], self.of_cube(index)
        population = status.plan.population
        lines = [
            f"{status.plan.model.name} at variability {population.variability}, "
            f"{population.patients:,} patients × {population.ics:,} ics: "
            f"{describe_counts(status.outcomes)}."
        ]
        if one is None:
            return [
                *lines,
                "There is nothing to predict: that needs two outcomes and two patients.",
            ]
        ends = dict.fromkeys(
            f"{x.accuracy:.1%} at t = {x.t_c:g}" for x in (one.isel(t_c=0), one.isel(t_c=-1))
        )
        reached = describe_t_star(one.t_star, self.settings.prognosis.target)
        lines.append(
            f"The {self.settings.prognosis.classifier} classifier scores "
            f"{' and '.join(ends)}; it {reached}."
        )
        if "best_guess" in one:
            lines.append(
                f"At t = 0, no classifier can beat the best guess: {one.best_guess:.1%} "
                f"({one.cross_fitted:.1%} cross-fitted)."
            )
        return lines

    def __str__(self) -> str:
        parts = ["\n".join(self.lines(index)) for index in range(len(self.cubes))]
        if self.panels is not None:
            parts.append(self.panels.round(3).to_string())
        return "\n\n".join([*parts, str(self.earliest or self.no_rule or "")]).strip()

    def to_dict(self) -> dict[str, Any]:
        rules = {"rule": self.rule, "at_risk": self.at_risk, "earliest": self.earliest}
        tables = {"drivers": self.drivers, "panels": self.panels}
        return {
            "cubes": [status.to_dict() for status in self.statuses],
            "results": self.results.to_dict(),
            **{name: each.to_dict() for name, each in rules.items() if each},
            **{
                name: each.reset_index().to_dict("records")
                for name, each in tables.items()
                if each is not None
            },
        }
