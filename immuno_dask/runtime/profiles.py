"""A cluster profile, and the Dask cluster that it describes."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import Field

from immuno_dask.errors import InputError, import_extra
from immuno_dask.runtime.progress import announce
from immuno_dask.settings import Settings

LOOPBACK = "127.0.0.1"
ANY_LOCAL_PORT = f"{LOOPBACK}:0"
LOG_FOLDER = "immuno-dask-logs"
QUEUE_COMMANDS = {"slurm": "squeue --me", "pbs": "qstat -s"}


class Profile(Settings):
    kind: Literal["local", "slurm", "pbs", "kubernetes", "gateway"] = "local"
    workers: int | None = Field(None, ge=1)
    wait_minutes: float = Field(120, gt=0)  # for the first worker
    options: dict[str, Any] = Field(default_factory=dict)  # for the kind's Dask cluster class

    @contextmanager
    def start(self) -> Iterator[Any]:
        """Start the cluster, and yield it once it has a worker."""
        starters = {"local": _local, "kubernetes": _kubernetes, "gateway": _gateway}
        with starters.get(self.kind, _batch)(self) as cluster:
            yield cluster

    def build(self, cluster_class: Any, **defaults: Any) -> Any:
        try:
            return cluster_class(**defaults | self.options)
        except Exception as error:  # each library has its own errors
            cause = error.__cause__ or error
            raise InputError(f"The {self.kind} cluster did not start: {cause}") from error

    def wait(self, cluster: Any, refusals: list[str] | None = None, hint: str = "") -> None:
        announce(f"Waiting for the first worker. {hint}")
        deadline = time.monotonic() + 60 * self.wait_minutes
        while not cluster.scheduler_info["workers"]:
            if refusals:
                raise InputError(f"The {self.kind} scheduler refused the job: {refusals[0]}")
            if time.monotonic() > deadline:
                raise InputError(f"No worker arrived in {self.wait_minutes:g} minutes. {hint}")
            time.sleep(0.1)


def _local(profile: Profile) -> Any:
    from dask.system import CPU_COUNT
    from distributed import LocalCluster

    return profile.build(
        LocalCluster,
        n_workers=profile.workers or CPU_COUNT,
        threads_per_worker=1,
        protocol="tcp://",
        host=LOOPBACK,
        dashboard_address=ANY_LOCAL_PORT,  # `host` does not cover it
        silence_logs="CRITICAL",  # a task's error reaches the caller anyway
    )


@contextmanager
def _batch(profile: Profile) -> Iterator[Any]:
    from distributed import Status

    jobqueue = import_extra("dask_jobqueue", "batch")
    cluster_class = getattr(jobqueue, f"{profile.kind.upper()}Cluster")
    refusals: list[str] = []

    class Job(cluster_class.job_cls):  # type: ignore[name-defined]
        async def _submit_job(self, script: str) -> str:
            try:
                return await super()._submit_job(script)
            except (RuntimeError, OSError) as error:  # or it would reach only a background log
                refusals.append(str(error).rpartition("stderr:")[2].strip())
                raise

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed  # Dask asserts this of any job that is still in memory

    options = {
        "processes": profile.options.get("cores", 1),
        "log_directory": LOG_FOLDER,
    } | profile.options
    options["scheduler_options"] = {"dashboard_address": ANY_LOCAL_PORT} | options.get(
        "scheduler_options", {}
    )
    options["worker_extra_args"] = [
        "--dashboard-address",
        ANY_LOCAL_PORT,
        *options.get("worker_extra_args", []),
    ]
    # The jobs read their TLS keys from this folder, which only the user can open.
    with TemporaryDirectory(prefix=".immuno-dask-", dir=Path.cwd()) as keys:
        defaults = {"security": True, "shared_temp_directory": keys, "silence_logs": "CRITICAL"}
        with profile.model_copy(update={"options": options}).build(
            cluster_class, job_cls=Job, **defaults
        ) as cluster:
            jobs = -(-(profile.workers or 1) // options["processes"])
            cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs)  # unlike scale, replaces lost jobs
            port = cluster.scheduler.http_server.port
            announce(
                f"To see the dashboard: ssh -N -L {port}:{LOOPBACK}:{port} {socket.gethostname()}"
            )
            hint = (
                f"`{QUEUE_COMMANDS[profile.kind]}` says why a job waits. "
                f"Once started, it logs to {options['log_directory']}."
            )
            profile.wait(cluster, refusals, hint)
            yield cluster


@contextmanager
def _kubernetes(profile: Profile) -> Iterator[Any]:
    operator = import_extra("dask_kubernetes.operator", "cloud")
    with profile.build(operator.KubeCluster, n_workers=profile.workers or 1) as cluster:
        profile.wait(cluster)
        yield cluster


@contextmanager
def _gateway(profile: Profile) -> Iterator[Any]:
    with profile.build(import_extra("dask_gateway", "cloud").GatewayCluster) as cluster:
        cluster.scale(profile.workers or 1)
        profile.wait(cluster)
        yield cluster
