"""Thin commands over the library. Each imports its work when run, so that --help is instant."""

import io
import signal
import sys

import typer

from immuno_dask.cli import analysis, cubes, rules, study
from immuno_dask.errors import InputError
from immuno_dask.runtime.progress import show_progress

app = typer.Typer(
    help="How early, how surely, and with how simple a rule can a patient's outcome be predicted?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (study.run, cubes.simulate, cubes.status, analysis.prognose, analysis.earliest):
    app.command()(_command)
app.add_typer(rules.app, name="rules")


def main(arguments: list[str] | None = None) -> None:
    import immuno_dask.runtime.lazy_collector  # noqa: F401

    if isinstance(sys.stdout, io.TextIOWrapper):  # a rule's ≤ must print in any locale
        sys.stdout.reconfigure(encoding="utf-8")
    # A batch system stops a job with SIGTERM. As with Ctrl-C, our own jobs must be cancelled.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with show_progress():
            app(arguments, prog_name="immuno-dask")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        signal.signal(signal.SIGTERM, usual)
