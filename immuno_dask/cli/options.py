"""Options and output that the commands share."""

import json
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from immuno_dask.errors import InputError
from immuno_dask.runtime.clusters import connect

Cluster = Annotated[
    str | None,
    typer.Option(metavar="PROFILE|ADDRESS", help="A cluster profile, or a scheduler's address."),
]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one a core.")]
CubePath = Annotated[str, typer.Argument(help="The cube's folder or URL.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def comma_list(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in comma_list(text)]
    except ValueError:
        raise InputError(
            f"{option} takes numbers between commas, such as 0,7.5, not {text!r}."
        ) from None


def spread(text: str, option: str) -> float | dict[str, float]:
    """One number, or a number for each name."""
    try:
        if "=" not in text:
            return float(text)
        return {
            name.strip(): float(value) for name, value in (x.split("=") for x in comma_list(text))
        }
    except ValueError:
        raise InputError(
            f"{option} takes a number, or pairs such as a=0.1,b=0.2, not {text!r}."
        ) from None


def refuse_to_overwrite(path: Path | None) -> None:
    if path and path.exists():
        raise InputError(f"{path} already exists. Choose another name, or remove it first.")


def check_new_file(path: Path | None) -> None:
    refuse_to_overwrite(path)
    if path and not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")


def cluster_if_asked(cluster: str | None, workers: int | None) -> AbstractContextManager:
    """For work that is usually quicker than starting a cluster."""
    return connect(cluster, workers) if cluster or workers else nullcontext()


def print_result(text: str, data: Any, as_json: bool) -> None:
    """Print `text` for a person, or `data` for a program, with null for NaN."""
    if as_json:
        loose = json.dumps(data, default=lambda array: array.tolist())
        text = json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2)
    print(text)
