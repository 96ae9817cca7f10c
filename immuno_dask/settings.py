"""Settings read from TOML and checked, with messages that name the entry at fault."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from immuno_dask.errors import InputError, unknown

MAX_FILE_BYTES = 5_000_000


class Settings(BaseModel):
    """Base of every table in a model, study or cluster file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_entries(cls, entries: Any) -> Any:
        for name in entries if isinstance(entries, Mapping) else ():
            if name not in cls.model_fields:
                raise unknown("entry", name, cls.model_fields)
        return entries

    @classmethod
    def check(cls, entries: Mapping[str, Any], source: object = None) -> Self:
        """Validate `entries`, raising an InputError for the first mistake."""
        try:
            return cls.model_validate(entries)
        except ValidationError as error:
            first = error.errors()[0]
            # pydantic adds the branch of a union, such as "list[float]", to the location
            entry = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
            cause = first["msg"].removeprefix("Value error, ")
            if first["type"] not in ("value_error", "missing"):
                cause += f", not {first['input']!r:.60}."
            raise InputError(": ".join(str(p) for p in (source, entry, cause) if p)) from None

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        return cls.check(parse_toml(read_text(path), path), path)


def read_text(path: str | PathLike[str]) -> str:
    """The text of a small UTF-8 file that a person wrote."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_toml(text: str, source: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {error}") from None
