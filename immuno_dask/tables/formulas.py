"""New columns from formulas such as ``log(`IL-6` * `IL-10`)``. A formula is parsed, never run."""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError, unknown
from immuno_dask.tables.read import find_column

MAX_LENGTH = 1000

OPERATORS: dict[type, Callable] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: operator.pow, ast.USub: operator.neg, ast.UAdd: operator.pos,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
    ast.And: operator.and_, ast.Or: operator.or_,
}  # fmt: skip
FUNCTIONS: dict[str, Callable] = {
    "abs": np.abs, "exp": np.exp, "log": np.log, "log10": np.log10, "sqrt": np.sqrt,
    "min": np.minimum, "max": np.maximum,
}  # fmt: skip


class Formula:
    """A result is missing where a value that it depends on is, or where it is undefined."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"A formula may have up to {MAX_LENGTH} characters: {text:.40}…")
        self.text, self._quoted = text, dict[str, str]()
        try:
            self._tree = ast.parse(re.sub("`([^`]+)`", self._stand_in, text).strip(), mode="eval")
        except (SyntaxError, ValueError):
            raise InputError(
                f"Cannot read the formula {text!r}. Put `backticks` around a name that has spaces "
                "or signs, and compare with ==."
            ) from None

    @property
    def columns(self) -> list[str]:
        nodes = list(ast.walk(self._tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        names = [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
        return [self._quoted.get(name, name) for name in names]

    def evaluate(self, table: pd.DataFrame) -> pd.Series:
        try:
            with np.errstate(all="ignore"):
                result = self._value(self._tree.body, table)
        except (TypeError, NotImplementedError, OverflowError, RecursionError) as error:
            raise InputError(
                f"The formula {self.text!r} does not suit its columns: {error}"
            ) from None
        return result if result.dtype == "boolean" else _as_number(result).astype(float)

    def _stand_in(self, match: re.Match) -> str:
        name = f"_quoted_{len(self._quoted)}"
        self._quoted[name] = match[1]
        return name

    def _value(self, node: ast.expr, table: pd.DataFrame) -> Any:
        def number(node: ast.expr) -> pd.Series:
            return _as_number(self._value(node, table))

        match node:
            case ast.Constant(value=int() | float() | str() as value):
                return _operand(pd.Series(value, table.index))
            case ast.Name(id=name):
                return _operand(table[find_column(self._quoted.get(name, name), table.columns)])
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return number(operand) == 0
            case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](number(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](number(left), number(right))
            case ast.BoolOp(op=op, values=parts):
                return reduce(OPERATORS[type(op)], [number(part) != 0 for part in parts])
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in OPERATORS:
                sides = [self._value(side, table) for side in (left, right)]
                if (sides[0].dtype == "string") != (sides[1].dtype == "string"):
                    raise TypeError("it compares a number with text")
                return OPERATORS[type(op)](*sides).astype("boolean")
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if name not in FUNCTIONS:
                    raise unknown("function", name, FUNCTIONS)
                if len(arguments) != (count := FUNCTIONS[name].nin):  # type: ignore[attr-defined]
                    raise TypeError(f"{name} takes {count}")
                return FUNCTIONS[name](*map(number, arguments))
        raise InputError(f"The formula {self.text!r} cannot use {ast.unparse(node)!r}.")


def _operand(column: pd.Series) -> pd.Series:
    """Nullable, so that comparing a gap gives a gap. Text is compared without regard to case."""
    if column.dtype.kind in "iufb":
        return column.astype("Float64")
    return column.astype("string").str.lower()


def _as_number(values: pd.Series) -> pd.Series:
    if values.dtype == "string":
        raise TypeError(f"{values.name or 'a value'!r} is text")
    return values.astype(float).astype("Float64")
