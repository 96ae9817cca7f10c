"""A model rewritten for speed, and compiled. Each part is compiled when first needed."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Symbol

from immuno_dask.models.model import Model
from immuno_dask.models.operations import TIME, Less, Power, SignedExp, UnlessZero, Where
from immuno_dask.solver.programs import Program
from immuno_dask.solver.switches import longest_step

FLOOR = 1e-3  # below this size, a variable's error is absolute
LOG_ABSOLUTE, LOG_RELATIVE = 0.3, 0.1  # errors in a growth factor are the ones that get amplified

_lock = threading.RLock()


class _once(cached_property):
    """Two threads must not each compile a Program: the loser's would be freed while it runs."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with _lock:
            return super().__get__(instance, owner)


def compiled(model: Model) -> "System":
    """The model's System. A process compiles each model once."""
    with _lock:
        return _compiled(model)


class System:
    """The solver's state is time, then each variable or the logarithm of its size."""

    def __init__(self, model: Model) -> None:
        self.model, self.equations = model, model.equations
        self.variables, self.size = self.equations.variables, len(model.variables)
        self.state = [TIME, *self.variables]
        self._coefficients: dict[Expr, Symbol] = {}
        self._plain_rates, self._rates, self._signs = [], [], {}
        for x, rate in zip(self.variables, self.equations.rates, strict=True):
            growth = _divide(rate, x) if rate != 0 else None
            self._rates.append(self._hoist(rate if growth is None else growth))
            if growth is None:
                self._plain_rates.append(self._rates[-1])
            else:
                self._signs[x] = Symbol(f"(sign of {x})")
                self._plain_rates.append(UnlessZero(self._signs[x], self._rates[-1] * x))
        self._conditions = [self._hoist(each) for each in self.equations.outcomes]
        self.logged = np.array([x in self._signs for x in self.variables], dtype=bool)
        self.constants = [*self._signs.values(), *self._coefficients.values()]

        # A start at exactly 0 has the sign 0, and stays there.
        self._sizes = {x: SignedExp(sign, x) for x, sign in self._signs.items()}
        self._rates = [
            UnlessZero(self._signs.get(x, 1), rate.xreplace(self._sizes))
            for x, rate in zip(self.variables, self._rates, strict=True)
        ]
        self.rates = Program(self.state, self.constants, self._rates)
        self.switches = Program(
            self.state, self.constants, longest_step(self._plain_rates, self.variables)
        )
        self.floors = _floors(model)
        # An error counts against absolute + relative × |state|, times the tolerance.
        self.absolute = np.where(self.logged, LOG_ABSOLUTE, self.floors)
        self.relative = np.where(self.logged, LOG_RELATIVE, 1.0)

    @_once
    def prepare(self) -> Program:
        """From initial values and parameters, the state, room for the rates, and the constants."""
        state = [
            Where(x, sympy.log(Where(Less(x, 0), -x, x)), 0) if x in self._signs else x
            for x in self.variables
        ]
        signs = [Less(0, x) - Less(x, 0) for x in self._signs]
        results = [*state, *[0] * self.size, *signs, *self._coefficients]
        return Program(self.variables, self.equations.parameters, results)

    @_once
    def plain(self) -> Program:
        """From the state, time and the variables themselves."""
        return Program(self.state, self.constants, [self._sizes.get(x, x) for x in self.state])

    @_once
    def derivatives(self) -> Program:
        """The Jacobian of the rates, then their change with time. Zeros are not written."""
        entries = _jacobian(self._rates, self.variables)
        entries |= {self.size**2 + i: rate.diff(TIME) for i, rate in enumerate(self._rates)}
        return Program(self.state, self.constants, entries)

    @_once
    def linearised(self) -> Program:
        """The Jacobian and then the rates, in the variables themselves."""
        entries = _jacobian(self._plain_rates, self.variables)
        entries |= dict(enumerate(self._plain_rates, start=self.size**2))
        return Program(self.state, self.constants, entries)

    @_once
    def outcome(self) -> Program:
        """From time and the variables, the code of the first outcome whose condition holds."""
        code = sympy.Integer(self.model.labels.index("unresolved"))
        for index, condition in reversed(list(enumerate(self._conditions))):
            code = Where(condition, index, code)
        return Program(self.state, self.constants, [code])

    @_once
    def observables(self) -> Program:
        return self._of_variables(self.equations.observables)

    @_once
    def initial(self) -> dict[str, Program]:
        return {name: self._of_variables([x]) for name, x in self.equations.initial.items()}

    def _of_variables(self, results: Sequence[Expr]) -> Program:
        return Program(self.state, self.equations.parameters, results)

    def _hoist(self, expression: Expr) -> Expr:
        """Replace arithmetic on parameters by coefficients, worked out once a trajectory."""

        def is_constant(part: Expr) -> bool:
            return part.free_symbols.isdisjoint(self.state)

        if not expression.free_symbols:
            return expression
        if is_constant(expression):
            fresh = Symbol(f"(coefficient {len(self._coefficients)})")
            return self._coefficients.setdefault(expression, fresh)
        parts = expression.args
        if expression.is_Add or expression.is_Mul:
            constant = expression.func(*filter(is_constant, parts))
            parts = (constant, *(part for part in parts if not is_constant(part)))
        return expression.func(*map(self._hoist, parts)) if parts else expression


_compiled = lru_cache(maxsize=32)(System)


def _divide(rate: Expr, x: Symbol) -> Expr | None:
    """rate / x, if x is a factor of the rate."""
    if rate in (x, 0):
        return rate / x
    if x not in rate.free_symbols:
        return None
    if rate.is_Add or isinstance(rate, Where):
        kept = rate.args[:1] if isinstance(rate, Where) else ()
        parts = [_divide(part, x) for part in rate.args[len(kept) :]]
        return None if None in parts else rate.func(*kept, *parts)
    if rate.is_Mul and not any(_has_pole(factor, x) for factor in rate.args):
        for index, factor in enumerate(rate.args):
            if (quotient := _divide(factor, x)) is not None:
                return sympy.Mul(quotient, *rate.args[:index], *rate.args[index + 1 :])
    if rate.is_Pow or isinstance(rate, Power):
        base, exponent = rate.args
        if exponent.is_Number and exponent >= 1 and (quotient := _divide(base, x)) is not None:
            return quotient * rate.func(base, exponent - 1)
    return None


def _has_pole(factor: Expr, x: Symbol) -> bool:
    """Whether `factor` divides by zero at x = 0. Then x can reach zero, as in −x/√x."""
    return bool(factor.is_Pow and factor.exp.is_negative) and (
        factor.base.xreplace({x: sympy.S.Zero}).replace(Power, sympy.Pow) == 0
    )


def _jacobian(rates: Sequence[Expr], variables: Sequence[Symbol]) -> dict[int, Expr]:
    return {
        i * len(variables) + j: rate.diff(x)
        for i, (rate, symbols) in enumerate((rate, rate.free_symbols) for rate in rates)
        for j, x in enumerate(variables)
        if x in symbols
    }


def _floors(model: Model) -> np.ndarray:
    """FLOOR, or less where the initial values show that a variable is in small units."""
    sizes = np.nan_to_num(abs(model.initial_box).max(axis=1))
    sizes[sizes == 0] = min(sizes[sizes > 0], default=1)
    return FLOOR * np.minimum(1, 10 * sizes)
