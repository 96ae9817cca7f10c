"""A study of virtual patients, as its file describes it."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from immuno_dask.cube.population import check_spread
from immuno_dask.cube.simulation import Simulation
from immuno_dask.errors import InputError
from immuno_dask.models.files import BUILT_IN, SBML_SUFFIXES, amend, load_model, locate
from immuno_dask.models.model import SECTIONS, Model
from immuno_dask.prediction.prognosis import Training
from immuno_dask.settings import Settings, parse_toml, read_text
from immuno_dask.solver.discovery import find_outcomes
from immuno_dask.solver.timescale import natural_times
from immuno_dask.studies.earliest_search import Target
from immuno_dask.tables.own import count_or_table

StudySource = str | PathLike[str] | Mapping[str, Any] | None

_Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_Spread = Annotated[float | dict[str, float], BeforeValidator(check_spread)]
_Names = Annotated[list[str], _Listed]
_Times = Annotated[list[Annotated[float, Field(ge=0)]], _Listed]


class Prognosis(Training):
    t_c: _Times | None = None
    noise: Annotated[list[Annotated[float, Field(ge=0)]], _Listed, Field(min_length=1)] = [0.0]  # noqa: RUF012
    classifier: Literal["logistic", "nonlinear"] = "logistic"
    observe: _Names | None = None
    history: _Times = []  # noqa: RUF012


class Rules(Target):
    enabled: bool = True
    outcome: _Names | None = None
    t_c: float | None = Field(None, ge=0)
    observe: _Names | None = None
    noise: _Spread = 0.0
    missing: _Spread = 0.0
    trend: bool = True
    compare: list[_Names] = []  # noqa: RUF012


class Study(Settings):
    model: Annotated[_Names, Field(min_length=1)] = ["model1"]  # noqa: RUF012
    patients: int | str = 1000
    ics: int | str = 1000
    variability: Annotated[list[_Spread], _Listed, Field(min_length=1)] | None = None
    distribution: Literal["normal", "lognormal"] = "normal"
    paired: bool = False
    times: _Times | None = None
    seed: int = 0
    tolerance: float | None = None
    block: tuple[int, int] | None = None
    prognosis: Prognosis = Prognosis()
    rules: Rules = Rules()
    # Changes to the model, as in a model file that extends it.
    parameters: dict[str, Any] | None = None
    definitions: dict[str, Any] | None = None
    variables: dict[str, Any] | None = None
    observables: dict[str, Any] | None = None
    outcomes: dict[str, Any] | None = None

    @classmethod
    def load(cls, source: StudySource) -> tuple[Self, Path]:
        """The study, and the folder that its paths start from. A model alone is a study too."""
        if source is None or isinstance(source, Mapping):
            return cls.check(source or {}), Path()
        path = Path(source)
        if str(source) in BUILT_IN or path.suffix.lower() in (*SBML_SUFFIXES, ""):
            return cls.check({"model": str(source)}), Path()
        entries = parse_toml(read_text(path), path)
        if "model" not in entries and _defines_a_model(entries):
            entries = {"model": path.name}
        return cls.check(entries, path), path.parent

    def simulations(self, folder: Path, out: Path) -> Iterator[Simulation]:
        """One for each model and variability, in that order."""
        models = [self._model(name, folder) for name in self.model]
        spreads: list[Any] = self.variability or [None]
        if len({model.name for model in models}) < len(models) or len(set(map(str, spreads))) < len(
            spreads
        ):
            raise InputError("A sweep needs models of different names, and each variability once.")
        for model in models:
            for place, spread in enumerate(spreads):
                stem = re.sub(
                    r"[^\w.-]",
                    "_",
                    f"{model.name}-v{place if isinstance(spread, dict) else spread}",
                )
                yield Simulation.prepare(
                    model,
                    patients=count_or_table(self.patients, folder),
                    ics=count_or_table(self.ics, folder),
                    variability=spread,
                    times=natural_times(model) if self.times is None else self.times,
                    store=out
                    / ("cube.zarr" if len(models) * len(spreads) == 1 else f"cubes/{stem}.zarr"),
                    **self.model_dump(
                        include={"distribution", "paired", "seed", "tolerance", "block"}
                    ),
                )

    def _model(self, name: str, folder: Path) -> Model:
        model = load_model(locate(name, folder))
        changes = self.model_dump(include={*SECTIONS, "outcomes"}, exclude_none=True)
        return find_outcomes(amend(model, changes, model.name) if changes else model)


def _defines_a_model(entries: dict[str, Any]) -> bool:
    variables = entries.get("variables")
    tables = variables.values() if isinstance(variables, dict) else ()
    has_rates = any(isinstance(each, dict) and "rate" in each for each in tables)
    return "extends" in entries or has_rates
