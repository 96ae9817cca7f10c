"""Whether a trajectory has settled: Newton's method finds a stable fixed point close by.

Each Newton step is an implicit Euler step over an immense time. So it keeps conserved totals,
finds the nearest point on a line of fixed points, and turns any slow drift into a large move.
"""

import math
from typing import NamedTuple

import numpy as np

from immuno_dask.accelerate import inline, kernel
from immuno_dask.solver import matrices
from immuno_dask.solver.lanes import Lanes, Rows, after, filled, lanes_at, run
from immuno_dask.solver.stepping import STATE
from immuno_dask.solver.vectors import LANES, bits, greatest, where

NEAR = 1e-2  # of a variable's size, plus a tenth of its floor
CONVERGED = 1e-4  # the last Newton step, against the variable's size
NEUTRAL = 1e-11  # a mode this much slower than the fastest counts as conserved
ZERO = 1e-6  # of its floor: a fixed point's variable below this is exactly 0
NEWTON_STEPS = 3
SQUARINGS = 44  # enough for a neutral mode to fade
DISTANT_FUTURE = 1e6 * math.e  # times the present; irrational, so that no period divides it


class Judge(NamedTuple):
    """The addresses of a System's programs, and what else all its trajectories share."""

    plain: int
    linearised: int
    outcome: int
    floors: np.ndarray
    failed: int  # the code for an outcome whose condition has no value


def rows_needed(n: int, record_width: int) -> int:
    return record_width + 3 + 4 * n + 3 * n * n


@kernel
def settle(
    judge: Judge, records: np.ndarray, queue: np.ndarray, starts_at_zero: np.ndarray,
    outcome: np.ndarray, fixed_points: np.ndarray, memory: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Say which records in `queue` have settled, and write their outcomes and fixed points."""
    n, width = len(judge.floors), records.shape[1]
    fields = lanes_at(memory, 0)
    constants = after(fields, STATE + 1 + 2 * n)
    start = after(fields, width)  # time and the variables, as is `point`
    point = after(start, 1 + n)
    free = after(point, 1 + n)
    jacobian = after(free, n)  # followed by the rates
    scratch = after(jacobian, n * n + n)
    settled = np.zeros(len(queue), np.bool_)

    for first in range(0, len(queue), LANES):
        used = min(LANES, len(queue) - first)
        for lane in range(used):
            record = queue[first + lane]
            for row in range(STATE, width):
                fields[row, lane] = records[record, row]
            for i in range(n):
                free[i, lane] = not starts_at_zero[record, i]
        run(judge.plain, after(fields, STATE), constants, start)
        point[0] = start[0]
        for i in range(n):  # a variable held at zero cannot leave it, and has no say in stability
            point[1 + i] = start[1 + i]
            free[i] = where(start[1 + i] == 0, free[i], 1.0)

        near = _newton(judge, point, start, free, constants, jacobian, scratch)
        stable = _stable(n, near & (2**used - 1), jacobian, scratch)
        for i in range(n):
            point[1 + i] = where(abs(point[1 + i]) > ZERO * judge.floors[i], point[1 + i], 0.0)
        run(judge.outcome, point, constants, scratch)
        for lane in range(used):
            if stable >> lane & 1:
                record, code = queue[first + lane], scratch[0, lane]
                settled[first + lane] = True
                outcome[record] = judge.failed if math.isnan(code) else code
                for i in range(n):
                    fixed_points[record, i] = point[1 + i, lane]
    return settled


@inline
def _newton(
    judge: Judge, point: Rows, start: Rows, free: Rows, constants: Rows,
    jacobian: Rows, factors: Rows,
) -> int:  # fmt: skip
    """Move `point` to a fixed point. Return, as bits, the lanes where one is near."""
    n, floors = len(judge.floors), judge.floors
    move = after(jacobian, n * n)
    near, now = point[0] >= 0, point[0]
    for step in range(NEWTON_STEPS):
        for i in range(n * n):
            jacobian[i] = 0.0
        run(judge.linearised, point, constants, jacobian)
        for i in range(n):
            for j in range(n):
                jacobian[i * n + j] = where(free[i] * free[j] == 0, 0.0, jacobian[i * n + j])
        matrices.factor(n, NEUTRAL * _fastest(n, jacobian), jacobian, factors)
        matrices.solve(n, factors, move)

        for i in range(n):
            x, size = point[1 + i], abs(start[1 + i])
            near &= abs(x + move[i] - start[1 + i]) <= NEAR * size + floors[i] / 10
            if step == NEWTON_STEPS - 1:
                near &= abs(move[i]) <= CONVERGED * (size + abs(x) + 1e-8 * floors[i])
            # Approach zero without crossing it: many rates have no value on the other side.
            point[1 + i] = where(x * (x + move[i]) < 0, 1e-3 * x, x + move[i])
        if not bits(near):
            break
        point[0] = (now + 1) * (DISTANT_FUTURE * (1 + step))  # it must stay a fixed point
    return bits(near)


@inline
def _fastest(n: int, jacobian: Rows) -> Lanes:
    rate = filled(1e-100)
    for i in range(n):
        rate = greatest(rate, abs(jacobian[i * n + i]))
    return rate


@inline
def _stable(n: int, candidates: int, jacobian: Rows, scratch: Rows) -> int:
    """The candidates with no growing mode, as bits.

    The Cayley transform maps the left half-plane into the unit circle. The point is stable
    exactly when some power of the transformed Jacobian has a norm below 1.
    """
    if not candidates:
        return 0
    fastest = _fastest(n, jacobian)
    scale = 0.1 * fastest
    power, other = after(scratch, n * n), scratch
    matrices.factor(n, scale + NEUTRAL * fastest, jacobian, other)
    for i in range(n):
        column = after(power, i * n)
        for j in range(n):
            column[j] = 0.0
        column[i] = 2 * scale
        matrices.solve(n, other, column)
        column[i] -= 1

    stable, undecided = 0, candidates
    for _ in range(SQUARINGS):
        norm = filled(0.0)
        for i in range(n * n):
            norm += power[i] * power[i]
        stable |= undecided & bits(norm < 1)
        undecided &= ~stable & bits(norm < math.inf)
        if not undecided:
            break
        matrices.square(n, power, other)
        power, other = other, power
    return stable
