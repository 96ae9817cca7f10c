"""Progress on standard error. Library calls are silent unless the caller asks for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console

LOGGED_STEPS = 4

_console: ContextVar[Console | None] = ContextVar("console", default=None)


@contextmanager
def show_progress(console: Console | None = None) -> Iterator[None]:
    """Show the progress of every immuno-dask call made inside this block."""
    token = _console.set(console or Console(stderr=True, markup=False, highlight=False))
    try:
        yield
    finally:
        _console.reset(token)


def announce(message: str) -> None:
    if console := _console.get():
        console.print(message, soft_wrap=True)


@contextmanager
def progress(label: str | None, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps."""
    console = _console.get()
    if console is None or label is None:
        yield lambda: None
    elif console.is_interactive:
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

        columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(elapsed_when_finished=True)
        with Progress("{task.description:34}", *columns, console=console) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.advance(task)
    else:  # a batch job's log gets a few plain lines
        steps = iter(range(1, total + 1))

        def advance() -> None:
            done = next(steps)
            if done * LOGGED_STEPS // total > (done - 1) * LOGGED_STEPS // total:
                announce(f"{label}: {done}/{total}")

        yield advance
