"""Adaptive steps, one trajectory a lane. A lane that finishes takes the next trajectory at once.

Output times never shorten a step: they are read off the method's interpolant. So a trajectory's
numbers depend neither on the times asked for nor on what runs in the other lanes.
"""

import math
from typing import NamedTuple

import numpy as np

from immuno_dask.accelerate import inline, kernel
from immuno_dask.solver import rodas, switches, verner
from immuno_dask.solver.elementary import exp, rough_inverse_root
from immuno_dask.solver.lanes import Lanes, Rows, after, few_at, filled, first_lane, lanes_at, run
from immuno_dask.solver.vectors import FEW, LANES, bits, greatest, least, where

# A record holds all that is needed to go on with a trajectory. After these fields come the
# state (time, n variables), the n rates, and the constants.
STEP = 0  # the next step's size; NaN once the trajectory has failed
STEPS = 1  # steps tried so far
PAUSE = 2  # with every output written, stop after this many steps
WRITTEN = 3  # how many outputs are written
NEXT_TIME = 4  # the next output's time; infinite after the last
STATE = 5

TERMS = 5  # of an interpolant
SAFETY, MOST_SHRINKING, MOST_GROWTH = 0.82, 0.2, 6.0
SHORTEST_STEP, LONGEST_STEP = 1e-30, 1e15


class Problem(NamedTuple):
    """What all the trajectories share. Programs are given by their addresses."""

    size: int
    rates: int
    derivatives: int  # 0 for the explicit method
    switches: int
    switch_count: int
    absolute: np.ndarray  # the error allowed in a step is absolute + relative × |state|
    relative: np.ndarray
    logged: np.ndarray  # the constants start with the signs of these variables
    times: np.ndarray  # padded with LANES infinities
    horizon: float  # with every output written, stop at this time
    first: int  # the row of the outputs that the first record fills


def rows_needed(problem: Problem, record_width: int) -> int:
    n = problem.size
    method = rodas.rows_needed(n) if problem.derivatives else verner.STAGES * n
    return record_width + 2 + (3 + TERMS) * n + problem.switch_count + method


@kernel
def advance(
    problem: Problem, records: np.ndarray, queue: np.ndarray, most_steps: int, out: np.ndarray,
    memory: np.ndarray,
) -> None:  # fmt: skip
    """Step each record in `queue` until it pauses or fails, filling out[variable, record, time]."""
    n, width = problem.size, records.shape[1]
    fields = lanes_at(memory, 0)
    state = after(fields, STATE)
    constants = after(state, 1 + 2 * n)
    trial = after(fields, width)
    error = after(trial, 1 + 2 * n)
    curves = after(error, n)
    limits = after(curves, 1 + TERMS * n)
    k = after(limits, problem.switch_count)
    owners = np.zeros(LANES, np.int64)
    drafts = np.empty(LANES * n * len(problem.times))
    taken, busy, free = 0, 0, 2**LANES - 1

    while busy or taken < len(queue):
        while free and taken < len(queue):
            lane = first_lane(free)
            owners[lane] = queue[taken]
            for row in range(width):
                fields[row, lane] = records[queue[taken], row]
            taken, busy, free = taken + 1, busy | 1 << lane, free & (free - 1)

        h = fields[STEP]
        if problem.switch_count:
            run(problem.switches, state, constants, limits)
            for i in range(problem.switch_count):
                h = least(h, limits[i])
        if problem.derivatives:
            rodas.step(problem.rates, problem.derivatives, n, h, state, constants, trial, error, k)
        else:
            verner.step(problem.rates, n, h, state, constants, trial, error, k)
        excess = _control(problem, h, fields, state, trial, error)

        passed = bits(where(excess <= 1, trial[0], -1.0) >= fields[NEXT_TIME]) & busy
        if passed:
            for i in range(n):
                change = trial[1 + i] - state[1 + i]
                if problem.derivatives:
                    a, b, c, d = rodas.curve(n, i, k)
                else:
                    a, b, c, d = verner.curve(n, i, h, change, k)
                curve = after(curves, 1 + TERMS * i)
                curve[0], curve[1], curve[2], curve[3], curve[4] = change, a, b, c, d
            curves[0] = 1 / h
        while passed:
            _interpolate(problem, first_lane(passed), fields, trial, curves, drafts)
            passed &= passed - 1
        for row in range(1 + 2 * n):  # without the + 0, this becomes a slow masked store
            state[row] = where(excess <= 1, trial[row], state[row]) + 0.0

        steps = fields[STEPS] = fields[STEPS] + 1
        pause = where(state[0] < problem.horizon, least(fields[PAUSE], most_steps), 0.0)
        last_step = where(fields[NEXT_TIME] == math.inf, pause, most_steps)
        leaving = bits(steps >= where(fields[STEP] > 0, last_step, 0.0)) & busy
        busy, free = busy ^ leaving, free | leaving
        while leaving:
            lane = first_lane(leaving)
            record = owners[lane]
            start, stop = int(records[record, WRITTEN]), int(fields[WRITTEN, lane])
            _deliver(problem, lane, start, stop, constants, drafts, out, problem.first + record)
            for row in range(STATE + 1 + 2 * n):
                records[record, row] = fields[row, lane]
            leaving &= leaving - 1


