import runpy

import dask
import numpy as np
import pytest
import xarray as xr
import zarr
from truth import assert_same_cube

import immuno_dask as imd
from immuno_dask.cube import blocks
from immuno_dask.cube.store import Store

SETTINGS = {"patients": 40, "ics": 40, "times": [0, 10], "block": (20, 20)}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "cube.zarr"


@pytest.fixture
def solved(monkeypatch):
    """The blocks solved so far."""
    indices, solve = [], blocks._solve
    monkeypatch.setattr(
        blocks, "_solve", lambda block, plan: indices.append(block.index) or solve(block, plan)
    )
    return indices


def test_an_interrupted_run_is_refused_and_then_resumed(store, simulate, solved, monkeypatch):
    solve = blocks._solve

    def fail_on_the_last_row(block, plan):
        if block.index[0]:
            raise OSError("No space left on device")
        return solve(block, plan)

    with monkeypatch.context() as patch, pytest.raises(OSError), dask.config.set(num_workers=1):
        patch.setattr(blocks, "_solve", fail_on_the_last_row)
        imd.simulate("model3", store=store, **SETTINGS)
    done, half_made = set(solved), xr.open_zarr(store)
    assert (half_made.outcome[20:] == -1).all() and half_made.P[20:].isnull().all()
    assert (imd.status(store).blocks_done, imd.status(store).complete) == (len(done), False)
    for analyse in (imd.prognosis, imd.best_guess, imd.to_table, imd.drivers):
        with pytest.raises(imd.InputError, match="incomplete"):
            analyse(half_made)

    solved.clear()
    finished = imd.simulate("model3", store=store, **SETTINGS | {"block": None})
    assert set(solved) == set(np.ndindex(2, 2)) - done
    assert_same_cube(finished, simulate("model3", **SETTINGS))


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 4
    path.write_bytes(content)


DAMAGE = {
    "flipped": flip,
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "stub": lambda path: path.write_bytes(path.read_bytes()[:3]),
    "deleted": lambda path: path.unlink(),
}


@pytest.fixture(params=["default", "serial"])
def each_pipeline(request):
    with zarr.config.set({"codec_pipeline": dict(zarr.config.get("codec_pipeline"))}):
        if request.param == "serial":
            runpy.run_module("immuno_dask.cube.serial_codecs")
        yield


@pytest.mark.usefixtures("each_pipeline")
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "key", ["P/c/1/0/0", "outcome/c/1/0", "parameters/c/1/0", "initial/c/0/0", "patient/c/0"]
)
def test_damage_gives_no_wrong_figure_and_is_repaired(store, solved, key, damage):
    expected = imd.simulate("model3", store=store, **SETTINGS).load()
    DAMAGE[damage](store / key)
    with pytest.raises(imd.InputError, match="damaged"):
        imd.to_table(store, [0, 5, 10])
    if damage != "deleted":  # a run finds damage by itself too
        found = imd.status(store, verify=True)
        assert (found.damaged, found.complete, imd.status(store).complete) == (1, False, False)
    solved.clear()
    assert_same_cube(imd.simulate("model3", store=store, **SETTINGS), expected)
    assert len(solved) == (key != "patient/c/0")
    assert imd.status(store, verify=True).damaged == 0


def test_a_damaged_record_costs_one_block(store, solved):
    imd.simulate("model3", store=store, **SETTINGS)
    flip(store / "blocks/records/c/0/1/0")
    assert imd.status(store).blocks_done == 3
    imd.simulate("model3", store=store, **SETTINGS)
    assert solved[4:] == [(0, 1)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, "seed = 0, not 3"),
        ({"times": [0]}, r"times = \[0.0, 10.0\]"),
        ({"tolerance": 1e-9}, "tolerance"),
        ({"model": "model5"}, "the model model3, not model5"),
    ],
)
def test_other_settings_are_refused_by_name(store, change, message):
    imd.simulate("model3", store=store, **SETTINGS)
    files = {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    with pytest.raises(imd.InputError, match=message):
        imd.simulate(**{"model": "model3", "store": store} | SETTINGS | change)
    assert files == {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["cube.zarr", "cube.zarr/notes.txt", "cube.zarr/zarr.json"])
def test_what_is_not_a_cube_is_left_alone(tmp_path, store, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(imd.InputError, match="not a cube"):
        imd.simulate("model3", store=store, **SETTINGS)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["{}"]


def test_a_second_run_at_once_is_refused(store):
    with Store(store).writing(), pytest.raises(imd.InputError, match="Another run"):
        imd.simulate("model3", store=store, **SETTINGS)
