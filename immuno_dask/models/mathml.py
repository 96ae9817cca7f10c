"""SBML's mathematics, written out in the expression language of model files."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from immuno_dask.errors import InputError, import_extra
from immuno_dask.models.expressions import MAX_DEPTH

libsbml: Any = import_extra("libsbml", "sbml")

AVOGADRO = 6.02214179e23  # as the SBML specification fixes it


def _joined(separator: str, empty: str) -> Callable[..., str]:
    return lambda *parts: separator.join(parts) or empty


def _chain(symbol: str) -> Callable[..., str]:
    return lambda *parts: " and ".join(f"{a} {symbol} {b}" for a, b in pairwise(parts)) or "1"


def _piecewise(*parts: str) -> str:
    cases = (
        f"{value} if {test} else " for value, test in zip(parts[::2], parts[1::2], strict=False)
    )
    return "".join(cases) + (parts[-1] if len(parts) % 2 else "0 / 0")


def _truncated(a: str, b: str) -> str:
    return f"sign({a} / {b}) * floor(abs({a} / {b}))"


def _remainder(a: str, b: str) -> str:
    return f"{a} - {b} * {_truncated(a, b)}"


_NAMED: dict[str, Callable[..., str]] = {
    "PLUS": _joined(" + ", "0"),
    "TIMES": _joined(" * ", "1"),
    "MINUS": lambda *parts: " - ".join(parts) if len(parts) > 1 else f"-{parts[0]}",
    "LOGICAL_AND": _joined(" and ", "1"),
    "LOGICAL_OR": _joined(" or ", "0"),
    "LOGICAL_XOR": lambda *parts: f"({' + '.join(f'({x} != 0)' for x in parts) or 0}) % 2",
    "FUNCTION_PIECEWISE": _piecewise,
    "FUNCTION_QUOTIENT": _truncated,
    "FUNCTION_REM": _remainder,
    "FUNCTION_MIN": lambda *parts: f"min({', '.join(parts)})",
    "FUNCTION_MAX": lambda *parts: f"max({', '.join(parts)})",
    **{
        f"RELATIONAL_{name}": _chain(symbol)
        for name, symbol in dict(EQ="==", NEQ="!=", LT="<", LEQ="<=", GT=">", GEQ=">=").items()  # noqa: C408
    },
}
_TEMPLATES = {
    "DIVIDE": "{} / {}",
    "POWER": "{}^{}",
    "FUNCTION_POWER": "{}^{}",
    "FUNCTION_ROOT": "{1}^(1 / {0})",
    "FUNCTION_LOG": "log({1}, {0})",
    "FUNCTION_CEILING": "ceil({})",
    "LOGICAL_NOT": "not {}",
    "LOGICAL_IMPLIES": "not {} or {}",
    "NAME_TIME": "time()",
    "NAME_AVOGADRO": repr(AVOGADRO),
    "CONSTANT_E": repr(math.e),
    "CONSTANT_PI": repr(math.pi),
    "CONSTANT_TRUE": "1",
    "CONSTANT_FALSE": "0",
}
for _name in ("abs", "exp", "floor", "ln"):
    _TEMPLATES[f"FUNCTION_{_name.upper()}"] = f"{_name}({{}})"
for _name, _reciprocal in {"sin": "csc", "cos": "sec", "tan": "cot"}.items():
    for _direct, _inverse in ((_name, _reciprocal), (f"{_name}h", f"{_reciprocal}h")):
        _TEMPLATES[f"FUNCTION_{_direct.upper()}"] = f"{_direct}({{}})"
        _TEMPLATES[f"FUNCTION_{_inverse.upper()}"] = f"1 / {_direct}({{}})"
        _TEMPLATES[f"FUNCTION_ARC{_direct.upper()}"] = f"a{_direct}({{}})"
        _TEMPLATES[f"FUNCTION_ARC{_inverse.upper()}"] = f"a{_direct}(1 / {{}})"
_NAMED |= {name: template.format for name, template in _TEMPLATES.items()}
_WRITERS = {getattr(libsbml, f"AST_{name}"): write for name, write in _NAMED.items()}
_REFUSED = {libsbml.AST_FUNCTION_DELAY: "delays", libsbml.AST_FUNCTION_RATE_OF: "rateOf"}


def number(value: float) -> str:
    if math.isfinite(value):
        return f"({value!r})" if value < 0 else repr(value)
    return {math.inf: "(1e999)", -math.inf: "(-1e999)"}.get(value, "(0 / 0)")


def expression(node: Any, depth: int = 0) -> str:
    """One operand: a name, a number, or anything else in brackets."""
    if depth > MAX_DEPTH:
        raise InputError(f"a formula is nested more than {MAX_DEPTH} deep.")
    if node.getType() == libsbml.AST_NAME:
        return node.getName()
    if node.isNumber():
        return number(node.getValue())
    if node.getType() not in _WRITERS:
        feature = _REFUSED.get(node.getType(), f"the function {node.getName()}")
        raise InputError(f"the model uses {feature}, which immuno-dask does not handle.")
    try:
        return f"({_WRITERS[node.getType()](*(expression(x, depth + 1) for x in _operands(node)))})"
    except (TypeError, IndexError):
        raise InputError(f"{libsbml.formulaToL3String(node)} has the wrong arguments.") from None


def _operands(node: Any) -> list[Any]:
    """libSBML nests a long sum to the left. Here it is flat again."""
    children = [node.getChild(index) for index in range(node.getNumChildren())]
    while (
        node.getType() == libsbml.AST_PLUS and children and children[0].getType() == node.getType()
    ):
        children[:1] = [children[0].getChild(i) for i in range(children[0].getNumChildren())]
    return children
