"""Small dense matrices, one per lane, stored row by row."""

from immuno_dask.accelerate import inline, routine
from immuno_dask.solver.lanes import Lanes, Rows, filled
from immuno_dask.solver.vectors import bits


@routine
def factor(n: int, shift: Lanes, matrix: Rows, factors: Rows) -> None:
    """LU factors of shift × I − matrix. Lanes cannot pivot; the shift keeps pivots from zero."""
    for i in range(n):
        for j in range(n):
            factors[i * n + j] = -matrix[i * n + j]
        factors[i * n + i] += shift
    for k in range(n):
        factors[k * n + k] = 1 / factors[k * n + k]
        for i in range(k + 1, n):
            if bits(~(factors[i * n + k] == 0)):  # large models are sparse
                multiplier = factors[i * n + k] * factors[k * n + k]
                factors[i * n + k] = multiplier
                for j in range(k + 1, n):
                    factors[i * n + j] -= multiplier * factors[k * n + j]


@routine
def solve(n: int, factors: Rows, x: Rows) -> None:
    """Replace the right-hand side `x` by the solution."""
    for i in range(n):
        x[i] -= dot(factors, i * n, x, 0, i)
    for i in range(n - 1, -1, -1):
        x[i] = (x[i] - dot(factors, i * n, x, i + 1, n)) * factors[i * n + i]


@inline
def dot(matrix: Rows, row: int, x: Rows, start: int, stop: int) -> Lanes:
    total = filled(0.0)
    for j in range(start, stop):
        total += matrix[row + j] * x[j]
    return total


@inline
def square(n: int, matrix: Rows, result: Rows) -> None:
    for i in range(n):
        for j in range(n):
            total = filled(0.0)
            for k in range(n):
                total += matrix[i * n + k] * matrix[k * n + j]
            result[i * n + j] = total
