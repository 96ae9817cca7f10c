"""A real S3 server on loopback."""

import json
import os
import shutil
import socket
import subprocess

import pytest
from processes import finished, free_port, wait_for
from truth import assert_same_cube

import immuno_dask as imd

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS"),
]
KEY, SECRET = "test-key", "test-secret-never-shown"
URL = "s3://cubes/one.zarr"
COMMAND = f"simulate model3 --patients 200 --ics 200 --times 0,10 --workers 2 --out {URL}".split()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    s3fs = pytest.importorskip("s3fs")
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = {
        "dir": tmp_path,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
    }
    options |= {
        "master.volumeSizeLimitMB": 64,
        "s3.port.iceberg": 0,
        "s3.config": tmp_path / "s3.json",
    }
    for name, value in {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    command = [
        "weed",
        "server",
        "-s3",
        *(f"-{name}={value}" for name, value in (options | ports).items()),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: listening(ports["s3.port"]), 60)
            files = s3fs.S3FileSystem(use_listings_cache=False)
            files.mkdir("cubes")
            yield files
        finally:
            server.kill()


def test_a_cube_is_written_resumed_and_analysed(bucket, simulate, tmp_path):
    made = finished(*COMMAND)
    assert made.returncode == 0, made.stderr
    bucket.rm(f"{URL}/P/c/0/0/0")
    assert "damaged" in finished("prognose", URL, "--workers", 1).stderr
    assert finished("status", URL, "--verify").returncode == 1
    resumed = finished(*COMMAND)
    assert "3 blocks were already done" in resumed.stderr

    local = simulate("model3", patients=200, ics=200, times=[0, 10])
    found = finished("prognose", URL, "--at", "5,10", "--json", "--workers", 2)
    assert (
        json.loads(found.stdout)["accuracy"]
        == imd.prognosis(local, [5, 10]).accuracy.values.tolist()
    )
    bucket.get(URL, str(tmp_path / "copy"), recursive=True)
    assert_same_cube(imd.open_cube(tmp_path / "copy"), local)

    refused = finished(*COMMAND, env=os.environ | {"AWS_SECRET_ACCESS_KEY": SECRET + "-wrong"})
    assert refused.returncode == 2 and "Cannot reach" in refused.stderr
    written = "".join(each.stdout + each.stderr for each in (made, resumed, found, refused))
    assert SECRET not in written + (tmp_path / "copy" / "zarr.json").read_text()
