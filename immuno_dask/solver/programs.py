"""SymPy expressions compiled to machine code that evaluates them in every lane.

The code is built as LLVM instructions. No source text is generated, and no name reaches it.
"""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import numpy as np
import sympy
from llvmlite import binding, ir
from numba.core.compiler_lock import global_compiler_lock
from numba.types import Array, float64, int64
from sympy import Expr, Symbol

from immuno_dask.accelerate import kernel
from immuno_dask.models import operations
from immuno_dask.solver import elementary
from immuno_dask.solver.lanes import after, lanes_at, run, workspace
from immuno_dask.solver.vectors import LANES, REALS, Vector, constant, where

_POLYNOMIAL = {
    sympy.exp: elementary.exp,
    sympy.log: elementary.log,
    sympy.sin: elementary.sin,
    sympy.cos: elementary.cos,
}
_COMPARISONS = {
    operations.Less: operator.lt,
    operations.LessOrEqual: operator.le,
    operations.Equal: Vector.equals,
}


class Program:
    """A compiled function of two groups of symbols, which writes `results[row]` to each row."""

    def __init__(
        self,
        state: Sequence[Symbol],
        coefficients: Sequence[Symbol],
        results: Sequence[Expr] | Mapping[int, Expr],
    ) -> None:
        entries = results.items() if isinstance(results, Mapping) else enumerate(results)
        rows = {row: sympy.S(expression) for row, expression in entries}
        self.width = len(rows)
        module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [REALS.as_pointer()] * 3)
        function = ir.Function(module, signature, "program")
        for argument in function.args:
            argument.add_attribute("noalias")
        builder = ir.IRBuilder(function.append_basic_block())
        emitter = _Emitter(
            builder, function.args, state, coefficients, _lone_divisors(rows.values())
        )
        for row, expression in rows.items():
            emitter.store(row, emitter.emit(expression))
        builder.ret_void()
        self._engine = _compile(module)  # owns the machine code
        self.address = self._engine.get_function_address("program")

    def __call__(
        self, state: np.ndarray, coefficients: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Evaluate for each row of the two tables."""
        out = np.empty((len(state), self.width)) if out is None else out
        memory = workspace(state.shape[1] + coefficients.shape[1] + self.width)
        _evaluate(self.address, state, coefficients, out, memory)
        return out


_TABLE = Array(float64, 2, "A", readonly=True)


@kernel(signature=(int64, _TABLE, _TABLE, float64[:, :], float64[::1]))
def _evaluate(
    program: int, state: np.ndarray, coefficients: np.ndarray, out: np.ndarray, memory: np.ndarray
) -> None:
    first = lanes_at(memory, 0)
    second = after(first, state.shape[1])
    results = after(second, coefficients.shape[1])
    for start in range(0, len(out), LANES):
        used = min(LANES, len(out) - start)
        for table, rows in ((state, first), (coefficients, second)):
            for i in range(table.shape[1]):
                for lane in range(used):
                    rows[i, lane] = table[start + lane, i]
        run(program, first, second, results)
        for lane in range(used):
            for i in range(out.shape[1]):
                out[start + lane, i] = results[i, lane]


@global_compiler_lock  # LLVM is shared with Numba, and is not thread-safe
def _compile(module: ir.Module) -> binding.ExecutionEngine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        binding.get_host_cpu_name(),
        binding.get_host_cpu_features().flatten(),
        jit=True,
    )
    parsed = binding.parse_assembly(str(module))
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.run(parsed, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    engine = binding.create_mcjit_compiler(parsed, machine)
    engine.finalize_object()
    return engine


def _reciprocal(base: Expr) -> Expr:
    return sympy.Pow(base, -1, evaluate=False)


def _lone_divisors(expressions: Iterable[Expr]) -> set[Expr]:
    """Each reciprocal that only one product uses."""
    uses: Counter[Expr] = Counter()
    seen, waiting = set(), list(expressions)
    while waiting:
        if (part := waiting.pop()) not in seen:
            seen.add(part)
            waiting += part.args
            uses.update(each.base for each in part.args if each.is_Pow and each.exp.is_negative)
    return {_reciprocal(base) for base, count in uses.items() if count == 1}


class _Emitter:
    """Turns expressions into instructions, computing each distinct part once."""

    def __init__(
        self,
        builder: ir.IRBuilder,
        memory: Sequence[ir.Value],
        state: Sequence[Symbol],
        coefficients: Sequence[Symbol],
        lone_divisors: set[Expr],
    ) -> None:
        self.builder, self.lone_divisors = builder, lone_divisors
        *inputs, self.results = memory
        self.places = {
            symbol: (rows, row)
            for rows, symbols in zip(inputs, (state, coefficients), strict=True)
            for row, symbol in enumerate(symbols)
        }
        self.coefficients = set(coefficients)
        self.known: dict[object, Vector] = {}

    def store(self, row: int, value: Vector) -> None:
        self.builder.store(value.value, self._address(self.results, row), align=8)

    def emit(self, expression: Expr) -> Vector:
        if expression not in self.known:
            self.known[expression] = self._build(expression)
        return self.known[expression]

    def _address(self, rows: ir.Value, row: int) -> ir.Value:
        return self.builder.gep(rows, [ir.IntType(64)(row)])

    def _build(self, expression: Expr) -> Vector:
        if expression.is_Symbol:
            address = self._address(*self.places[expression])
            return Vector(self.builder, self.builder.load(address, align=8))
        if expression.is_Atom:
            value = float(expression) if expression.is_extended_real else math.nan
            return Vector(self.builder, constant(REALS, value))
        if expression.is_Add:  # products last, so that each fuses with its addition
            terms = sorted(expression.args, key=lambda term: term.is_Mul)
            return reduce(operator.add, map(self.emit, terms))
        if expression.is_Mul:
            return self._product(expression.args)
        if expression.is_Pow or isinstance(expression, operations.Power):
            return self._power(*expression.args)
        return self._function(expression.func, [self.emit(each) for each in expression.args])

    def _product(self, factors: Sequence[Expr]) -> Vector:
        """SymPy turns (a/b)⁶ into a⁶·b⁻⁶. Regrouping saves work, and overflows later."""
        groups = defaultdict(list)
        for factor in sorted(factors, key=lambda each: each.free_symbols <= self.coefficients):
            base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
            if exponent.is_Integer:
                groups[abs(int(exponent))].append(base if exponent > 0 else _reciprocal(base))
            else:
                groups[1].append(factor)
        powers = [
            elementary.whole_power(self._quotient(bases), exponent)
            for exponent, bases in sorted(groups.items(), reverse=True)
        ]
        return reduce(operator.mul, powers)

    def _quotient(self, factors: Sequence[Expr]) -> Vector:
        """Divide by what is a divisor only here, and multiply by the reciprocal of the rest."""
        own = [each for each in factors if each in self.lone_divisors][: len(factors) - 1]
        product = reduce(operator.mul, (self.emit(each) for each in factors if each not in own))
        return reduce(operator.truediv, (self.emit(each.base) for each in own), product)

    def _power(self, base: Expr, exponent: Expr) -> Vector:
        x = self.emit(base)
        if not exponent.is_Number:
            return elementary.power(x, self.emit(exponent))
        halves = 2 * float(exponent)
        if halves == -2:
            return 1 / x
        if not halves.is_integer() or halves == 0:
            return elementary.real_power(x, self.emit(exponent))
        if halves < 0:
            x = self.emit(_reciprocal(base))
        count = abs(int(halves))
        if count % 2:
            return elementary.whole_power(x.intrinsic("sqrt"), count)
        return elementary.whole_power(x, count // 2)

    def _function(self, function: type, arguments: list[Vector]) -> Vector:
        # A condition on NaN is NaN, so that no branch hides a failure.
        x = arguments[0]
        if function is operations.Where:
            return where(x.equals(x), where(x.equals(0), arguments[2], arguments[1]), math.nan)
        if function in _COMPARISONS:
            y = arguments[1]
            truth = where(_COMPARISONS[function](x, y), 1, 0)
            return where(x.equals(x) & y.equals(y), truth, math.nan)
        if function is operations.UnlessZero:
            return where(x.equals(0), 0, arguments[1])
        if function is operations.SignedExp:
            return elementary.exp(arguments[1], factor=x)
        if function is operations.Floor:
            return x.intrinsic("floor")
        if function in _POLYNOMIAL:
            return _POLYNOMIAL[function](x)
        return elementary.library_function(function.__name__, x)
