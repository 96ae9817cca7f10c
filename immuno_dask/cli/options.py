"""Options and output that the commands share."""

import json
from typing import Annotated, Any

import typer

Cluster = Annotated[
    str | None,
    typer.Option(metavar="PROFILE|ADDRESS", help="A cluster profile, or a scheduler's address."),
]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one a core.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def comma_list(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def print_result(text: str, data: Any, as_json: bool) -> None:
    """Print `text` for a person, or `data` for a program, with null for NaN."""
    if as_json:
        loose = json.dumps(data, default=lambda array: array.tolist())
        text = json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2)
    print(text)
