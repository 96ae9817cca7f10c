"""A cube as an xarray Dataset."""

import traceback
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from uuid import uuid4

import numpy as np
import xarray as xr

from immuno_dask.cube.plan import Plan
from immuno_dask.cube.store import Store
from immuno_dask.errors import InputError
from immuno_dask.models.model import Model

OPENED = "immuno_dask_opened"  # in a Dataset's encoding: its store, and each array's Dask name
REPAIR = "Run the simulation again with the same settings: it solves only what is missing."


def open_cube(store: str | PathLike[str]) -> xr.Dataset:
    """Open a cube lazily. It is a plain Dataset, with NaN and −1 where it is not yet computed."""
    place = Store(store)
    patients, ics = place.plan().block
    # One time a chunk, though a shard holds them all: a slice then reads only itself.
    dataset = _unchunked(place).chunk(patient=patients, ic=ics, time=1, token=uuid4().hex)
    graphs = {name: array.data.name for name, array in dataset.items()}
    dataset.encoding[OPENED] = place, graphs
    return dataset


def _unchunked(place: Store) -> xr.Dataset:
    with reporting_damage():
        return xr.open_zarr(place.zarr(read_only=True), chunks=None, zarr_format=3)


def model_of(cube: xr.Dataset) -> Model:
    """The model that a cube was made from."""
    return Plan.from_attributes(cube.attrs, "This Dataset").model


def damaged(what: str) -> InputError:
    return InputError(f"The cube is damaged: {what}. {REPAIR}")


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn Zarr's failure to decode a chunk into a message."""
    try:
        yield
    except (ValueError, RuntimeError) as error:
        modules = (
            frame.f_globals.get("__name__", "")
            for frame, _ in traceback.walk_tb(error.__traceback__)
        )
        if any(module.startswith("zarr.") for module in modules):
            raise damaged("a chunk fails its checksum") from error
        raise


@dataclass(frozen=True)
class Cube:
    """A finished cube, or a selection of its patients and ics, ready for analysis."""

    dataset: xr.Dataset
    plan: Plan

    @classmethod
    def of(cls, source: "CubeSource") -> "Cube":
        if isinstance(source, Cube):
            return source
        dataset = source if isinstance(source, xr.Dataset) else open_cube(source)
        plan = Plan.from_attributes(dataset.attrs, "This Dataset")
        if not dataset.attrs.get("complete"):
            raise InputError(f"The cube is incomplete. {REPAIR}")
        for name in ("outcome", "parameters", "initial"):
            if name not in dataset:
                raise InputError(f"This selection of the cube has lost its {name!r} array.")
        for dimension in ("patient", "ic"):
            if dimension not in dataset.dims or not dataset.sizes[dimension]:
                raise InputError(
                    f"Keep the cube's {dimension} dimension: select a list or a slice."
                )
            if (dataset[dimension] < 0).any():
                raise damaged(f"its {dimension} numbers are missing")
        if "time" not in dataset.dims:  # a single time was selected
            timed = [name for name in plan.model.array_names.values() if name in dataset]
            dataset = dataset.drop_vars([*timed, "time"], errors="ignore")
        return cls(dataset, plan)

    @property
    def model(self) -> Model:
        return self.plan.model

    @property
    def shape(self) -> tuple[int, int]:
        return self.dataset.sizes["patient"], self.dataset.sizes["ic"]

    @property
    def paired(self) -> bool:
        return self.plan.population.paired

    @cached_property
    def arrays(self) -> dict[Hashable, xr.Variable]:
        """Those still as they were opened come straight from Zarr, which saves a task a chunk."""
        place, graphs = self.dataset.encoding.get(OPENED, (None, {}))
        direct = _unchunked(place) if place else self.dataset
        arrays = {name: array.variable for name, array in self.dataset.items()}
        for name, array in arrays.items():
            if array.chunks is not None and array.data.name == graphs.get(name):
                arrays[name] = direct[name].variable
        return arrays

    def seed(self, given: int | None) -> int:
        return self.plan.population.seed if given is None else given

    def stored(self, times: tuple[float, ...], names: tuple[str, ...]) -> np.ndarray:
        """Which of `times` can be read for all of `names`."""
        present = all(self.model.array_names[name] in self.dataset for name in names)
        return np.isin(times, self.dataset.indexes.get("time", ()) if present else ())


CubeSource = xr.Dataset | str | PathLike[str] | Cube
