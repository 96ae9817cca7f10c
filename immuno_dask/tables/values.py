"""What a column's cells mean: numbers, yes or no, or categories."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError

MISSING = {
    "", "?", ".", "na", "n/a", "n.a.", "nan", "null", "<na>",
    "#n/a", "#null!", "#div/0!", "#value!",
}  # fmt: skip
# These are real answers among categories, such as "none" or the "-" of a test
MISSING_AMONG_NUMBERS = {
    "-", "--", "–", "—", "nd", "n.d.", "none", "missing", "unknown", "not done", "not recorded",
}  # fmt: skip
MAX_CODES = 10
LETTERED_CODE = r"\d+ ?[a-z*]"  # such as a coma score of 5T, or stage 3b
NOT_A_NUMBER = (
    "is not a number, as the rest are. Correct it, exclude the column, or declare it categorical."
)
WHICH_MARK = "could hold a decimal mark or a thousands mark. Set decimal to '.' or ','."


def _number(point: str, group: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)"
    return rf"[+-]?(?:(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+)?|inf(?:inity)?)"


NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}
BOUND = r"^(?:[<>]=?|[≤≥]) ?"
UNIT = r"(?: ?[%$€£]| [a-zµμ°][a-zµμ°/²]*)$"
CURRENCY = r"^[$€£] ?"
NUMBER = f"(?:{'|'.join(NUMBERS.values())})%?"
_IS_NUMBER = re.compile(f"(?:{BOUND})?{NUMBER}", re.IGNORECASE)
_PLAIN = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_OTHER_DIGIT = re.compile(r"[^\D0-9]")  # such as the full-width ones of East Asian keyboards
_SIGNS = str.maketrans("−－＋．＜＞", "--+.<>")
_GROUPED = r"-?[1-9]\d{0,2}\.\d{3}"


def is_number(cell: str) -> bool:
    return bool(_IS_NUMBER.fullmatch(_ascii_numerals(cell).strip()))


def _ascii_numerals(cell: str) -> str:
    if cell.isascii():
        return cell
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), cell.translate(_SIGNS))


class Interpreter:
    """Reads the columns of one file, which share a decimal mark."""

    def __init__(self, cells: pd.DataFrame, decimal: str | None, usual_decimal: str | None) -> None:
        if decimal not in (None, *NUMBERS):
            raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
        self.cells, self.decimal, self.usual_decimal = cells, decimal, usual_decimal
        self.notes: list[str] = []

    def column(self, name: str, categorical: bool = False) -> pd.Series:
        cells = self.cells[name]
        if pd.api.types.infer_dtype(cells) == "decimal":
            cells = cells.astype(float)
        if pd.api.types.infer_dtype(cells) != "string":
            if not categorical:
                return cells
            cells = cells.astype(str).str.removesuffix(".0")
        # Each spelling is read once. It is indexed by the first row that has it.
        places, distinct = cells.fillna("").factorize()
        _, firsts, counts = np.unique(places, return_index=True, return_counts=True)
        texts = pd.Series(distinct, cells.index[firsts], dtype=str, name=name)
        values = None if categorical else self._plain_numbers(texts)
        if values is None:
            texts = texts.str.replace("[\\s\xa0\u202f]+", " ", regex=True).str.strip()
            texts = texts.str.normalize("NFC")
            texts = texts.mask(texts.str.lower().isin(MISSING))
            values = None if categorical else self._numbers(texts, counts)
        if values is None:
            values = self._categories(texts, counts)
        elif (values % 1 == 0).all() and values.abs().max() < 2**53:
            values = values.astype(int)
        return values.take(places).set_axis(cells.index)

    def _plain_numbers(self, texts: pd.Series) -> pd.Series | None:
        """The usual case, read quickly."""
        texts = texts.str.strip()
        plain = texts.str.fullmatch(_PLAIN)
        if not (plain | texts.isin(["", "NA"])).all():
            return None
        if texts.str.fullmatch(_GROUPED).any() and self._mark(texts) != ".":
            return None
        return _floats(texts.where(plain))

    def _numbers(self, texts: pd.Series, counts: np.ndarray) -> pd.Series | None:
        """The column as numbers, or None if it holds categories."""
        if not texts.str.contains(r"\d").any():
            return pd.Series(np.nan, texts.index) if texts.isna().all() else None
        text = texts.map(_ascii_numerals, na_action="ignore").str.lower()
        text = text.mask(text.isin(MISSING_AMONG_NUMBERS))
        bare = text.str.replace(f"{BOUND}|{CURRENCY}|{UNIT}|\\+$", "", regex=True)
        dot, comma = (_read(bare, mark) for mark in ".,")
        readable, bounded = dot.notna() | comma.notna(), text.str.contains(BOUND)
        exact, stray = readable & ~bounded, text.notna() & ~readable
        are_bands = not exact.any() and bounded.sum() > 1  # such as <65 and ≥65
        if (
            are_bands
            or not readable.any()
            or counts[readable].sum() < counts[stray].sum()
            or _are_ids(text)
        ):
            return None
        if stray.any():
            few = exact.sum() <= MAX_CODES and 2 * exact.sum() <= counts[exact].sum()
            lettered = text[stray].str.fullmatch(LETTERED_CODE).all()
            if not ((few or lettered) and (dot[exact] % 1 == 0).all()):
                raise InputError(f"{_cell(texts, stray)} {NOT_A_NUMBER}")
            code = texts[stray].iloc[0]
            self.notes.append(
                f"Read {texts.name!r} as categories, since it has codes like {code!r}."
            )
            return None
        units = text[exact].str.extract(f"({UNIT})")[0].fillna("").str.strip()
        if units.nunique() > 1:
            if units.all() and len(units) <= MAX_CODES:
                return None  # labelled codes, such as "0 no" and "1 yes"
            raise InputError(f"{_cell(texts, units != units.mode()[0])} differs in its unit.")

        values = dot.fillna(comma)
        if (in_doubt := dot.notna() & comma.notna() & (dot != comma)).any():
            if (mark := self._mark(bare)) is None:
                raise InputError(f"{_cell(texts, in_doubt)} {WHICH_MARK}")
            values = values if mark == "." else comma.fillna(dot)
        if bounded.any():
            bound = texts[bounded].iloc[0]
            self.notes.append(
                f"In {texts.name!r}, read {bound!r} and its like as just past the bound."
            )
        past = np.where(text.str.startswith(">"), np.inf, -np.inf)
        return values.mask(text.str.contains("^[<>][^=]"), np.nextafter(values, past))

    def _mark(self, texts: pd.Series) -> str | None:
        """The decimal mark: as given, or as this column shows, or the file, or its kind."""
        usual = None if texts.str.contains(",").any() else self.usual_decimal
        return self.decimal or _shown_mark(texts) or self._files_mark or usual

    @cached_property
    def _files_mark(self) -> str | None:
        texts = self.cells.head(1000).select_dtypes("str")
        if not texts.size:
            return None
        cells = pd.concat([texts[name] for name in texts]).fillna("")
        return _shown_mark(cells.map(_ascii_numerals).str.strip())

    def _categories(self, texts: pd.Series, counts: np.ndarray) -> pd.Series:
        folded = texts.str.lower()
        if set(folded.dropna()) <= {"true", "false"}:
            return (folded == "true").astype("boolean").mask(folded.isna())
        alleles = folded.str.fullmatch("[a-z]/?[a-z]") & (folded.str[0] == folded.str[-1])
        if (alleles & ~texts.str.isupper() & ~texts.str.islower()).any():
            return texts  # in AA, Aa and aa, case is the meaning
        if folded.nunique() == texts.nunique():
            return texts
        weights = pd.Series(counts, texts.to_numpy()).groupby(level=0).sum()
        commonest = {text.lower(): text for text in weights.sort_values(kind="stable").index}
        self.notes.append(f"In {texts.name!r}, spellings that differ only by case were merged.")
        return folded.map(commonest).astype(str)


def _are_ids(text: pd.Series) -> bool:
    """Whether every digit matters, as in 007 or in a number too long for a float."""
    known = text.dropna()
    return known.str.fullmatch(r"\d{3,}").all() and known.str.fullmatch(r"0\d+|\d{16,}").any()


def _read(bare: pd.Series, mark: str) -> pd.Series:
    """The numbers that `bare` spells with this decimal mark, and NaN elsewhere."""
    digits = bare.where(bare.str.fullmatch(NUMBERS[mark]))
    digits = digits.str.replace("[, ']" if mark == "." else "[. ']", "", regex=True)
    return _floats(digits.str.replace(",", "."))


def _floats(texts: pd.Series) -> pd.Series:
    return texts.astype("float64[pyarrow]").astype(float)


def _shown_mark(texts: pd.Series) -> str | None:
    """The decimal mark, if some numbers make sense with it alone, and none with the other alone."""
    dot, comma = (texts.str.fullmatch(NUMBERS[mark]) for mark in ".,")
    return {(True, False): ".", (False, True): ","}.get(((dot > comma).any(), (comma > dot).any()))


def _cell(texts: pd.Series, where: pd.Series) -> str:
    row = where.idxmax()
    return f"Column {texts.name!r}, row {row}: {texts[row]!r:.60}"
