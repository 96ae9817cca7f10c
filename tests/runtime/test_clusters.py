import inspect
import os
import sys

import psutil
import pytest
from processes import blocks_done, free_port, group_of, started, wait_for
from truth import ROOT

import immuno_dask as imd
from immuno_dask.runtime import clusters
from immuno_dask.runtime.profiles import Profile


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_local_run_listens_on_loopback_only_and_prints_no_warning(tmp_path):
    store = tmp_path / "cube.zarr"
    with started(
        "simulate", "model1", "--patients", 600, "--times", "none", "--out", store, "--workers", 2
    ) as run:
        wait_for(lambda: blocks_done(store) or run.poll() is not None)
        sockets = [each for member in group_of(run) for each in member.net_connections()]
        _, err = run.communicate()
        wait_for(lambda: not group_of(run), 20)
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert run.returncode == 0
    assert {line.split(":")[0] for line in err.splitlines()} == {
        "Dashboard",
        "Study page",
        "Plan",
        "Simulating",
    }


def test_the_study_page_shows_progress(cluster, simulate, browser_page):
    with imd.connect(cluster.scheduler_address) as client:
        cube = simulate("model6", patients=20, ics=30, block=(10, 10))
        client.get_events()  # the last update has arrived
        browser_page.goto(client.dashboard_link.replace("status", "study"))
    text = " ".join(browser_page.inner_text("body").split())
    assert "Blocks done 6 of 6" in text and "Time left 0 min 0 s" in text
    assert f"high {int(cube.outcome.sum())}" in text


def test_a_version_mismatch_is_named(cluster, monkeypatch):

    here = os.getpid()
    monkeypatch.setattr(clusters, "version", lambda _: "2.0" if os.getpid() == here else "1.0")
    with (
        pytest.raises(imd.InputError, match=r"2\.0 here but 1\.0"),
        imd.connect(cluster.scheduler_address),
    ):
        pass


@pytest.mark.parametrize(
    "path", sorted((ROOT / "cluster").glob("*.toml")), ids=lambda path: path.stem
)
def test_each_profile_fits_its_cluster_class(path):

    profile = Profile.read(path)
    if profile.kind in ("slurm", "pbs"):
        job = getattr(
            pytest.importorskip(f"dask_jobqueue.{profile.kind}"), f"{profile.kind.upper()}Job"
        )
        assert "01:00:00" in job("tls://127.0.0.1:1", name="test", **profile.options).job_script()
    else:
        module, name = {
            "local": ("distributed", "LocalCluster"),
            "kubernetes": ("dask_kubernetes.operator", "KubeCluster"),
            "gateway": ("dask_gateway", "GatewayCluster"),
        }[profile.kind]
        known = inspect.signature(getattr(pytest.importorskip(module), name)).parameters
        assert set(profile.options) - {"memory_limit"} <= set(known)


@pytest.mark.slow
def test_an_address_with_no_scheduler_is_named():
    with (
        pytest.raises(imd.InputError, match="Cannot reach"),
        imd.connect(f"tcp://127.0.0.1:{free_port()}"),
    ):
        pass
