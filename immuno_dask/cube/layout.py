"""Cube format 1: the arrays in the Zarr store, and how they are chunked."""

import warnings
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from immuno_dask.cube.plan import Plan

NOT_COMPUTED = -1
RECORDS = "blocks/records"
COORDINATE_CHUNK = 2**22


def block_arrays(plan: Plan) -> list[str]:
    """The arrays that blocks fill, in the order in which a task writes them."""
    return [
        *(plan.model.array_names.values() if plan.times else ()),
        "parameters",
        "initial",
        "outcome",
    ]


def coordinates_of(plan: Plan) -> dict[str, np.ndarray]:
    return {
        "patient": np.arange(plan.shape[0], dtype=np.int32),
        "ic": np.arange(plan.shape[1], dtype=np.int32),
        "time": np.array(plan.times, dtype=float),
        "parameter": np.array(list(plan.model.parameters), dtype=np.dtypes.StringDType()),
        "variable": np.array(list(plan.model.variables), dtype=np.dtypes.StringDType()),
    }


def empty_cube(plan: Plan) -> dict[str, Any]:
    """The files of a cube with no block done, by key."""
    files: dict[str, Any] = {}
    root = zarr.open_group(zarr.storage.MemoryStore(files), mode="w", attributes=plan.attributes)
    model, (patients, ics) = plan.model, plan.block
    coordinates = coordinates_of(plan)
    sizes = {name: len(values) for name, values in coordinates.items()}
    sizes |= {"patient_block": plan.grid[0], "ic_block": plan.grid[1]}
    sizes["entry"] = len(block_arrays(plan)) + len(model.labels)
    chunks = sizes | {"patient": patients, "ic": ics, "time": 1, "patient_block": 1, "ic_block": 1}

    def create(name: str, dimensions: tuple[str, ...], dtype: Any, **options: Any) -> zarr.Array:
        options.setdefault("chunks", tuple(max(1, chunks[each]) for each in dimensions))
        return root.create_array(
            name,
            shape=tuple(sizes[each] for each in dimensions),
            dimension_names=dimensions,
            dtype=dtype,
            compressors=[BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"), Crc32cCodec()],
            **options,
        )

    for name, values in coordinates.items():
        # A lost coordinate reads as its fill value and is noticed.
        fill = {"i": NOT_COMPUTED, "f": np.nan}.get(values.dtype.kind, "")
        chunk = (int(np.clip(len(values), 1, COORDINATE_CHUNK)),)
        create(name, (name,), values.dtype, chunks=chunk, fill_value=fill)[:] = values
    for name, array in model.array_names.items() if plan.times else ():
        create(
            array,
            ("patient", "ic", "time"),
            "float32",
            shards=(patients, ics, len(plan.times)),
            fill_value=np.nan,
            attributes={"long_name": name},
        )
    create("parameters", ("patient", "parameter"), "float64", fill_value=np.nan)
    starts = ("patient", "ic") if plan.population.paired else ("ic",)
    create("initial", (*starts, "variable"), "float64", fill_value=np.nan)
    create(
        "outcome", ("patient", "ic"), "int8", fill_value=NOT_COMPUTED,
        attributes=model.outcome_attributes,
    )  # fmt: skip
    create(
        RECORDS, ("patient_block", "ic_block", "entry"), "int64", fill_value=NOT_COMPUTED,
        attributes={"crc32_of": block_arrays(plan), "then_count_of": model.labels},
    )  # fmt: skip
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")  # or else every reader is warned
        zarr.consolidate_metadata(root.store)
    return {key: buffer.to_bytes() for key, buffer in files.items()}
