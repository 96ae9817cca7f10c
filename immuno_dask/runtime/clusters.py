"""Start or join a cluster, and make it the current one."""

import multiprocessing.forkserver
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import PackageNotFoundError, version
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from immuno_dask.errors import InputError
from immuno_dask.runtime.progress import announce

if TYPE_CHECKING:
    from distributed import Client

MUST_MATCH = ("dask", "distributed", "immuno-dask")
PRELOADED = ("immuno_dask.runtime.lazy_collector", "distributed")
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Reuse one block's memory for the next. Dask's default hands it back, to be faulted in again.
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}
DASK_SETTINGS = {
    "distributed.scheduler.allowed-failures": 20,  # batch jobs are killed as a matter of course
    "distributed.nanny.pre-spawn-environ": WORKER_ENVIRONMENT,
    # Dask's own monitoring would take 4% of each core.
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "500ms",
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.admin.large-graph-warning-threshold": "1GB",  # a task may carry training rows
}

_preloading = False


def preload_workers(cluster: str | None, *modules: str) -> None:
    """Import `modules` once for all local workers, while this process gets ready."""
    global _preloading
    if cluster is None and sys.platform == "linux":
        os.environ.update(WORKER_ENVIRONMENT)
        multiprocessing.set_start_method("forkserver", force=True)
        multiprocessing.set_forkserver_preload([*PRELOADED, *modules])
        multiprocessing.forkserver.ensure_running()
        _preloading = True


def preload_cube_workers(cluster: str | None, *modules: str) -> None:
    # SymPy loads its tensors at the first sum.
    preload_workers(cluster, "immuno_dask.cube.serial_codecs", "sympy.tensor.tensor", *modules)


@contextmanager
def connect(
    cluster: str | PathLike[str] | None = None, workers: int | None = None
) -> Iterator["Client"]:
    """A client for a profile's file or a scheduler's address. By default, a cluster on loopback."""
    import dask
    from distributed import Client, KilledWorker

    from immuno_dask.runtime.profiles import Profile

    name = fspath(cluster or "local")
    # None is this process's own method. If told "forkserver", Dask would stop to import pandas.
    start_method = {"distributed.worker.multiprocessing-method": None} if _preloading else {}
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(DASK_SETTINGS | start_method))
        if ":" in name and not name.endswith(".toml"):
            if workers:
                raise InputError(
                    "A scheduler's address has its own workers. Leave their number out."
                )
            client = stack.enter_context(_join(name))
        else:
            profile = Profile() if name == "local" else Profile.read(name)
            profile = profile.model_copy(update={"workers": workers or profile.workers})
            client = stack.enter_context(Client(stack.enter_context(profile.start())))
        if name != "local":
            _check_versions(client)
        else:  # Ctrl-C reaches the workers too, but it is for this process to stop them
            client.run(_ignore_interrupts)
        announce(f"Dashboard: {client.dashboard_link}")
        try:
            yield client
        except KilledWorker as error:
            raise InputError(
                "Workers keep dying on one task, probably for want of memory. Give them more."
            ) from error


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _join(address: str) -> "Client":
    from distributed import Client

    try:
        client = Client(address, timeout="10s")
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    if not client.nthreads():
        announce("Waiting for the first worker.")
        client.wait_for_workers(1)
    return client


def _check_versions(client: "Client") -> None:
    reports: Any = client.get_versions()
    for report in reports["workers"].values():
        if not (python := report["packages"]["python"]).startswith(
            "{}.{}.".format(*sys.version_info)
        ):
            raise InputError(
                f"Python is {sys.version.split()[0]} here but {python} on the workers."
            )
    places: dict[str, Any] = {"scheduler": client.run_on_scheduler, "workers": client.run}
    for package in MUST_MATCH:
        for place, run in places.items():
            try:
                found = run(version, package)
            except PackageNotFoundError:
                raise InputError(f"Install {package} on the cluster's {place} too.") from None
            if others := set(found.values() if isinstance(found, dict) else [found]) - {
                version(package)
            }:
                raise InputError(
                    f"{package} is {version(package)} here but {others.pop()} on the cluster's "
                    f"{place}. Install the same version on both."
                )
