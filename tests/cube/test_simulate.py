import subprocess
import sys

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from truth import DATA, assert_same_cube, model

import immuno_dask as imd
from immuno_dask.cube.store import Store
from immuno_dask.solver import system

SMALL = {"patients": 30, "ics": 20, "times": [0, 10], "variability": 0.2}


def test_plain_xarray_opens_a_cube_without_a_warning(cube):
    script = (
        "import sys, xarray; cube = xarray.open_zarr(sys.argv[1]).load();"
        "assert 'immuno_dask' not in sys.modules;"
        "print(cube.P.dims, cube.P.dtype, cube.outcome.dtype, cube.outcome.flag_meanings)"
    )
    store = str(cube.encoding["immuno_dask_opened"][0])
    found = subprocess.run(
        [sys.executable, "-W", "error", "-c", script, store], capture_output=True, text=True
    )
    assert found.stderr == ""
    assert found.stdout.startswith("('patient', 'ic', 'time') float32 int8 health aseptic_death")


def test_opening_is_lazy(tmp_path):
    imd.simulate("model6", store=tmp_path / "c", **SMALL)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        assert imd.open_cube(tmp_path / "c").x.chunks


@pytest.mark.parametrize("paired", [False, True])
def test_a_cube_holds_the_solution_of_its_inputs(simulate, paired):
    one = simulate("model1", paired=paired, **SMALL).sel(patient=17)
    found = imd.solve(
        "model1",
        [0, 10],
        parameters=one.parameters.to_series(),
        initial=one.initial.to_pandas(),
        tolerance=one.tolerance,
    )
    np.testing.assert_array_equal(one.D, found.D.astype("float32"))
    np.testing.assert_array_equal(one.outcome, found.outcome)


@pytest.mark.parametrize("paired", [False, True])
def test_blocks_workers_and_size_change_no_number(simulate, paired, request):
    expected = simulate("model1", paired=paired, **SMALL)
    assert_same_cube(simulate("model1", paired=paired, block=(7, 9), **SMALL), expected)
    smaller = simulate("model1", paired=paired, **SMALL | {"patients": 4, "ics": 3})
    assert_same_cube(smaller, expected.isel(patient=slice(4), ic=slice(3)))
    request.getfixturevalue("client")
    assert_same_cube(simulate("model1", paired=paired, block=(16, 6), **SMALL), expected)


def test_each_worker_compiles_a_model_once(simulate, client):
    def compilations():
        return system._compiled.cache_info().misses

    before = client.run(compilations)
    simulate(model(outcomes={"gone": "1"}, x=("-1.2345 * x", [0, 1])), block=(3, 5), **SMALL)
    assert {count - before[worker] for worker, count in client.run(compilations).items()} <= {0, 1}


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        ("normal", stats.truncnorm(-1 / 0.8, np.inf, 1, 0.8)),
        ("lognormal", stats.lognorm(np.sqrt(np.log(1.64)), scale=1.64**-0.5)),
    ],
)
def test_populations_have_their_distribution(simulate, distribution, expected):
    chosen = model(
        {"a": 2.0, "b": -3.0, "c": 1.0, "n": {"mean": 2, "fixed": True}},
        {"end": "1"},
        x=("-x", [1, 3]),
    )
    cube = simulate(
        chosen,
        patients=4000,
        ics=1,
        paired=True,
        variability={"*": 0.8, "c": 0},
        distribution=distribution,
    )
    drawn = cube.parameters.to_pandas()
    assert stats.kstest(drawn.a / 2, expected.cdf).pvalue > 0.01
    assert stats.kstest(drawn.b / -3, expected.cdf).pvalue > 0.01
    assert stats.kstest(cube.initial.values.ravel(), stats.uniform(1, 2).cdf).pvalue > 0.01
    assert abs(drawn.a.corr(drawn.b)) < 0.05 and set(drawn.c) == {1} and set(drawn.n) == {2}


