"""A profile turned into a Dask client."""

from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client, LocalCluster

from immuno_dask.runtime.progress import announce


@contextmanager
def connect(cluster: str | None = None, workers: int | None = None) -> Iterator[Client]:
    """Start or join a cluster, and make it current."""
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as local,
        Client(local) as client,
    ):  # fmt: skip
        announce(f"Dashboard: {client.dashboard_link}")
        yield client
