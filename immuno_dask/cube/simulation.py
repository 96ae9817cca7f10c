"""Make a cube, or finish one."""

import time
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from dask.utils import format_bytes
from numpy.typing import ArrayLike

from immuno_dask.cube.blocks import simulate_block
from immuno_dask.cube.plan import MAX_STORED_TIMES, Blocks, Plan, digest
from immuno_dask.cube.population import Population, columns_of
from immuno_dask.cube.status import Status, read_status
from immuno_dask.cube.store import Store
from immuno_dask.errors import InputError
from immuno_dask.models.files import ModelSource
from immuno_dask.runtime.dashboard import open_page, publish
from immuno_dask.runtime.progress import announce
from immuno_dask.runtime.tasks import stream_tasks
from immuno_dask.solver.checks import check_times, check_tolerance
from immuno_dask.solver.discovery import find_outcomes
from immuno_dask.solver.tolerance import default_tolerance

if TYPE_CHECKING:
    import xarray as xr

DEFAULT_VARIABILITY = 0.05
SECONDS_BETWEEN_UPDATES = 0.5


def simulate(
    model: ModelSource,
    *,
    patients: Any = 1000,
    ics: Any = 1000,
    variability: float | dict[str, float] | None = None,
    times: ArrayLike = (),
    seed: int = 0,
    store: str | PathLike[str] = "cube.zarr",
    paired: bool = False,
    distribution: Literal["normal", "lognormal"] = "normal",
    tolerance: float | None = None,
    block: tuple[int, int] | None = None,
) -> "xr.Dataset":
    """Solve every patient from every initial condition (ic) into the cube at `store`, and open it.

    `patients` and `ics` are counts to draw, or your own tables with a column for each name.
    `variability` is a parameter's SD over its mean: one number, or a dict by name with "*" for
    the rest. It defaults to 0.05, or to 0 beside a table of patients. If `paired`, each patient
    draws its own ics. `times` are stored; any other can still be analysed. Calling again with the
    same settings checks the cube, and solves only what is missing or damaged.
    """
    from immuno_dask.cube.dataset import open_cube

    Simulation.prepare(
        model, patients=patients, ics=ics, variability=variability, times=times, seed=seed,
        store=store, paired=paired, distribution=distribution, tolerance=tolerance, block=block,
    ).run()  # fmt: skip
    return open_cube(store)


@dataclass(frozen=True)
class Simulation:
    """Preparing finds every mistake, needs no cluster and writes nothing."""

    blocks: Blocks
    store: Store

    @classmethod
    def prepare(
        cls,
        model: ModelSource,
        *,
        patients: Any,
        ics: Any,
        variability: float | dict[str, float] | None,
        times: ArrayLike,
        store: str | PathLike[str],
        tolerance: float | None = None,
        block: tuple[int, int] | None = None,
        **settings: Any,
    ) -> Self:
        model, times = find_outcomes(model), check_times(times)
        if len(times) > MAX_STORED_TIMES:
            raise InputError(
                f"A cube stores at most {MAX_STORED_TIMES:,} times, not {len(times):,}."
            )
        parameters, patients = _table_or_count(patients, "parameter", model.parameters)
        initial, ics = _table_or_count(ics, "variable", model.variables)
        if variability is None:
            variability = 0.0 if parameters else DEFAULT_VARIABILITY
        population = Population.check(
            {"patients": patients, "ics": ics, "variability": variability, **settings}
        )
        population.check_names(model)
        if initial and population.paired:
            raise InputError("With paired, each patient draws its own ics: give their number.")

        plan = Plan(
            model, population, tuple(times.tolist()), 0.0, (1, 1), digest(parameters, initial)
        ).with_block(block)
        place = Store(store)
        if place.attributes() is None:
            plan = replace(
                plan, tolerance=check_tolerance(tolerance) or default_tolerance(model, times)
            )
            done = 0.0
        else:
            stored = place.plan()
            plan = _resumed(replace(plan, tolerance=tolerance or stored.tolerance), stored, place)
            done = read_status(place).share_done
        if (needed := int(plan.stored_bytes * (1 - done))) > (free := place.free_bytes()):
            raise InputError(
                f"{place} needs up to {format_bytes(needed)}, and its disk has "
                f"{format_bytes(int(free))} free. Store fewer times: any can be analysed."
            )
        return cls(Blocks(plan, parameters, initial), place)

    def run(self) -> Status:
        plan, store = self.blocks.plan, self.store
        patients, ics = plan.shape
        announce(
            f"Plan: {patients * ics:,} trajectories in {len(self.blocks):,} blocks; up to "
            f"{format_bytes(plan.stored_bytes)} stored, and {format_bytes(plan.working_bytes)} "
            "of memory for each block being solved."
        )
        open_page()
        with store.writing():
            if store.attributes() is not None:  # another run may have got here first
                _check_same(plan, store)
            store.lay_out(plan)
            status = self._fill()
            _check_same(plan, store)
            store.mark_complete(True)
        return status

    def _fill(self) -> Status:
        plan, started, published = self.blocks.plan, time.monotonic(), 0.0
        counts, solved, solved_trajectories = np.zeros(len(plan.model.labels), int), 0, 0
        results = stream_tasks(simulate_block, self.blocks, plan, self.store, label="Simulating")
        for done, (_, (block_counts, was_solved)) in enumerate(results, start=1):
            counts += block_counts
            solved += was_solved
            solved_trajectories += was_solved * int(block_counts.sum())
            now = time.monotonic()
            if now - published > SECONDS_BETWEEN_UPDATES or done == len(self.blocks):
                published, shares = now, dict(zip(plan.model.labels, counts.tolist(), strict=True))
                rate = solved_trajectories / (now - started)
                left = (np.prod(plan.shape) - counts.sum()) / rate if rate else 0
                publish(plan.model.name, done, len(self.blocks), rate, float(left), shares)
        if solved < len(self.blocks):
            announce(f"{len(self.blocks) - solved:,} blocks were already done, and are intact.")
        return Status(str(self.store), plan, True, len(self.blocks), counts)


def _table_or_count(given: Any, kind: str, known: dict[str, Any]) -> tuple[Any, Any]:
    if not hasattr(given, "items"):
        return {}, given
    columns = columns_of(given, kind, known)
    return columns, len(next(iter(columns.values())))


def _check_same(plan: Plan, store: Store) -> None:
    if _resumed(plan, store.plan(), store).block != plan.block:
        raise InputError(f"Another run has made {store} with other blocks. Run this again.")


def _resumed(plan: Plan, stored: Plan, store: Store) -> Plan:
    if difference := plan.difference(stored):
        raise InputError(
            f"{store} already exists, and was made with {difference}. "
            "Choose another output, or the same settings to finish it."
        )
    return stored
