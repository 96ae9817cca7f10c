"""What a cube will hold, and how it is cut into blocks."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from immuno_dask.cube.population import Columns, Population
from immuno_dask.errors import InputError
from immuno_dask.models.model import Model

FORMAT = 1
MAX_STORED_TIMES = 10_000
MAX_BLOCKS = 2_000_000
BLOCK_TRAJECTORIES = 262_144
BLOCK_BYTES = 150_000_000  # of working memory
ANALYSED_TIMES = 10  # a block leaves room to solve again at this many


@dataclass(frozen=True)
class Plan:
    model: Model
    population: Population
    times: tuple[float, ...]
    tolerance: float
    block: tuple[int, int]
    tables: str | None = None  # a digest of the user's own patients and ics

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, Any], source: object) -> Self:
        version = attributes.get("immuno_dask_format")
        if version is None:
            raise InputError(f"{source} is not an immuno-dask cube.")
        if version != FORMAT:
            raise InputError(
                f"{source} has cube format {version}, and this release reads format {FORMAT}. "
                "Upgrade immuno-dask."
            )
        try:
            return cls(
                Model.from_text(attributes["model"]),
                Population.check({name: attributes[name] for name in Population.model_fields}),
                tuple(attributes["times"]),
                attributes["tolerance"],
                tuple(attributes["block"]),
                attributes["tables"] or None,
            )
        except (KeyError, TypeError) as error:
            raise InputError(f"{source} has lost its setting {error}.") from None

    @property
    def attributes(self) -> dict[str, Any]:
        return {
            "immuno_dask_format": FORMAT,
            "model": self.model.text,
            **self.population.model_dump(),
            "times": list(self.times),
            "tolerance": self.tolerance,
            "block": list(self.block),
            "tables": self.tables or "",
        }

    @property
    def shape(self) -> tuple[int, int]:
        return self.population.patients, self.population.ics

    @property
    def grid(self) -> tuple[int, int]:
        """How many blocks there are along patients and along ics."""
        return -(-self.shape[0] // self.block[0]), -(-self.shape[1] // self.block[1])

    @property
    def stored_bytes(self) -> int:
        """An upper bound: compression usually saves a third."""
        (patients, ics), model = self.shape, self.model
        starts = patients * ics if self.population.paired else ics
        inputs = patients * len(model.parameters) + starts * len(model.variables)
        return patients * ics * (1 + 4 * len(model.outputs) * len(self.times)) + 8 * inputs

    @property
    def working_bytes(self) -> int:
        """What one block needs in a worker's memory."""
        return math.prod(self.block) * self._bytes_per_trajectory

    @property
    def _bytes_per_trajectory(self) -> int:
        model, times = self.model, max(len(self.times), ANALYSED_TIMES)
        return 12 * len(model.outputs) * times + 8 * len(model.variables)

    def with_block(self, block: Sequence[int] | None) -> Self:
        """This plan with the given block shape, or with a good one."""
        patients, ics = self.shape
        if block is None:
            # A larger cube gets both more blocks, to share out, and larger ones, which cost less.
            size = min(BLOCK_TRAJECTORIES, max(4096, 64 * math.isqrt(patients * ics)))
            size = max(1, min(size, BLOCK_BYTES // self._bytes_per_trajectory))
            across = _even(ics, max(math.isqrt(size), size // patients))
            block = _even(patients, size // across), across
        if np.shape(block) != (2,) or not all(isinstance(n, int) and n > 0 for n in block):
            raise InputError(f"block must be two whole numbers, patients and ics, not {block!r}.")
        plan = replace(self, block=(min(block[0], patients), min(block[1], ics)))
        if math.prod(plan.grid) > MAX_BLOCKS:
            raise InputError(
                f"{patients:,} × {ics:,} trajectories need more than {MAX_BLOCKS:,} blocks. "
                "Ask for fewer trajectories or fewer times."
            )
        return plan

    def difference(self, stored: "Plan") -> str | None:
        """The first setting in which the `stored` cube differs. Blocks change no number."""
        ours, theirs = self.attributes, stored.attributes
        for name in ours:
            if name == "model" and ours[name] != theirs[name]:
                return _model_difference(self.model, stored.model)
            if name == "tables" and ours[name] != theirs[name]:
                return "another table of patients or ics"
            if name != "block" and ours[name] != theirs[name]:
                return f"{name} = {theirs[name]!s:.80}, not {ours[name]!s:.80}"
        return None


@dataclass(frozen=True)
class Block:
    index: tuple[int, int]
    patients: slice
    ics: slice
    parameters: Columns
    initial: Columns


@dataclass(frozen=True)
class Blocks(Sequence):
    """Every block of a plan, each made when asked for, with its rows of the user's tables."""

    plan: Plan
    parameters: Columns = field(default_factory=dict)
    initial: Columns = field(default_factory=dict)

    def __len__(self) -> int:
        return math.prod(self.plan.grid)

    def __getitem__(self, number: Any) -> Any:
        index = divmod(range(len(self))[number], self.plan.grid[1])
        patients, ics = (
            slice(i * size, min((i + 1) * size, total))
            for i, size, total in zip(index, self.plan.block, self.plan.shape, strict=True)
        )
        parameters = {name: column[patients] for name, column in self.parameters.items()}
        initial = {name: column[ics] for name, column in self.initial.items()}
        return Block(index, patients, ics, parameters, initial)


def digest(*tables: Columns) -> str | None:
    columns = [name.encode() + each[name].tobytes() for each in tables for name in sorted(each)]
    return hashlib.sha256(b"".join(columns)).hexdigest() if columns else None


def _even(total: int, most: int) -> int:
    """The size of the fewest equal parts of at most `most`."""
    return -(-total // -(-total // most))


def _model_difference(ours: Model, theirs: Model) -> str:
    if ours.name != theirs.name:
        return f"the model {theirs.name}, not {ours.name}"
    if ours.horizon != theirs.horizon:
        return f"horizon = {theirs.horizon}, not {ours.horizon}"
    for section, new in ours.model_dump(exclude={"name", "horizon"}).items():
        old = theirs.model_dump()[section]
        for name in old | new:
            if old.get(name) != new.get(name):
                return f"{section}.{name} = {old.get(name)}, not {new.get(name)}"
    return "the model's entries in another order"