def test_a_treatment_meets_the_same_patients(simulate):
    plain = imd.load_model("model5")
    treated = plain.replace(
        parameters={"dose": 1.0, **plain.model_dump()["parameters"], "k_pg": 0.3}
    )
    before, after = (simulate(each, **SMALL).parameters.to_pandas() for each in (plain, treated))
    pd.testing.assert_frame_equal(after[before.columns], before.assign(k_pg=before.k_pg / 2))


def test_own_tables_of_patients_and_ics(simulate):
    k, x = np.array([0.8, 1.0, 1.5]), np.array([1, 2.5, 3.5, 5])
    cube = simulate("model6", patients=pd.DataFrame({"k": k}), ics={"x": x}, block=(2, 3))
    np.testing.assert_array_equal(cube.outcome, x > np.pi / k[:, None])
    assert (cube.parameters.sel(parameter="B") == 1).all()


def test_names_that_clash_are_stored_apart(simulate):
    cube = simulate(model(outcome=("-outcome", [1, 2]), p=("-p", 3), P=("-P", 4)), **SMALL)
    assert {name: cube[name].long_name for name in cube if cube[name].ndim == 3} == {
        "outcome_": "outcome", "p_": "p", "P__": "P",
    }  # fmt: skip
    assert set(imd.to_table(cube, [0]).P_t0) == {4}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"variability": -0.1}, "variability: must be a number of 0 or more"),
        ({"variability": {"kk": 0.1}}, "Unknown parameter"),
        ({"patients": 0}, "patients"),
        ({"ics": 2.5}, "ics"),
        ({"patients": {"k": [1, None]}}, "no value in row 2"),
        ({"patients": 10**8, "ics": 10**8}, "blocks"),
        ({"times": [3, 3]}, "must increase"),
        ({"block": (0, 1)}, "block must be"),
        ({"ics": {"x": [1]}, "paired": True}, "draws its own"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, change, message):
    with pytest.raises(imd.InputError, match=message):
        imd.simulate("model6", store=tmp_path / "c", **SMALL | change)
    assert not list(tmp_path.iterdir())


def test_a_cube_larger_than_the_disk_is_refused(simulate, monkeypatch):
    monkeypatch.setattr(Store, "free_bytes", lambda _: 1000)
    with pytest.raises(imd.InputError, match="its disk has"):
        simulate("model6", **SMALL)


def test_credentials_in_a_url_are_refused_and_not_repeated():
    with pytest.raises(imd.InputError, match="no credentials") as refusal:
        imd.simulate("model6", store="s3://key:hunter2@bucket/cube.zarr")
    assert "hunter2" not in str(refusal.value)


def test_a_stored_cube_of_format_1_opens_whole():
    stored = imd.open_cube(DATA / "format1.zarr")
    assert imd.status(DATA / "format1.zarr").complete
    assert dict(stored.sizes) == {"patient": 6, "ic": 5, "time": 2, "parameter": 2, "variable": 1}
    k, B = (stored.parameters.sel(parameter=name, drop=True) for name in "kB")
    start = stored.initial.sel(variable="x", drop=True)
    assert (stored.outcome == (start > np.pi / k)).all()
    for time in (1, 0.5):  # stored, and solved again
        expected = 2 / k * (np.arctan(np.tan(k * start / 2) * np.exp(-B * k * time)) % np.pi)
        found = imd.to_table(stored, [time]).iloc[:, 0].to_xarray()
        xr.testing.assert_allclose(
            *(each.where(k * start < 2 * np.pi) for each in (found, expected)), rtol=1e-4
        )


def test_the_same_settings_still_draw_the_stored_patients(simulate):
    again = simulate("model6", patients=6, ics=5, times=[0, 1], seed=1)
    for name in ("parameters", "initial"):
        np.testing.assert_allclose(
            again[name], imd.open_cube(DATA / "format1.zarr")[name], rtol=1e-13
        )


def test_a_newer_format_is_refused(tmp_path):
    imd.simulate("model6", store=tmp_path / "c", **SMALL)
    root = tmp_path / "c" / "zarr.json"
    root.write_text(root.read_text().replace('"immuno_dask_format": 1', '"immuno_dask_format": 2'))
    with pytest.raises(imd.InputError, match="Upgrade immuno-dask"):
        imd.open_cube(tmp_path / "c")
