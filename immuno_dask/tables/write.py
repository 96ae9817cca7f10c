"""CSV that a spreadsheet cannot mistake for formulas."""

import pandas as pd

from immuno_dask.tables.values import is_number


def to_csv(table: pd.DataFrame) -> str:
    """Text that starts like a formula gets a leading apostrophe."""
    safe = table.copy()
    for place, (_, column) in enumerate(table.items()):
        if column.dtype.kind == "O":
            safe.isetitem(place, column.astype(object).map(_as_text))
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell if is_number(cell) or not cell.strip("+- ") else f"'{cell}"
    return cell
