"""A real SLURM on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from processes import blocks_done, finished, free_port, started, wait_for
from truth import ROOT, assert_same_cube

import immuno_dask as imd

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs SLURM and root"
    ),
]
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=debug Nodes=ALL Default=YES State=UP
"""
PROFILE = """\
kind = "slurm"
workers = 2
[options]
cores = 1
memory = "2GB"
scheduler_options = { host = "127.0.0.1" }
worker_extra_args = ["--host", "127.0.0.1"]
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def jobs(*options):
    return ask("squeue", "--noheader", "--format=%i", *options)


@pytest.fixture(scope="module", autouse=True)
def slurm():
    with (
        TemporaryDirectory() as name,
        pytest.MonkeyPatch.context() as patch,
        ExitStack() as daemons,
    ):
        folder, host = Path(name), socket.gethostname().split(".")[0]
        folder.chmod(0o755)
        settings = CONFIGURATION.format(host=host, folder=folder, ports=(free_port(), free_port()))
        (folder / "slurm.conf").write_text(settings)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n")
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))

        def serve(*command):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            daemons.callback(daemons.enter_context(subprocess.Popen(command, **quiet)).terminate)

        subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
        paths = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        serve("munged", "--foreground", f"--socket={folder}/munge.sock", *paths)
        wait_for((folder / "munge.sock").exists, 30)
        serve("slurmctld", "-D", "-c")
        serve("slurmd", "-D")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%t") == ["idle"], 60)
        yield
        subprocess.run(["scancel", "--partition=debug"], check=True)
        wait_for(lambda: not jobs(), 60)


def test_a_study_survives_a_cancelled_job(tmp_path, simulate):
    (tmp_path / "slurm.toml").write_text(PROFILE)
    (tmp_path / "study.toml").write_text("patients = 3000\ntimes = [0, 20]\n")
    store = tmp_path / "out" / "cube.zarr"
    with started(
        "run", "study.toml", "--cluster", "slurm.toml", "--out", "out", cwd=tmp_path
    ) as run:
        wait_for(lambda: blocks_done(store) > 1 and len(jobs("--states=RUNNING")) == 2)
        first = jobs()
        subprocess.run(["scancel", first[0]], check=True)
        wait_for(lambda: set(jobs()) - set(first) or run.poll() is not None)
        assert set(jobs()) - set(first), "the job was not replaced"
        out, err = run.communicate(timeout=400)
    assert run.returncode == 0 and "At t = " in out, err
    assert "ssh -N -L" in err and "Dashboard: http://127.0.0.1:" in err
    assert "tls://127.0.0.1" in "".join(
        path.read_text() for path in tmp_path.glob("immuno-dask-logs/*")
    )
    wait_for(lambda: not jobs(), 60)
    assert not list(tmp_path.glob(".immuno-dask-*"))  # the keys are gone
    assert_same_cube(imd.open_cube(store), simulate("model1", patients=3000, times=[0, 20]))


def test_a_refused_job_gives_slurms_reason(tmp_path):
    (tmp_path / "slurm.toml").write_text(PROFILE + 'queue = "absent"\n')
    found = finished("simulate", "model6", "--cluster", "slurm.toml", cwd=tmp_path)
    assert found.returncode == 2 and "invalid partition" in found.stderr.lower()
    assert "Traceback" not in found.stderr


def test_the_batch_script_runs_a_study(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    (tmp_path / "study.toml").write_text('model = "model6"\npatients = 100\nics = 100\n')
    script = ROOT / "deploy" / "study.sbatch"
    subprocess.run(
        ["sbatch", "--wait", "--cpus-per-task=2", script, "study.toml"], cwd=tmp_path, check=True
    )
    assert (tmp_path / "immuno-dask-study" / "report.html").exists()
