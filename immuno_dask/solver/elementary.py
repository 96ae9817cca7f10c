"""exp, log, sin and powers as polynomials, which run in all lanes at once.

Each is accurate to 2e-12 or better. Rarer functions call the C library lane by lane.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from llvmlite import ir
from numpy.polynomial import Chebyshev, Polynomial

from immuno_dask.solver.vectors import (
    Vector,
    bits,
    constant,
    declare,
    greatest,
    least,
    where,
)

LN2 = math.log(2)
MANTISSA_BITS, EXPONENT_BIAS = 52, 1023
ROUNDER = 1.5 * 2.0**MANTISSA_BITS  # adding it leaves the nearest integer in the lowest bits
PI_HIGH, PI_LOW = 3.141592651605606, 1.9841871593610808e-09  # the first multiplies exactly


def _fit(function: Callable, degree: int, low: float, high: float) -> list[float]:
    return list(Chebyshev.interpolate(function, degree, (low, high)).convert(kind=Polynomial).coef)


_EXP = [1.0, *_fit(lambda x: np.expm1(x) / x, 7, -LN2 / 2, LN2 / 2)]
_ATANH = _fit(lambda z: np.arctanh(np.sqrt(z)) / np.sqrt(z), 6, 0, (3 - 2 * math.sqrt(2)) ** 2)
_SIN = _fit(lambda z: np.sin(np.sqrt(z)) / np.sqrt(z), 7, 0, (math.pi / 2) ** 2)


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """Horner's scheme on the even and the odd terms, which do not wait for each other."""
    square = x * x
    even, odd = (
        reduce(lambda high, low: high * square + low, map(x.lift, coefficients[first::2][::-1]))
        for first in (0, 1)
    )
    return odd * x + even


def _integer(x: Vector, instruction: str, operand: int) -> Vector:
    """An integer operation on the bits of `x`."""
    result = x.emit("bitcast", x.integers).emit(instruction, constant(x.integers, operand))
    return result.emit("bitcast", x.kind)


def exp(x: Vector, factor: Vector | float = 1) -> Vector:
    """factor × exp(x)."""
    # At these limits the power of two below is exactly 0 or infinity.
    x = least(greatest(x, -EXPONENT_BIAS * LN2), (EXPONENT_BIAS + 1) * LN2)
    biased = x * (1 / LN2) + (ROUNDER + EXPONENT_BIAS)
    rest = x - (biased - (ROUNDER + EXPONENT_BIAS)) * LN2
    return _polynomial(rest, _EXP) * (_integer(biased, "shl", MANTISSA_BITS) * factor)


def log(x: Vector) -> Vector:
    # x = 2^exponent × mantissa, with the mantissa between √½ and √2
    root_half, one, rounder = np.array([math.sqrt(0.5), 1.0, ROUNDER]).view(np.int64).tolist()
    shifted = _integer(x, "add", one - root_half)
    exponent = _integer(_integer(shifted, "lshr", MANTISSA_BITS), "or_", rounder)
    mantissa = _integer(_integer(shifted, "and_", 2**MANTISSA_BITS - 1), "add", root_half)
    s = (mantissa - 1) / (mantissa + 1)
    value = (exponent - (ROUNDER + EXPONENT_BIAS)) * LN2 + 2 * s * _polynomial(s * s, _ATANH)
    return where(x > 0, where(x < math.inf, value, x), where(x.equals(0), -math.inf, math.nan))


def sin(x: Vector, half_turns: float = 0.0) -> Vector:
    """sin(x + π × half_turns)."""
    rounded = (x * (1 / math.pi) + half_turns) + ROUNDER
    turns = (rounded - ROUNDER) - half_turns
    rest = x - turns * PI_HIGH - turns * PI_LOW
    odd = _integer(rounded, "shl", 63).emit("bitcast", x.integers)  # flips the sign
    value = (rest * _polynomial(rest * rest, _SIN)).emit("bitcast", x.integers)
    return value.emit("xor", odd.value).emit("bitcast", x.kind)


def cos(x: Vector) -> Vector:
    return sin(x, half_turns=0.5)


def whole_power(x: Vector, exponent: int) -> Vector:
    if exponent == 1:
        return x
    half = whole_power(x * x, exponent // 2)
    return half * x if exponent % 2 else half


def real_power(x: Vector, y: Vector) -> Vector:
    magnitude = exp(y * log(abs(x)))
    whole, even = (each.intrinsic("floor").equals(each) for each in (y, y * 0.5))
    signed = where(x < 0, where(even, magnitude, where(whole, -magnitude, math.nan)), magnitude)
    return where(y.equals(0), 1, signed)


def power(x: Vector, y: Vector) -> Vector:
    """x to a power that is a parameter. Most are Hill coefficients of 1 to 4, which are quick."""
    square = x * x
    quick = where(y < 2.5, where(y < 1.5, x, square), square * where(y < 3.5, x, square))
    is_quick = least(greatest(y.intrinsic("floor"), 1), 4).equals(y)
    builder, before = x.builder, x.builder.block
    with builder.if_then(builder.icmp_unsigned("!=", bits(~is_quick), ir.IntType(64)(0))):
        # A lane's result never depends on whether another lane needed this branch.
        general, branch = where(is_quick, quick, real_power(x, y)), builder.block
    result = builder.phi(x.kind)
    result.add_incoming(quick.value, before)
    result.add_incoming(general.value, branch)
    return x.holding(result)


def library_function(name: str, x: Vector) -> Vector:
    function = declare(x.builder, name, x.kind.element)
    for lane in map(ir.IntType(32), range(x.kind.count)):
        value = x.builder.call(function, [x.emit("extract_element", lane).value])
        x = x.emit("insert_element", value, lane)
    return x


def rough_inverse_root(x: Vector) -> Vector:
    """About x ** (-1 / 12), from a float's bits being nearly its logarithm."""
    shifts, one = (4, 6, 7), int(np.float64(1).view(np.int64))  # 1/16 + 1/64 + 1/128
    logarithm = x.emit("bitcast", x.integers)
    result = x.holding(constant(x.integers, one + sum(one >> shift for shift in shifts)))
    for shift in shifts:
        result = result.emit("sub", logarithm.emit("lshr", constant(x.integers, shift)).value)
    return result.emit("bitcast", x.kind)
