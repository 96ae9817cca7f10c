import numpy as np
import pandas as pd
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import immuno_dask as imd
from immuno_dask.cube.dataset import Cube
from immuno_dask.cube.selection import Grid, split

SMALL = {"patients": 30, "ics": 20, "block": (8, 7)}


@pytest.mark.parametrize("paired", [False, True])
def test_a_time_solved_again_equals_the_same_time_stored(simulate, paired):
    stored, bare = (
        simulate("model1", times=times, paired=paired, **SMALL) for times in ([0, 7.5, 40], [])
    )
    table = imd.to_table(stored, [7.5, 40])
    pd.testing.assert_frame_equal(imd.to_table(bare, [7.5, 40]), table, check_exact=True)
    np.testing.assert_array_equal(table["N_t7.5"], stored.N.sel(time=7.5).values.ravel())
    np.testing.assert_array_equal(table["N_change_t7.5_t40"], table.N_t40 - table["N_t7.5"])
    np.testing.assert_array_equal(table.outcome.cat.codes, stored.outcome.values.ravel())


@pytest.mark.parametrize("form", ["lazy", "loaded", "persisted"])
def test_a_selection_keeps_its_patients_and_their_noise(simulate, client, form):
    cube = simulate("model3", times=[0, 10], **SMALL)
    part = cube.isel(patient=[20, 3, 11], ic=slice(2, None, 3))
    part = {"lazy": part.copy, "loaded": part.compute, "persisted": part.persist}[form]()
    found, whole = (imd.to_table(each, [5, 10], noise=0.1, inputs=True) for each in (part, cube))
    assert len(found) == 18
    pd.testing.assert_frame_equal(found, whole.loc[found.index], check_exact=True)


def test_changes_to_a_dataset_are_seen(cube):
    assert (imd.to_table(cube.assign(P=-cube.P), [10]).P_t10 <= 0).all()


def test_noise_and_missing_values_have_their_size(cube):
    clean, blurred = (
        imd.to_table(cube, [10]),
        imd.to_table(cube, [10], noise={"P": 0.3}, missing={"C": 0.2}),
    )
    assert (blurred.P_t10 - clean.P_t10).std() == pytest.approx(0.3, rel=0.01)
    assert blurred.C_t10.isna().mean() == pytest.approx(0.2, abs=0.005)
    assert blurred.N_t10.equals(clean.N_t10)


def test_only_the_needed_slices_are_read(cube, monkeypatch):
    read, get = {}, zarr.storage.LocalStore.get

    async def counted(self, key, *arguments, **options):
        content = await get(self, key, *arguments, **options)
        name = key.split("/")[0]
        read[name] = read.get(name, 0) + len(content or b"")
        return content

    monkeypatch.setattr(zarr.storage.LocalStore, "get", counted)
    imd.to_table(cube, [10], observe=["N"])
    assert 0 < read["N"] < 1.1 * 4 * cube.outcome.size  # one slice of three
    assert not {"P", "D", "C", "parameters", "initial"} & set(read)


def test_a_split_shares_neither_patients_nor_ics(cube):
    learn, test = split(Cube.of(cube), seed=0)
    for axis in ("patients", "ics"):
        assert sorted([*getattr(learn, axis), *getattr(test, axis)]) == list(range(400))


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 1000))
def test_training_rows_are_distinct_and_spread_evenly(patients, ics, count):
    picks = Grid(np.arange(patients), np.arange(ics)).spread(count, 0, "test")
    assert len(set(picks.cells)) == min(count, patients * ics)
    assert np.ptp(np.bincount(picks.patients, minlength=patients)) <= 1
    assert np.ptp(np.bincount(picks.ics, minlength=ics)) <= 1
