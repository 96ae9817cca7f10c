"""Run independent tasks on the current Dask client, or on Dask's threads if there is none."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import cloudpickle

from immuno_dask.runtime.progress import progress

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")

# Tasks in flight for each thread. The rest wait here, so the scheduler's memory stays bounded.
BACKLOG_PER_THREAD = 8
RESENDABLE_BYTES = 8_000_000

_thread = threading.local()


def current_client() -> "Client | None":
    """The caller's Dask client. Work started inside a task has none, and runs in place."""
    distributed = sys.modules.get("distributed")  # no client can exist before its import
    if distributed is None or _inside_task():
        return None
    try:
        return distributed.Client.current()
    except ValueError:
        return None


def thread_count() -> int:
    """How many tasks can run at once."""
    if _inside_task():
        return 1
    if client := current_client():
        return max(1, sum(client.nthreads().values()))
    from dask.system import CPU_COUNT

    return CPU_COUNT


def share(data: Any) -> Any:
    """Send large `data` to the cluster once. Pass the result to `map_tasks` as a shared value."""
    client = current_client()
    if client is None:
        return data
    arrays: list[Any] = []  # measured without being copied
    size = len(cloudpickle.dumps(data, buffer_callback=arrays.append))
    if size + sum(each.raw().nbytes for each in arrays) > RESENDABLE_BYTES:
        return client.scatter([data], hash=False)[0]
    # The scheduler keeps this copy, so it outlives any worker.
    return client.submit(partial(lambda value: value, data), key=f"shared-{uuid4().hex}")


def map_tasks(
    function: Callable[..., Result], items: Sequence[Any], *shared: Any, label: str | None = None
) -> list[Result]:
    """`[function(item, *shared) for item in items]`, as Dask tasks named after the function."""
    results = dict(stream_tasks(function, items, *shared, label=label))
    return [results[index] for index in range(len(items))]


def stream_tasks(
    function: Callable[..., Result], items: Sequence[Any], *shared: Any, label: str | None = None
) -> Iterator[tuple[int, Result]]:
    """Like `map_tasks`, but yield each (index, result) as it arrives."""
    name = task_name(function)
    results: Iterator[tuple[int, Result]]
    if client := current_client():
        results = _on_cluster(client, name, function, items, shared)
    elif _inside_task() or len(items) == 1:
        results = ((index, function(item, *shared)) for index, item in enumerate(items))
    else:
        results = _on_threads(name, function, items, shared)
    with progress(label, len(items)) as advance:
        for result in results:
            advance()
            yield result


def stream_delayed(tasks: Sequence[Any], label: str | None = None) -> Iterator[Any]:
    """Compute Dask delayed objects, and yield their results in the order in which they finish."""
    with progress(label, len(tasks)) as advance:
        for result in _computed(tasks):
            advance()
            yield result


def _computed(tasks: Sequence[Any]) -> Iterator[Any]:
    if client := current_client():
        from distributed import as_completed

        for future in as_completed(client.compute(list(tasks)), loop=client.loop):
            yield future.result()
    else:
        import dask

        scheduler, backlog = "synchronous" if _inside_task() else None, _backlog()
        for start in range(0, len(tasks), backlog):
            yield from dask.compute(*tasks[start : start + backlog], scheduler=scheduler)


def _backlog() -> int:
    return BACKLOG_PER_THREAD * thread_count()


def task_name(function: Callable) -> str:
    """A fresh key, which the dashboard shows as the function's name."""
    return f"{function.__name__.strip('_').replace('_', '-')}-{uuid4().hex}"


def _inside_task() -> bool:
    worker = sys.modules.get("distributed.worker")
    on_worker = worker is not None and hasattr(worker.thread_state, "execution_state")
    return on_worker or getattr(_thread, "busy", False)


def _on_cluster(
    client: "Client", name: str, function: Callable, items: Sequence, shared: tuple
) -> Iterator[tuple[int, Any]]:
    from distributed import as_completed

    waiting = enumerate(items)
    running: dict[Any, int] = {}
    arrivals = as_completed(loop=client.loop)
    try:
        backlog = _backlog()
        for finished in range(1, len(items) + 1):
            for index, item in islice(waiting, max(0, backlog - len(running))):
                future = client.submit(function, item, *shared, key=(name, index))
                running[future] = index
                arrivals.add(future)
            future = next(arrivals)
            yield running.pop(future), future.result()
            if finished % BACKLOG_PER_THREAD == 0:  # workers come and go
                backlog = _backlog()
    finally:
        if running and client.status == "running":
            client.cancel(list(running))


def _on_threads(
    name: str, function: Callable, items: Sequence, shared: tuple
) -> Iterator[tuple[int, Any]]:
    import dask.threaded

    def run(index: int) -> Any:
        _thread.busy = True
        try:
            return function(items[index], *shared)
        finally:
            _thread.busy = False

    backlog = _backlog()
    for start in range(0, len(items), backlog):
        batch = range(start, min(start + backlog, len(items)))
        graph = {(name, index): (partial(run, index),) for index in batch}
        yield from zip(batch, dask.threaded.get(graph, list(graph)), strict=True)
