"""The text of an expression, parsed into SymPy. The text is untrusted, and is never run."""

import ast
import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import NamedTuple

import sympy
from sympy import Expr

from immuno_dask.errors import InputError, unknown
from immuno_dask.models.operations import TIME, Equal, Floor, Less, LessOrEqual, Power, Where

MAX_CHARACTERS = 20_000
MAX_DEPTH = 60
MAX_TERMS = 20_000
MAX_WHOLE_EXPONENT = 64
KEYWORDS = ("if", "else", "and", "or", "not")
NAME = re.compile(r"[^\W\d]\w*")

_TOKEN = re.compile(rf"(?P<number>(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)|{NAME.pattern}")
_CONSTANTS = {"t": TIME, "time": TIME, "pi": sympy.Float(math.pi)}


class Parsed(NamedTuple):
    """An expression, and how large it is with every definition written out."""

    value: Expr
    depth: int = 1
    terms: int = 1


def parse(text: str, names: Iterable[str], look_up: Callable[[str], Parsed]) -> Parsed:
    """Parse `text`, in which each of `names` stands for `look_up(name)`."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the expression is longer than {MAX_CHARACTERS:,} characters.")
    words: dict[str, str] = {}

    def disguise(token: re.Match[str]) -> str:  # so that `lambda` is a name like any other
        if token[0] in KEYWORDS:
            return f" {token[0]} "
        words[alias := f"_{len(words)}"] = token[0]
        return f" {alias} "

    if stray := re.search(r"[^\w\s.,+\-*/^%()<>=!]", text):
        raise InputError(f"{stray[0]!r} has no meaning in an expression.")
    source = " ".join(_TOKEN.sub(disguise, text).replace("^", "**").split())
    try:
        return _Parser(words, names, look_up).visit(ast.parse(source, mode="eval").body, 0)
    except (SyntaxError, RecursionError, MemoryError) as error:
        if not isinstance(error, SyntaxError) or "too many" in error.msg:
            raise _too_deep() from None
        raise InputError(
            f"cannot read {text!r:.80}. Check its brackets, and write every product with *."
        ) from None


def _too_deep() -> InputError:
    return InputError(f"the expression is nested more than {MAX_DEPTH} deep.")


def number(value: Expr | float) -> Expr:
    """A constant as a machine number, so that SymPy never does exact arithmetic on huge ones."""
    try:
        real = float(value)
    except TypeError:  # complex, or a division by zero
        return sympy.nan
    whole = abs(real) <= MAX_WHOLE_EXPONENT and real.is_integer()
    return sympy.Integer(real) if whole else sympy.Float(real)


def _power(base: Expr, exponent: Expr) -> Expr:
    if not (exponent.is_Integer or (base.is_Number and exponent.is_Number)):
        return Power(base, exponent)
    coefficient, rest = (base**exponent).as_coeff_Mul()
    return number(coefficient) * rest


def _truth(value: Expr) -> Expr:
    return Where(value, 1, 0)


def _fold(pair: Callable[[Expr, Expr], Expr]) -> Callable[..., Expr]:
    return lambda first, *rest: reduce(pair, rest, first)


_SMOOTH = "exp sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
FUNCTIONS: Mapping[str, Callable[..., Expr]] = {
    **{name: getattr(sympy, name) for name in _SMOOTH.split()},
    "ln": lambda x: sympy.log(x),
    "log": lambda x, base=sympy.E: sympy.log(x) / sympy.log(base),
    "log2": lambda x: sympy.log(x) / math.log(2),
    "log10": lambda x: sympy.log(x) / math.log(10),
    "sqrt": lambda x: _power(x, sympy.Float(0.5)),
    "pow": _power,
    "abs": lambda x: Where(Less(x, 0), -x, x),
    "sign": lambda x: Less(0, x) - Less(x, 0),
    "floor": Floor,
    "ceil": lambda x: -Floor(-x),
    "min": _fold(lambda a, b: Where(Less(b, a), b, a)),
    "max": _fold(lambda a, b: Where(Less(a, b), b, a)),
    "time": lambda: TIME,  # for a model that has its own `t` and `time`
}
_OPERATORS: Mapping[type, Callable[..., Expr]] = {
    ast.Mult: lambda a, b: a * b,
    ast.Div: lambda a, b: a / b,
    ast.Pow: _power,
    ast.Mod: lambda a, b: a - b * Floor(a / b),
    ast.USub: lambda a: -a,
    ast.UAdd: lambda a: a,
    ast.Not: lambda a: Equal(a, 0),
    ast.And: _fold(lambda a, b: Where(a, _truth(b), 0)),
    ast.Or: _fold(lambda a, b: Where(a, 1, _truth(b))),
    ast.Lt: Less,
    ast.LtE: LessOrEqual,
    ast.Gt: lambda a, b: Less(b, a),
    ast.GtE: lambda a, b: LessOrEqual(b, a),
    ast.Eq: Equal,
    ast.NotEq: lambda a, b: 1 - Equal(a, b),
}
_WRITTEN_TWICE = ("abs", "sign", "min", "max", ast.Mod)  # these repeat their arguments


class _Parser:
    def __init__(
        self, words: Mapping[str, str], names: Iterable[str], look_up: Callable[[str], Parsed]
    ) -> None:
        self.words, self.names, self.look_up = words, names, look_up

    def visit(self, node: ast.expr, level: int) -> Parsed:
        if level > MAX_DEPTH:
            raise _too_deep()
        if isinstance(node, ast.Name):
            return self._word(self.words[node.id])
        build, arguments, kind = self._operation(node)
        parts = [self.visit(argument, level + 1) for argument in arguments]
        folds = len(parts) - 1 if kind in ("min", "max", ast.And, ast.Or) else 1
        depth = max(folds, 1) + max((part.depth for part in parts), default=0)
        terms = 1 + sum(part.terms for part in parts) * (2**folds if kind in _WRITTEN_TWICE else 1)
        if depth > MAX_DEPTH:
            raise _too_deep()
        if terms > MAX_TERMS:
            raise InputError(f"written out, the expression has more than {MAX_TERMS:,} terms.")
        try:
            value = build(*(part.value for part in parts))
        except TypeError:
            raise InputError(f"{kind} cannot take {len(parts)} argument(s).") from None
        except ZeroDivisionError:
            value = sympy.nan
        if not value.free_symbols and not value.has(Where, Floor, Less, LessOrEqual, Equal, Power):
            value = number(value)
        return Parsed(value, depth, terms)

    def _word(self, word: str) -> Parsed:
        if word in self.names:
            return self.look_up(word)
        if word in _CONSTANTS:
            return Parsed(_CONSTANTS[word])
        if NAME.fullmatch(word):
            raise unknown("name", word, self.names)
        return Parsed(number(float(word)))

    def _operation(self, node: ast.expr) -> tuple[Callable[..., Expr], list[ast.expr], object]:
        """The function that builds `node`, its arguments, and what kind of operation it is."""
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return (lambda *terms: sympy.Add(*terms)), _summands(node), ast.Add
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], [left, right], type(op)
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)], [operand], type(op)
            case ast.BoolOp(op, values):
                return _OPERATORS[type(op)], values, type(op)
            case ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)], [left, right], type(op)
            case ast.Compare(left, ops, rights):  # a < b < c
                links = zip([left, *rights], ops, rights, strict=False)
                pairs: list[ast.expr] = [ast.Compare(a, [op], [b]) for a, op, b in links]
                return _OPERATORS[ast.And], pairs, ast.And
            case ast.IfExp(test, body, orelse):
                return Where, [test, body, orelse], ast.IfExp
            case ast.Call(ast.Name(alias), arguments, []):
                if (name := self.words[alias]) in FUNCTIONS:
                    return FUNCTIONS[name], arguments, name
                if name in self.names or not NAME.fullmatch(name):
                    raise InputError(f"{name}(…) is not a function. Write {name} * (…).")
                raise unknown("function", name, FUNCTIONS)
        raise SyntaxError("not arithmetic")


def _summands(node: ast.expr) -> list[ast.expr]:
    """The terms of a sum. A long sum is wide, and must not count as deep."""
    terms: list[ast.expr] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        negative = isinstance(node.op, ast.Sub)
        terms.append(ast.UnaryOp(ast.USub(), node.right) if negative else node.right)
        node = node.left
    return [node, *reversed(terms)]
