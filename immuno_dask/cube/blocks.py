"""The tasks that workers run on one block. Each owns whole shards, and is harmless to repeat."""

import zlib
from typing import Any

import numpy as np
import zarr

from immuno_dask.cube.layout import NOT_COMPUTED, RECORDS, block_arrays
from immuno_dask.cube.plan import Block, Plan
from immuno_dask.cube.store import Store
from immuno_dask.errors import InputError
from immuno_dask.solver.batch import BATCH, integrate
from immuno_dask.solver.system import compiled

UNREADABLE = ValueError, RuntimeError  # a checksum failed, or a shard is cut short


def simulate_block(block: Block, plan: Plan, store: Store) -> tuple[np.ndarray, bool]:
    """Return the block's count of each outcome, and whether it had to be solved."""
    group = open_group(store)
    record = read_record(group, block.index)
    if record is not None and _intact(group, block, plan, record):
        return record[-len(plan.model.labels) :], False

    contents, checksums = _solve(block, plan), []
    for name, region in _regions(block, plan).items():
        if region is not None:
            _write(group[name], region, contents[name], store)
        checksums.append(0 if region is None else _checksum(contents[name]))
    counts = np.bincount(contents["outcome"].ravel(), minlength=len(plan.model.labels))
    group[RECORDS][block.index] = [*checksums, *counts]
    return counts, True


def verify_block(block: Block, plan: Plan, store: Store) -> bool:
    """Whether the block is as its record says. If it is not, its record is withdrawn."""
    group = open_group(store)
    record = read_record(group, block.index)
    if record is not None and (record[0] == NOT_COMPUTED or _intact(group, block, plan, record)):
        return True
    group[RECORDS][block.index] = NOT_COMPUTED
    return False


def open_group(store: Store) -> Any:
    if store.folder and not store.folder.is_dir():
        raise InputError(
            f"A worker cannot see {store.folder}. Use a shared disk or an object store."
        )
    return zarr.open_group(store.zarr(), mode="r+", use_consolidated=True, zarr_format=3)


def read_record(group: Any, index: Any) -> np.ndarray | None:
    """Checksums and then outcome counts; all −1 if the block is not done, and None if damaged."""
    return read_part(group[RECORDS], index)


def read_part(array: zarr.Array, region: Any) -> Any:
    try:
        return np.asarray(array[region])
    except UNREADABLE:
        return None


def _write(array: zarr.Array, region: tuple[slice, ...], values: np.ndarray, store: Store) -> None:
    try:
        array[region] = values
    except UNREADABLE:  # Zarr reads a shard before it replaces it
        index = [part.start // size for part, size in zip(region, array.chunks, strict=False)]
        index += [0] * (array.ndim - len(index))
        store.delete(f"{array.path}/{array.metadata.encode_chunk_key(tuple(index))}")
        array[region] = values


def _intact(group: Any, block: Block, plan: Plan, record: np.ndarray) -> bool:
    if record[0] == NOT_COMPUTED:
        return False
    for (name, region), checksum in zip(_regions(block, plan).items(), record, strict=False):
        if region is not None and (
            (x := read_part(group[name], region)) is None or _checksum(x) != checksum
        ):
            return False
    return True


def _regions(block: Block, plan: Plan) -> dict[str, Any]:
    """The block's part of each array. Shared inputs belong to the first block that uses them."""
    regions: dict[str, Any] = dict.fromkeys(block_arrays(plan), (block.patients, block.ics))
    regions["parameters"] = (block.patients,) if block.index[1] == 0 else None
    if not plan.population.paired:
        regions["initial"] = (block.ics,) if block.index[0] == 0 else None
    return regions


def _checksum(values: np.ndarray) -> int:
    # NaN has many bit patterns, and a chunk of nothing but NaN is not stored at all.
    if values.dtype.kind == "f" and np.isnan(values.min(initial=0)):
        values = np.where(np.isnan(values), np.nan, values)
    return zlib.crc32(np.ascontiguousarray(np.moveaxis(values, -1, 0)).data)


def _solve(block: Block, plan: Plan) -> dict[str, np.ndarray]:
    model, population = plan.model, plan.population
    patients, ics = (np.arange(each.start, each.stop) for each in (block.patients, block.ics))
    parameters = population.parameters(model, patients, block.parameters)
    initial = population.initial(model, patients, ics, block.initial)
    shape, count = (len(patients), len(ics)), len(patients) * len(ics)
    starts = np.broadcast_to(initial, (*shape, len(model.variables))).reshape(count, -1)
    times, outcome = np.array(plan.times, dtype=float), np.empty(count, np.int8)
    values = np.empty((len(model.outputs), len(times), count), np.float32)  # a time is a chunk
    for first in range(0, count, BATCH):
        rows = slice(first, min(first + BATCH, count))
        own = parameters.take(np.arange(rows.start, rows.stop) // len(ics), axis=0)
        solution = integrate(compiled(model), own, starts[rows], times, True, plan.tolerance)
        outcome[rows] = solution.outcome
        with np.errstate(over="ignore"):
            values[..., rows] = solution.values.swapaxes(1, 2)
    arrays = np.moveaxis(values.reshape(*values.shape[:2], *shape), 1, -1)
    return {
        "parameters": parameters,
        "initial": initial,
        "outcome": outcome.reshape(shape),
        **dict(zip(model.array_names.values(), arrays, strict=True)),
    }
