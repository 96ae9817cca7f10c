"""One condition on one column, such as `lactate > 2.5`."""

import math
import operator
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError, unknown
from immuno_dask.tables.layout import refuse_repeats

Value = bool | int | float | str

COMPARISONS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}
SYMBOLS = {">=": "≥", "<=": "≤", "!=": "≠"}
SPELLINGS = {"==": "=", "<>": "!="} | {symbol: op for op, symbol in SYMBOLS.items()}


@dataclass(frozen=True)
class Literal:
    """Text is compared without regard to outer spaces, or to case unless `match_case`."""

    column: str
    op: str
    value: Value
    match_case: bool = False

    def __post_init__(self) -> None:
        if not pd.api.types.is_scalar(self.value) or self.value is None:
            raise InputError(f"In {self}, the value must be a number, a text, true or false.")
        object.__setattr__(self, "op", SPELLINGS.get(self.op, self.op))
        object.__setattr__(self, "value", plain(self.value))
        if self.op not in COMPARISONS:
            raise unknown("operator", self.op, COMPARISONS)
        if isinstance(self.value, str | bool) and self.op not in ("=", "!="):
            raise InputError(f"In {self}, {self.op} needs a number, not {self.value!r}.")
        if isinstance(self.value, float) and not math.isfinite(self.value):
            raise InputError(f"In {self}, the value must be a finite number.")

    def __str__(self) -> str:
        return f"{self.column} {self.symbol} {self.value}"

    @property
    def symbol(self) -> str:
        return SYMBOLS.get(self.op, self.op)

    def holds(self, column: "Column") -> np.ndarray:
        """Where the condition is true. A missing value satisfies no literal."""
        compare = COMPARISONS[self.op]
        if not isinstance(self.value, str):
            return compare(column.numbers(), self.value) & column.known
        codes, levels = column.levels()
        if column.is_numeric and column.known.any():
            _require_number(self)
        fold = str.strip if self.match_case else lambda text: text.strip().lower()
        verdicts = [compare(fold(str(level)), fold(self.value)) for level in levels]
        return np.array([*verdicts, False]).take(codes)


class Column:
    """A column's values, converted once however many literals read them."""

    def __init__(self, series: pd.Series) -> None:
        self.name = str(series.name)
        self.series = series
        self.is_numeric = series.dtype.kind in "iufb"
        self._numbers: np.ndarray | None = None
        self._levels: tuple[np.ndarray, list[Value]] | None = None
        self.known = ~np.isnan(self.numbers()) if self.is_numeric else self.levels()[0] >= 0

    def numbers(self) -> np.ndarray:
        """Floats with NaN for missing. Single precision stays so, as it does in pandas and SQL."""
        if self._numbers is None and self.is_numeric:
            single = self.series.dtype.name.lower().startswith("float32")
            self._numbers = self.series.to_numpy(np.float32 if single else float, na_value=np.nan)
        elif self._numbers is None:
            codes, levels = self.levels()
            self._numbers = np.array([*map(self._number, levels), np.nan]).take(codes)
        return self._numbers

    def levels(self) -> tuple[np.ndarray, list[Value]]:
        """The distinct values, and each row's place among them: -1 where missing or blank."""
        if self._levels is None:
            codes, distinct = self.series.factorize()
            levels = [plain(level) for level in distinct.tolist()]
            for place, level in enumerate(levels):
                if isinstance(level, str) and not level.strip():
                    codes[codes == place] = -1
            self._levels = codes, levels
        return self._levels

    def take(self, rows: np.ndarray) -> "Column":
        """The same column with its rows rearranged."""
        taken = copy(self)
        taken.known = self.known.take(rows)
        taken._numbers = self.numbers().take(rows) if self.is_numeric else None
        taken._levels = None if self.is_numeric else (self.levels()[0].take(rows), self.levels()[1])
        return taken

    def _number(self, level: Value) -> float:
        try:
            return float(str(level).strip() or "nan") if isinstance(level, str) else float(level)
        except ValueError:
            raise InputError(
                f"The rule compares {self.name!r} with a number, but it holds the text {level!r}."
            ) from None


def plain(value: Any) -> Value:
    """`value` as JSON would hold it, with whole numbers as integers."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        number = float(value)
        return int(value) if number.is_integer() and abs(number) < 1e18 else number  # type: ignore[call-overload]
    return str(value)


def as_frame(table: Any) -> pd.DataFrame:
    """A table with text names. An array's columns are x0, x1, …, and a mapping is one patient."""
    if isinstance(table, pd.Series):
        table = table.to_dict()
    if isinstance(table, dict):
        table = pd.DataFrame([table] if np.ndim(next(iter(table.values()), 0)) == 0 else table)
    elif not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(table).infer_objects().add_prefix("x")
    if table.columns.inferred_type != "string":
        table = table.rename(columns=str)
    refuse_repeats(table.columns)
    return table


def _require_number(literal: Literal) -> None:
    if not any(character.isdigit() for character in str(literal.value)):
        raise InputError(
            f"The rule asks whether {literal}, but {literal.column!r} holds numbers here. "
            "Code it as it was when the rule was made."
        )
