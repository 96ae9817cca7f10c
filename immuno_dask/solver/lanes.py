"""Vectors as Numba values, so that the solver's kernels are ordinary Python.

`Lanes` holds one real per trajectory, and `Flags` one truth value. `Rows` is memory for many:
`rows[i]` is a Lanes, and `rows[i, lane]` one real of it.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from immuno_dask.solver import elementary, vectors
from immuno_dask.solver.vectors import FEW, LANES, REALS, Vector, reals

# For annotations: these exist only in compiled code.
Lanes: TypeAlias = Any
Rows: TypeAlias = Any

ALIGNMENT = 64  # a cache line


class _Native(types.Type):
    """A Numba type that is exactly one LLVM type, made from vectors of one `kind`."""

    def __init__(self, kind: ir.VectorType) -> None:
        super().__init__(f"{type(self).__name__}({kind})")
        self.kind = kind


class _Lanes(_Native):
    llvm = property(lambda self: self.kind)


class _Flags(_Native):
    llvm = property(lambda self: ir.VectorType(ir.IntType(1), self.kind.count))


class _Rows(_Native):
    llvm = property(lambda self: self.kind.as_pointer())


for _type in (_Lanes, _Flags, _Rows):
    register_model(_type)(lambda manager, t: models.PrimitiveModel(manager, t, t.llvm))


def _vector(context: Any, builder: Any, value: Any, of: Any, kind: ir.VectorType) -> Vector:
    if isinstance(of, _Native):
        return Vector(builder, value)
    return vectors.broadcast(builder, context.cast(builder, value, of, types.float64), kind)


def _implement(function: Callable, arity: int, result: Callable, emit: Any = None) -> None:
    """Let kernels call `function` on Lanes or Flags, with plain numbers standing for Lanes."""

    def infer(*operands: types.Type) -> types.Type | None:
        native = [each for each in operands if not isinstance(each, types.Number)]
        if native and all(isinstance(each, _Lanes | _Flags) for each in native):
            return result(native[0].kind)
        return None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        kind = next(each.kind for each in signature.args if isinstance(each, _Native))
        operands = zip(values, signature.args, strict=True)
        emitted = (emit or function)(*(_vector(context, builder, *x, kind) for x in operands))
        return emitted.value if isinstance(emitted, Vector) else emitted

    typers = {1: lambda a: infer(a), 2: lambda a, b: infer(a, b), 3: lambda a, b, c: infer(a, b, c)}
    type_callable(function)(lambda context: typers[arity])
    lower_builtin(function, _Native, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, _Native)(lower)


for _name in ("add", "sub", "mul", "truediv", "iadd", "isub"):
    _implement(getattr(operator, _name), 2, _Lanes)
for _name in ("lt", "le", "gt", "ge", "and_", "or_", "iand"):
    _implement(getattr(operator, _name), 2, _Flags)
for _function in (operator.neg, abs, elementary.exp, elementary.rough_inverse_root):
    _implement(_function, 1, _Lanes)
for _pairwise in (vectors.least, vectors.greatest):
    _implement(_pairwise, 2, _Lanes)
_implement(operator.eq, 2, _Flags, Vector.equals)
_implement(operator.invert, 1, _Flags)
_implement(vectors.where, 3, _Lanes)
_implement(vectors.bits, 1, lambda kind: types.int64)


def _address(builder: ir.IRBuilder, rows: ir.Value, index: ir.Value, of: Any) -> ir.Value:
    if isinstance(index.type, ir.IntType):
        return builder.gep(rows, [index])
    row, lane = (builder.extract_value(index, part) for part in (0, 1))
    cells = builder.bitcast(builder.gep(rows, [row]), of.kind.element.as_pointer())
    return builder.gep(cells, [lane])


def _element(rows: Any, index: types.Type) -> types.Type | None:
    if not isinstance(rows, _Rows):
        return None
    if isinstance(index, types.Integer):
        return _Lanes(rows.kind)
    return types.float64


type_callable(operator.getitem)(lambda _: _element)
type_callable(operator.setitem)(lambda _: lambda rows, i, x: _element(rows, i) and types.none)


@lower_builtin(operator.getitem, _Rows, types.Any)
def _load(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    return builder.load(_address(builder, values[0], values[1], signature.args[0]), align=8)


@lower_builtin(operator.setitem, _Rows, types.Any, types.Any)
def _store(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
    (rows, index, value), (rows_type, index_type, value_type) = values, signature.args
    if isinstance(element := _element(rows_type, index_type), _Lanes):
        value = _vector(context, builder, value, value_type, element.kind).value
    else:
        value = context.cast(builder, value, value_type, element)
    builder.store(value, _address(builder, rows, index, rows_type), align=8)


def _view(kind: ir.VectorType) -> Any:
    @intrinsic
    def view(_: Any, array: Any, offset: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
            data = context.make_array(array)(context, builder, values[0]).data
            return builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())

        return _Rows(kind)(array, types.int64), lower

    return view


# A flat array from an offset on, seen as Rows.
lanes_at = _view(REALS)
few_at = _view(reals(FEW))


@intrinsic
def after(_: Any, rows: Any, count: Any) -> Any:
    """The rows that follow the first `count`."""
    return rows(rows, types.int64), lambda _, builder, __, x: builder.gep(x[0], [x[1]])


@intrinsic
def filled(_: Any, value: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return vectors.broadcast(builder, values[0], REALS).value

    return _Lanes(REALS)(types.float64), lower


@intrinsic
def run(_: Any, program: Any, state: Any, coefficients: Any, results: Any) -> Any:
    """Call the compiled Program at the address `program`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        function = ir.FunctionType(ir.VoidType(), [state.llvm] * 3)
        builder.call(builder.inttoptr(values[0], function.as_pointer()), values[1:])

    return types.none(types.int64, state, state, state), lower


@intrinsic
def weighted_sum(_: Any, weights: Any, rows: Any, first: Any, stride: Any) -> Any:
    """Σ weights[j] × rows[first + j × stride], unrolled. A constant weight of 0 costs nothing."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        factors, memory, index, step = values
        total = Vector(builder, vectors.constant(rows.kind, -0.0))
        for j in range(len(weights)):
            weight = vectors.broadcast(builder, builder.extract_value(factors, j), rows.kind)
            row = weight.holding(builder.load(builder.gep(memory, [index]), align=8))
            total = vectors.where(weight.equals(0), total, total + weight * row)
            index = builder.add(index, step)
        return total.value

    return _Lanes(rows.kind)(weights, rows, types.int64, types.int64), lower


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, __, x: builder.cttz(*x, ir.IntType(1)(1))


def workspace(rows: int) -> np.ndarray:
    """Zeroed memory for `rows` rows."""
    memory = np.zeros(rows * LANES + ALIGNMENT)
    return memory[-memory.ctypes.data % ALIGNMENT // memory.itemsize :]
