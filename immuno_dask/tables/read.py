"""A file of any common kind, read as a table."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from immuno_dask.errors import InputError, import_extra, unknown
from immuno_dask.tables.layout import find_table, refuse_repeats, split_text
from immuno_dask.tables.values import Interpreter

MAX_BYTES = 500_000_000  # of a text file or workbook
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in this order, as the last fits almost anything
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICAL = {
    ".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}  # fmt: skip


@dataclass
class Cells:
    """A table as its file spells it, indexed by the file's row numbers."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    codes: dict[str, dict[Any, str]] = field(default_factory=dict)  # a file's value labels
    usual_decimal: str | None = "."  # what the file's kind suggests, if its numbers do not say

    @classmethod
    def of(cls, frame: pd.DataFrame, **about: Any) -> Self:
        """From a table whose columns have types already."""
        frame = frame.rename(columns=str).set_axis(range(1, len(frame) + 1))
        refuse_repeats(frame.columns)
        return cls(frame, **about)


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    categorical: Collection[str] = (),
    exclude: Collection[str] = (),
) -> pd.DataFrame:
    """Read delimited text, a workbook, or a Parquet, SPSS, Stata, SAS or ARFF file.

    `decimal` is "." or ",", for numbers such as 1,234 that the file leaves in doubt. `categorical`
    columns stay text. The result's `attrs["notes"]` lists whatever was skipped, merged or assumed.
    """
    cells = read_cells(path, sheet)
    interpreter, names = Interpreter(cells.frame, decimal, cells.usual_decimal), list(cells.frame)
    texts, skipped = (
        {find_column(name, names) for name in each} for each in (categorical, exclude)
    )
    columns = {
        name: interpreter.column(name, name in texts) for name in names if name not in skipped
    }
    table = pd.DataFrame(columns).reset_index(drop=True)
    table.attrs = {"notes": cells.notes + interpreter.notes, "codes": cells.codes}
    return table


def find_column(name: str, columns: Collection[str]) -> str:
    """The column of this name, or the only one that differs from it by case or spaces."""
    if name in columns:
        return name
    alike = [each for each in columns if each.casefold().split() == name.casefold().split()]
    if len(alike) != 1:
        raise unknown("column", name, columns)
    return alike[0]


def read_cells(path: str | PathLike[str], sheet: str | None = None) -> Cells:
    path = Path(path)
    kind = path.suffix.lower()
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if sheet is not None and kind not in WORKBOOKS:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
    read: Callable[[Path], Cells] = _READERS.get(kind, _text)
    if read is not _parquet and kind not in STATISTICAL and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Save it as Parquet.")
    try:
        cells = _workbook(path, sheet) if kind in WORKBOOKS else read(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"Cannot read {path}: {error or type(error).__name__}") from error
    if cells.frame.empty:
        raise InputError(f"{path} has no rows of data.")
    return cells


def _text(path: Path) -> Cells:
    from charset_normalizer import from_bytes

    readings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError("This is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8.")
    rows, delimiter = split_text(str(text))
    return Cells(*find_table(rows), usual_decimal=None if delimiter == ";" else ".")


def _workbook(path: Path, sheet: str | None) -> Cells:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        names = [sheet] if sheet else book.sheet_names
        merges = path.suffix.lower() != ".ods"
        sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    largest = max(sheets, key=lambda each: each.height * each.width)
    rows = [list(map(_spell, row)) for row in largest.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in largest.merged_cell_ranges or () if merges else ():
        for row in rows[top + 1 : bottom + 1]:  # such as one id beside several visits
            row[left : left + 1] = rows[top][left : left + 1]
    frame, notes = find_table(rows)
    if sum(each.height > 1 for each in sheets) > 1:
        notes.insert(0, f"Read {largest.name!r}, the largest sheet. Name a sheet to read another.")
    return Cells(frame, notes)


def _spell(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _parquet(path: Path) -> Cells:
    frame = pd.read_parquet(path)
    return Cells.of(frame.reset_index(drop=frame.index.names == [None]))


def _statistical(path: Path) -> Cells:
    read = getattr(import_extra("pyreadstat", "stats"), f"read_{STATISTICAL[path.suffix.lower()]}")
    frame, about = read(path)
    return Cells.of(frame, codes=about.variable_value_labels)


def _arff(path: Path) -> Cells:
    from scipy.io.arff import loadarff

    with path.open(encoding="utf-8-sig") as file:
        frame = pd.DataFrame(loadarff(file)[0])
    return Cells.of(frame.map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell))


_READERS = {".parquet": _parquet, ".pq": _parquet, ".arff": _arff} | dict.fromkeys(
    STATISTICAL, _statistical
)
