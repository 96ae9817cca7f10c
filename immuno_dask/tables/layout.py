"""Where the table lies among a file's rows: its separator, titles, header and footnotes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from unicodedata import normalize

import pandas as pd

from immuno_dask.errors import InputError
from immuno_dask.tables.values import MISSING, MISSING_AMONG_NUMBERS, is_number

Row = list[str]

DELIMITERS = "\t;|,"  # the comma is last, since it may be a decimal mark
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1_000_000
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def split_text(text: str) -> tuple[list[Row], str]:
    """The rows of delimited text, and its delimiter."""
    sample = text[:SAMPLE_CHARACTERS]
    delimiter = max(DELIMITERS, key=lambda each: _regularity(sample, each))
    if _regularity(sample, delimiter) < 0.5 < _regularity(sample, " "):
        delimiter = " "
    # Spaces may follow a closing quote. Any other stray quote is an error, as it can swallow rows.
    text = re.sub(f'" +(?=[{delimiter}\r\n]|$)', '"', text) if delimiter != " " else text
    rows: list[Row] = []
    try:
        rows.extend(_reader(text, delimiter, strict=True))
    except csv.Error as error:
        raise InputError(f"Row {len(rows) + 1} has a stray or unclosed quote ({error}).") from None
    return rows, delimiter


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _regularity(sample: str, delimiter: str) -> float:
    """How well a delimiter explains the rows: each should split, and into as many cells."""
    try:
        rows = islice(filter(_filled, _reader(sample, delimiter)), SAMPLE_ROWS)
        widths = [len(row) for row in rows]
    except csv.Error:
        return 0
    split = Counter(width for width in widths if width > 1)
    return (split.total() + max(split.values(), default=0)) / (2 * len(widths) or 1)


def find_table(rows: list[Row]) -> tuple[pd.DataFrame, list[str]]:
    """The data under its names, indexed by row number, and a note on each row left out."""
    kept = {number: row for number, row in enumerate(rows, 1) if any(map(str.strip, row))}
    if not kept:
        raise InputError("The file is empty.")
    notes: list[str] = []
    _trim(kept, notes)
    width = len(next(iter(kept.values())))
    header = _take_header(kept, notes) or [""] * width
    _refuse_overflow(kept, len(header))

    frame = pd.DataFrame(list(kept.values()), list(kept), dtype=str)
    frame = frame.reindex(columns=range(len(header))).fillna("").astype(str)
    names = [normalize("NFC", " ".join(name.split())) for name in header]
    used = [at for at, name in enumerate(names) if name or frame[at].str.strip().any()]
    names = [names[at] or f"column_{place}" for place, at in enumerate(used, 1)]
    refuse_repeats(names)
    return frame[used].set_axis(names, axis=1), notes


def refuse_repeats(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two columns are named {repeated[0]!r}. Rename one.")


def _trim(rows: dict[int, Row], notes: list[str]) -> None:
    width = max(len(_filled(row)) for row in islice(rows.values(), SAMPLE_ROWS))
    while len(rows) > 1 and _is_title(rows[first := next(iter(rows))], width):
        notes.append(f"Row {first} is a title, and was skipped.")
        del rows[first]
    while len(rows) > 1 and _is_footnote(rows[last := next(reversed(rows))], width):
        notes.append(f"Row {last} is a footnote or a total, and was skipped.")
        del rows[last]


def _take_header(rows: dict[int, Row], notes: list[str]) -> Row | None:
    header, *below = islice(rows.values(), SAMPLE_ROWS)
    if not _is_header(header, below):
        notes.append("There is no header, so the columns are named column_1, column_2 and so on.")
        return None
    for number in [number for number, row in rows.items() if row == header]:
        del rows[number]
    if rows and _is_units(below[0], below[1:]):
        notes.append(f"Row {min(rows)} holds units or labels, and was skipped.")
        del rows[min(rows)]
    if below and all(len(row) == len(header) + 1 and row[-1].strip() for row in below):
        return ["", *header]  # R leaves its row names unnamed
    return header


def _filled(row: Row) -> Row:
    return [cell.strip() for cell in row if cell.strip()]


def _is_title(row: Row, width: int) -> bool:
    cells = _filled(row)
    if len(cells) >= width or is_number(cells[0]):
        return False
    is_sparse = 2 * len(cells) <= width and (len(cells) == 1 or not all(map(is_number, cells[1:])))
    is_remark = cells[0].startswith("#") or cells[0].endswith(":") or len(row) < width - 1
    return is_remark or (is_sparse and (width > 2 or bool(row[0].strip())))


def _is_footnote(row: Row, width: int) -> bool:
    first, *rest = _filled(row)
    if SUMMARY.fullmatch(first):
        return True
    is_prose = first.startswith(("#", "*", "`", "--")) or len(first.split()) > 2 or ":" in first
    return width > 1 and not rest and is_prose


def _is_header(top: Row, below: list[Row]) -> bool:
    """A header puts words above numbers. Data has numbers, or values that come again below."""
    if _words_above_numbers(top, below):
        return True
    recurring = sum(cell in column for cell, column in _columns(top, below))
    return not any(map(is_number, top)) and 2 * recurring <= len(top)


def _is_units(row: Row, below: list[Row]) -> bool:
    cells = _filled(row)
    only_dashes = len(cells) > 1 and not "".join(cells).strip("-")
    return only_dashes or (not any(map(is_number, cells)) and _words_above_numbers(row, below) > 1)


def _words_above_numbers(top: Row, below: list[Row]) -> int:
    return sum(
        not is_number(cell) and 2 * sum(map(is_number, column)) > len(column)
        for cell, column in _columns(top, below)
    )


def _columns(top: Row, below: list[Row]) -> Iterator[tuple[str, Row]]:
    """Each value in `top`, with the values under it."""
    for place, cell in enumerate(map(str.strip, top)):
        if cell.casefold() not in MISSING | MISSING_AMONG_NUMBERS:
            cells = (row[place].strip() for row in below if place < len(row))
            yield cell, [each for each in cells if each.casefold() not in MISSING]


def _refuse_overflow(rows: dict[int, Row], width: int) -> None:
    for number, row in rows.items():
        if len(row) > width and _filled(row[width:]):
            raise InputError(
                f"Row {number} has {len(row)} cells, but the table has {width} columns. "
                "Put quotes around any value that holds the separator."
            )
