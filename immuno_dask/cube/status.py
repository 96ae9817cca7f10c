"""How far a cube has come, and whether it is intact."""

import math
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from immuno_dask.cube.blocks import open_group, read_part, read_record, verify_block
from immuno_dask.cube.layout import NOT_COMPUTED, coordinates_of
from immuno_dask.cube.plan import Blocks, Plan
from immuno_dask.cube.store import Store
from immuno_dask.readable import Readable
from immuno_dask.runtime.tasks import stream_tasks


@dataclass(frozen=True)
class Status(Readable):
    location: str
    plan: Plan
    complete: bool
    blocks_done: int
    counts: np.ndarray
    damaged: int | None = None  # blocks and coordinates; None if not verified

    @property
    def share_done(self) -> float:
        return self.blocks_done / math.prod(self.plan.grid)

    @property
    def outcomes(self) -> dict[str, int]:
        return dict(zip(self.plan.model.labels, self.counts.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        return {
            "cube": self.location,
            "complete": self.complete,
            "blocks": math.prod(self.plan.grid),
            "blocks_done": self.blocks_done,
            "damaged": self.damaged,
            "outcomes": self.outcomes,
            "settings": self.plan.attributes | {"model": self.plan.model.name},
        }

    def __str__(self) -> str:
        plan, population = self.plan, self.plan.population
        state = (
            "complete" if self.complete else "incomplete: run the same command again to finish it"
        )
        times = ", ".join(f"{time:g}" for time in plan.times[:20]) + ", …" * (len(plan.times) > 20)
        lines = [
            f"{self.location}: {self.blocks_done:,} of {math.prod(plan.grid):,} blocks, {state}.",
            f"{plan.model.name}, {population.patients:,} patients × {population.ics:,} ics "
            f"({'paired' if population.paired else 'crossed'}), variability "
            f"{population.variability} ({population.distribution}), seed {population.seed}.",
            f"Stored times: {times or 'none'}.",
            f"Outcomes: {describe_counts(self.outcomes)}.",
        ]
        if self.damaged is not None:
            found = f"{self.damaged} damaged, and marked for the next run" if self.damaged else ""
            lines.append(f"Checksums: {found or 'all good'}.")
        return "\n".join(lines)


def describe_counts(counts: dict[str, int]) -> str:
    total = max(1, sum(counts.values()))
    return ", ".join(
        f"{name} {count:,}" + (f" ({count / total:.1%})" if count >= total / 2000 else "")
        for name, count in counts.items()
    )


def status(store: str | PathLike[str], *, verify: bool = False) -> Status:
    """A cube's progress, outcome counts and settings.

    With `verify`, every checksum is checked, and damaged blocks are marked for the next run.
    """
    place = Store(store)
    if not verify:
        return read_status(place)
    plan = place.plan()
    with place.writing():
        checks = stream_tasks(verify_block, Blocks(plan), plan, place, label="Verifying")
        damaged = sum(not intact for _, intact in checks)
        group = open_group(place)
        for name, values in coordinates_of(plan).items():
            damaged += not np.array_equal(read_part(group[name], slice(None)), values)
        found = read_status(place)
        if damaged or not found.complete:
            place.mark_complete(False)
    return replace(found, complete=found.complete and not damaged, damaged=damaged)


def read_status(store: Store) -> Status:
    plan, group = store.plan(), open_group(store)
    labels = len(plan.model.labels)
    records = read_record(group, slice(None))
    if records is None:  # one is damaged: keep the others
        each = (read_record(group, index) for index in np.ndindex(plan.grid))
        records = np.array(
            [np.full(labels, NOT_COMPUTED) if r is None else r[-labels:] for r in each]
        )
    counts = records[..., -labels:].reshape(-1, labels)
    done = counts[:, 0] != NOT_COMPUTED
    complete = bool(group.attrs.get("complete") and done.all())
    return Status(str(store), plan, complete, int(done.sum()), counts[done].sum(axis=0))
