"""Where a model switches at a known time, so that no step jumps over a dose."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import Expr, Symbol

from immuno_dask.models.operations import TIME, Comparison, Floor, Less, Where

# A step stops this fraction of the time short of a switch. A second, tiny step then crosses it.
MARGIN = 1e-12
MARGIN_AT_ZERO = 1e-15
CROSSING = 4  # that tiny step, in margins


def longest_step(rates: Sequence[Expr], variables: Sequence[Symbol]) -> list[Expr]:
    """For each switch, the longest step that it allows from TIME: infinite once it has passed."""
    margin = MARGIN * TIME + MARGIN_AT_ZERO
    steps = []
    for distance in dict.fromkeys(_switches(rates, set(variables))):
        if (slope := distance.diff(TIME)) != 0:
            gap = Where(slope, -distance / slope, sympy.oo)
            step = Where(Less(2 * margin, gap), gap - margin, CROSSING * margin)
            steps.append(Where(Less(-margin / 2, gap), step, sympy.oo))
    return steps


def _switches(rates: Sequence[Expr], variables: set[Symbol]) -> Iterator[Expr]:
    """Functions of time and parameters alone that pass through zero at a switch."""
    parts = sympy.Tuple(*rates).atoms(Comparison, Floor, sympy.Pow)
    for part in sorted(parts, key=sympy.default_sort_key):
        if TIME not in part.free_symbols or part.free_symbols & variables:
            continue
        if isinstance(part, Comparison):
            yield part.args[0] - part.args[1]
            for wave in part.atoms(sympy.sin, sympy.cos):  # a straight line misses a wave's peak
                yield from _whole_numbers(wave.args[0] / (sympy.pi / 2))
        elif isinstance(part, Floor):
            yield from _whole_numbers(part.args[0])
        elif part.exp.is_positive and not part.base.is_Function:  # the peak of exp(-(t - 50)^2)
            yield part.base


def _whole_numbers(value: Expr) -> tuple[Expr, Expr]:
    return value - Floor(value), value - Floor(value) - 1
