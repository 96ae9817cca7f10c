"""The user's own table of patients or ics."""

import re
from pathlib import Path
from typing import Any


def count_or_table(entry: int | str, folder: Path) -> Any:
    """A number of patients or ics, or the table in the file that `entry` names."""
    if isinstance(entry, int) or re.fullmatch(r"-?\d[\d_]*", entry):
        return int(entry)
    from immuno_dask.tables.read import read_table

    return read_table(folder / entry)
