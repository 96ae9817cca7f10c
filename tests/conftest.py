import shutil
from dataclasses import dataclass
from itertools import count

import pytest
from distributed import Client, LocalCluster
from playwright.sync_api import sync_playwright

import immuno_dask as imd
from immuno_dask.cli import main


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback."""
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def cube(tmp_path_factory):
    """Model 1 at variability 0.05, in 16 blocks."""
    store = tmp_path_factory.mktemp("model1") / "cube.zarr"
    return imd.simulate(
        "model1", patients=400, ics=400, times=[0, 10, 50], store=store, block=(100, 100)
    )


@pytest.fixture
def simulate(tmp_path):
    """`imd.simulate` into a new folder each time."""
    numbers = count()
    return lambda model, **settings: imd.simulate(
        model, store=tmp_path / f"{next(numbers)}.zarr", **settings
    )


@pytest.fixture
def browser_page():
    """A page in Chromium, which must raise no error."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", errors.append)
        yield page
        assert not errors
