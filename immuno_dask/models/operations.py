"""Operations that SymPy lacks or treats as logic. Here a condition is a number, 1 or 0."""

import sympy
from sympy import Expr, Function, Symbol

TIME = Symbol("(time)")  # no model can use this name


class Stepwise(Function):
    """Constant between jumps."""

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return sympy.S.Zero


class Comparison(Stepwise):
    nargs = 2


class Less(Comparison):
    pass


class LessOrEqual(Comparison):
    pass


class Equal(Comparison):
    pass


class Floor(Stepwise):
    nargs = 1


class Where(Function):
    """Where(condition, then, otherwise)."""

    @classmethod
    def eval(cls, condition: Expr, then: Expr, otherwise: Expr) -> Expr | None:
        if condition.is_Number and condition is not sympy.nan:
            return otherwise if condition.is_zero else then
        return then if then == otherwise else None

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        condition, then, otherwise = self.args
        return Where(condition, then.diff(symbol), otherwise.diff(symbol))


class Power(Function):
    """A power with any exponent. SymPy's own has the derivative n·xⁿ/x, which is NaN at 0."""

    def fdiff(self, argindex: int = 1) -> Expr:
        base, exponent = self.args
        if argindex == 1:
            return exponent * Power(base, exponent - 1)
        return Where(base, self * sympy.log(base), 0)


class SignedExp(Function):
    """SignedExp(sign, x) is sign × exp(x), which SymPy would scatter among other factors."""

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return self * self.args[1].diff(symbol)


class UnlessZero(Function):
    """UnlessZero(sign, value) is 0 for the sign 0, even where the value is NaN."""

    @classmethod
    def eval(cls, sign: Expr, value: Expr) -> Expr | None:
        return value if sign == 1 or value == 0 else None

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        sign, value = self.args
        return UnlessZero(sign, value.diff(symbol))
