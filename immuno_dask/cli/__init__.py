"""Thin commands over the library. Each imports its work when run, so that --help is instant."""

import sys

import typer

from immuno_dask.cli import rules
from immuno_dask.errors import InputError

app = typer.Typer(
    help="How early, how surely, and with how simple a rule can a patient's outcome be predicted?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(rules.app, name="rules")


def main(arguments: list[str] | None = None) -> None:
    from immuno_dask.runtime.progress import show_progress

    try:
        with show_progress():
            app(arguments, prog_name="immuno-dask")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
