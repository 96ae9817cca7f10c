"""CSV that a spreadsheet cannot mistake for formulas."""

import pandas as pd

from immuno_dask.tables.values import NUMBER

FORMULA_STARTS = "=", "+", "@", "-"
HARMLESS = f"(?:{NUMBER}|[+-]+)"


def to_csv(table: pd.DataFrame) -> str:
    """Text that starts like a formula gets a leading apostrophe."""
    safe = pd.concat([_as_text(column) for _, column in table.items()], axis=1)
    header = _as_text(table.columns.to_series()).tolist()
    return safe.to_csv(header=header, index=False, lineterminator="\n")


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    text = column.astype(str)
    bare = text.str.strip()  # a pattern with \s would be matched in Python, cell by cell
    risky = bare.str.startswith(FORMULA_STARTS).to_numpy(copy=True)
    risky[risky] = ~bare[risky].str.lower().str.fullmatch(HARMLESS)
    return text.mask(risky, "'" + text) if risky.any() else text