@inline
def _control(
    problem: Problem, h: Lanes, fields: Rows, state: Rows, trial: Rows, error: Rows
) -> Lanes:
    """Choose the next step, and return the trial's squared error. Up to 1, it is accepted."""
    excess = filled(1e-20)
    for i in range(problem.size):
        size = greatest(abs(trial[1 + i]), abs(state[1 + i]))
        ratio = error[i] / (problem.absolute[i] + problem.relative[i] * size)
        excess += ratio * ratio + (size - size)  # NaN if the trial overflowed
    factor = SAFETY * rough_inverse_root(where(excess < 1e20, excess, 1e20))
    proposed = least(h * least(greatest(factor, MOST_SHRINKING), MOST_GROWTH), LONGEST_STEP)
    if problem.switch_count:
        shortened, margin = h < fields[STEP], switches.MARGIN * state[0] + switches.MARGIN_AT_ZERO
        crossing = shortened & (h <= 1.01 * switches.CROSSING * margin)
        excess = where(crossing & (excess < math.inf), 0.0, excess)
        proposed = where(shortened & (excess <= 1), fields[STEP], proposed)
    fields[STEP] = where(proposed > SHORTEST_STEP + 4e-16 * state[0], proposed, math.nan)
    return excess


@inline
def _interpolate(
    problem: Problem, lane: int, fields: Rows, trial: Rows, curves: Rows, drafts: np.ndarray
) -> None:
    """Draft one lane's outputs for the times that its step has passed.

    Here the vector runs over times. Those beyond the step are drafted again by a later one.
    """
    n, written, passed = problem.size, int(fields[WRITTEN, lane]), FEW
    while passed == FEW:
        times = few_at(problem.times, written)[0]
        theta = (times - fields[STATE, lane]) * curves[0, lane]
        rest = 1 - theta
        for i in range(n):
            curve = after(curves, 1 + TERMS * i)
            bend = curve[2, lane] + rest * (curve[3, lane] + theta * curve[4, lane])
            slope = curve[0, lane] + rest * (curve[1, lane] + theta * bend)
            value = fields[STATE + 1 + i, lane] + theta * slope
            few_at(drafts, (lane * n + i) * len(problem.times) + written)[0] = value
        passed = first_lane(~bits(times <= trial[0, lane]))
        written += passed
    fields[WRITTEN, lane], fields[NEXT_TIME, lane] = written, problem.times[written]


@inline
def _deliver(
    problem: Problem, lane: int, start: int, stop: int, signs: Rows, drafts: np.ndarray,
    out: np.ndarray, row: int,
) -> None:  # fmt: skip
    """Copy one lane's drafts to `out`, as the variables themselves."""
    for i in range(problem.size):
        draft = (lane * problem.size + i) * len(problem.times)
        if problem.logged[i]:
            for j in range(draft + start, draft + stop, FEW):
                few_at(drafts, j)[0] = signs[0, lane] * exp(few_at(drafts, j)[0])
            signs = after(signs, 1)
        source, target = drafts[draft + start : draft + stop], out[i, row, start:stop]
        for j in range(len(target)):
            target[j] = source[j]
