"""Arithmetic on one number per SIMD lane. Each operation on a Vector emits LLVM code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from llvmlite import binding, ir

FEW = 8 if binding.get_host_cpu_features().get("avx512f") else 4  # reals in a hardware vector
LANES = 4 * FEW  # several vectors, so that one works while another waits for a result


def reals(width: int) -> ir.VectorType:
    return ir.VectorType(ir.DoubleType(), width)


REALS = reals(LANES)


def constant(kind: ir.VectorType, value: float) -> ir.Constant:
    return ir.Constant(kind, [ir.Constant(kind.element, value)] * kind.count)


def _arithmetic(instruction: str) -> Callable[[Vector, Vector | float], Vector]:
    def operate(a: Vector, b: Vector | float) -> Vector:
        # Fusing a multiply with an add is the only liberty taken: NaN and infinity stay exact.
        return a.emit(instruction, a.lift(b).value, flags=("contract",))

    return operate


def _comparison(symbol: str) -> Callable[[Vector, Vector | float], Vector]:
    return lambda a, b: a.holding(a.builder.fcmp_ordered(symbol, a.value, a.lift(b).value))


@dataclass(frozen=True, eq=False)
class Vector:
    """A real in each lane, or the flags or integers made from them."""

    builder: ir.IRBuilder
    value: ir.Value

    __add__ = __radd__ = _arithmetic("fadd")
    __mul__ = __rmul__ = _arithmetic("fmul")
    __sub__ = _arithmetic("fsub")
    __truediv__ = _arithmetic("fdiv")
    __lt__, __le__, __gt__, __ge__, equals = map(_comparison, ("<", "<=", ">", ">=", "=="))

    def __rsub__(self, other: float) -> Vector:
        return self.lift(other) - self

    def __rtruediv__(self, other: float) -> Vector:
        return self.lift(other) / self

    def __neg__(self) -> Vector:
        return self.emit("fneg")

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs")

    def __and__(self, other: Vector) -> Vector:
        return self.emit("and_", other.value)

    def __or__(self, other: Vector) -> Vector:
        return self.emit("or_", other.value)

    def __invert__(self) -> Vector:
        return self.emit("xor", constant(self.value.type, 1))

    @property
    def kind(self) -> ir.VectorType:
        return reals(self.value.type.count)

    @property
    def integers(self) -> ir.VectorType:
        return ir.VectorType(ir.IntType(64), self.kind.count)

    def holding(self, value: ir.Value) -> Vector:
        return Vector(self.builder, value)

    def emit(self, instruction: str, *operands: object, **options: object) -> Vector:
        return self.holding(getattr(self.builder, instruction)(self.value, *operands, **options))

    def lift(self, other: Vector | float) -> Vector:
        """`other` as a Vector."""
        return (
            other if isinstance(other, Vector) else self.holding(constant(self.kind, float(other)))
        )

    def intrinsic(self, name: str) -> Vector:
        function = declare(self.builder, f"llvm.{name}.v{self.kind.count}f64", self.kind)
        return self.holding(self.builder.call(function, [self.value]))


def declare(builder: ir.IRBuilder, name: str, kind: ir.Type) -> ir.Function:
    """An outside function from one value of `kind` to another."""
    module = builder.module
    return module.globals.get(name) or ir.Function(module, ir.FunctionType(kind, [kind]), name)


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, kind: ir.VectorType) -> Vector:
    first = builder.insert_element(ir.Constant(kind, ir.Undefined), scalar, ir.IntType(32)(0))
    everywhere = constant(ir.VectorType(ir.IntType(32), kind.count), 0)
    return Vector(builder, builder.shuffle_vector(first, first, everywhere))


def where(flags: Vector, then: Vector | float, otherwise: Vector | float) -> Vector:
    return flags.emit("select", flags.lift(then).value, flags.lift(otherwise).value)


def least(a: Vector, b: Vector | float) -> Vector:
    """The smaller of the two, or `a` if either is NaN."""
    return where(a > b, b, a)


def greatest(a: Vector, b: Vector | float) -> Vector:
    """The larger of the two, or `a` if either is NaN."""
    return where(a < b, b, a)


def bits(flags: Vector) -> ir.Value:
    """An integer with bit i set where lane i's flag is."""
    packed = flags.builder.bitcast(flags.value, ir.IntType(flags.kind.count))
    return flags.builder.zext(packed, ir.IntType(64))
