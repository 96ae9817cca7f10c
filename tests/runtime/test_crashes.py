"""After each accident, the finished cube is byte for byte an undisturbed one."""

import os
import random
import shlex
import signal
import subprocess
import time

import pytest
from processes import blocks_done, finished, group_of, started, wait_for

import immuno_dask as imd

pytestmark = pytest.mark.slow
COMMAND = shlex.split(
    "simulate model1 --patients 2000 --ics 2000 --block 250 250 --times 0,10 --workers 2 --out"
)


def files(store):
    return {
        path.relative_to(store): path.read_bytes() for path in store.rglob("*") if path.is_file()
    }


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    store = tmp_path_factory.mktemp("undisturbed") / "cube.zarr"
    assert finished(*COMMAND, store).returncode == 0
    return files(store)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "cube.zarr"


def assert_refused(store):
    with pytest.raises(imd.InputError, match=r"incomplete|no cube"):
        imd.best_guess(store)


def test_a_killed_worker(store, undisturbed):
    with started(*COMMAND, store) as run:
        wait_for(lambda: blocks_done(store) > 2)
        max(group_of(run), key=lambda each: len(each.parents())).kill()
        run.communicate()
        wait_for(lambda: not group_of(run), 20)
    assert run.returncode == 0 and files(store) == undisturbed


def test_everything_killed_at_twenty_random_moments(store, undisturbed):
    def progress():
        return len(list(store.rglob("zarr*"))), blocks_done(store)

    chance = random.Random(0)
    for attempt in range(20):
        creating = attempt < 5
        with started(*COMMAND, store):  # leaving the block sends SIGKILL to the whole group
            before = progress()
            wait_for(lambda before=before: progress() > before or before[1] > 52)
            time.sleep(chance.uniform(0, 0.004 if creating else 0.2))
        assert_refused(store)
    assert finished(*COMMAND, store).returncode == 0
    assert files(store) == undisturbed


@pytest.mark.parametrize(
    "send",
    [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGTERM)],
    ids=["Ctrl-C", "SIGTERM"],
)
def test_an_interrupt(store, undisturbed, send):
    with started(*COMMAND, store) as run:
        wait_for(lambda: blocks_done(store) > 2)
        send(run.pid)
        _, err = run.communicate(timeout=60)
        wait_for(lambda: not group_of(run), 20)
    assert run.returncode == 130 and "Traceback" not in err
    assert_refused(store)
    assert finished(*COMMAND, store).returncode == 0 and files(store) == undisturbed


def test_two_runs_at_once(store, undisturbed):
    with started(*COMMAND, store) as one, started(*COMMAND, store) as other:
        errors = [each.communicate()[1] for each in (one, other)]
    assert sorted([one.returncode, other.returncode]) == [0, 2]
    assert "Another run" in "".join(errors) and files(store) == undisturbed


def test_a_full_disk(tmp_path, store, undisturbed):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        with started(*COMMAND, store) as run:
            wait_for(lambda: blocks_done(store))
            with pytest.raises(OSError, match="No space"):
                (tmp_path / "filler").write_bytes(bytes(210_000_000))
            _, err = run.communicate()
        assert run.returncode == 2 and "No space left" in err and "Traceback" not in err
        assert_refused(store)
        (tmp_path / "filler").unlink()
        assert finished(*COMMAND, store).returncode == 0 and files(store) == undisturbed
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_compiling_needs_no_folder_to_write_to(store):
    nowhere = os.environ | {"HOME": "/dev/null", "XDG_CACHE_HOME": "/dev/null"}
    assert (
        finished(
            "simulate", "model6", "--patients", 9, "--workers", 1, "--out", store, env=nowhere
        ).returncode
        == 0
    )
