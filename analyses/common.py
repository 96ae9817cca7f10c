"""What the figure scripts share: their cubes, their look and their command line."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import xarray as xr

import immuno_dask as imd
from immuno_dask.report.outcomes import looks

MODELS = [f"model{number}" for number in range(1, 7)]
VARIABILITIES = [0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5]
SERIES = [("#0072B2", "o"), ("#D55E00", "s"), ("#1C2530", "^"), ("#CC79A7", "D"), ("#56B4E9", "v")]
_MARKERS = {"circle": "o", "triangle": "^", "square": "s", "diamond": "D", "x": "x"}


@dataclass(frozen=True)
class Cubes:
    """Makes each cube once. A cube that exists is checked and reused."""

    folder: Path
    trajectories: int  # in a paired cube
    patients: int  # in a crossed one
    ics: int

    def make(self, name: str, model: str, **settings) -> xr.Dataset:
        return imd.simulate(model, store=self.folder / f"{name}.zarr", **settings)

    def paired(self, model: str, v: float) -> xr.Dataset:
        """The paper's design: every trajectory has its own patient and its own ic."""
        name = f"{model}-v{v}-paired"
        return self.make(name, model, patients=self.trajectories, ics=1, paired=True, variability=v)

    def crossed(self, model: str, v: float) -> xr.Dataset:
        name = f"{model}-v{v}-crossed"
        return self.make(name, model, patients=self.patients, ics=self.ics, variability=v)


SIZES = {"quick": (2_000, 100, 100), "paper": (10_000, 1_000, 500)}


def outcomes(cube: xr.Dataset):
    """For each outcome in the cube: where it occurs, its name, colour, marker and line style."""
    names, codes = cube.outcome.flag_meanings.split(), cube.outcome.compute()
    for code, (name, look) in enumerate(zip(names, looks(names), strict=True)):
        if (codes == code).any():
            yield (
                codes == code,
                name.replace("_", " "),
                look.colour,
                _MARKERS[look.marker],
                look.dash,
            )


def panels(rows: int, columns: int, **options):
    plt.rcParams.update(
        {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    )
    return plt.subplots(
        rows, columns, figsize=(3.3 * columns, 2.9 * rows), layout="constrained", **options
    )


def main(*drawers: Callable[[Cubes], plt.Figure]) -> None:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--size", choices=SIZES, default="quick")
    parser.add_argument("--out", type=Path, default=Path("figures"))
    parser.add_argument("--cluster", help="a cluster profile, or a scheduler's address")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    cubes = Cubes(options.out / f"cubes-{options.size}", *SIZES[options.size])
    options.out.mkdir(parents=True, exist_ok=True)
    with imd.connect(options.cluster, options.workers):
        for draw in drawers:
            path = options.out / f"{draw.__name__}.png"
            draw(cubes).savefig(path, dpi=90)
            print(path, flush=True)
