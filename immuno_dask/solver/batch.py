"""Take a batch of trajectories to their ends: step, look for a fixed point, and step again."""

from dataclasses import dataclass

import numpy as np

from immuno_dask.solver import settling, stepping
from immuno_dask.solver.lanes import workspace
from immuno_dask.solver.stepping import NEXT_TIME, PAUSE, STATE, STEP, STEPS, WRITTEN
from immuno_dask.solver.system import System
from immuno_dask.solver.vectors import LANES

BATCH = 16_384
LARGEST_LOG = np.log(np.finfo(float).max)
FIRST_STEP = 0.05

FIRST_LOOK = 24  # steps before the first look for a fixed point
PATIENCE = 1.25  # each later look comes after this many times the steps
SETTLING_STEPS = 4_096  # still moving after these, a trajectory is unresolved
MOST_STEPS = 262_144  # short of its last output after these, it has failed

FIRST_RACE = 256  # steps before the implicit method is first tried
RACE_STEPS = 12
IMPLICIT_COST = 3  # its steps must be this much longer to win


@dataclass
class Solution:
    values: np.ndarray  # [output, trajectory, time]
    outcome: np.ndarray  # a code for each trajectory; without settling, unresolved or failed
    fixed_points: np.ndarray  # [trajectory, variable], NaN if none was reached


def integrate(
    system: System,
    parameters: np.ndarray,
    initial: np.ndarray,
    times: np.ndarray,
    settle: bool,
    tolerance: float,
) -> Solution:
    """Solve each row of `parameters` and `initial`. NaN in `initial` asks for its expression."""
    count = len(initial)
    solution = Solution(
        np.empty((len(system.model.outputs), count, len(times))),
        np.full(count, system.model.labels.index("unresolved"), np.int8),
        np.full((count, system.size), np.nan),
    )
    problem = stepping.Problem(
        size=system.size,
        rates=system.rates.address,
        derivatives=0,
        switches=system.switches.address,
        switch_count=system.switches.width,
        absolute=tolerance * system.absolute,
        relative=tolerance * system.relative,
        logged=system.logged,
        times=np.append(times, [np.inf] * LANES),
        horizon=system.model.horizon or np.inf,
        first=0,
    )
    for first in range(0, count, BATCH):
        rows = slice(first, first + BATCH)
        with np.errstate(all="ignore"):  # a failure is an outcome
            share = problem._replace(first=first)
            _Batch(system, share, parameters[rows], initial[rows], solution).run(settle)
    return solution


class _Batch:
    def __init__(
        self,
        system: System,
        problem: stepping.Problem,
        parameters: np.ndarray,
        initial: np.ndarray,
        solution: Solution,
    ) -> None:
        self.system, self.explicit, self.parameters = system, problem, parameters
        self.initial, self.times = _complete(system, initial, parameters), problem.times[:-LANES]
        rows, n = slice(problem.first, problem.first + len(initial)), system.size
        self.out, self.values = solution.values, solution.values[:, rows]
        self.outcome, self.fixed_points = solution.outcome[rows], solution.fixed_points[rows]
        self.state = slice(STATE, STATE + 1 + n)
        self.constants = slice(STATE + 1 + 2 * n, None)
        self.records = np.zeros((len(initial), self.constants.start + len(system.constants)))
        self.zeros = np.ascontiguousarray(self.initial == 0)
        self.stiff = np.zeros(len(initial), bool)
        system.prepare(self.initial, parameters, out=self.records[:, STATE + 1 :])
        rates = self.records[:, self.state.stop : self.constants.start]
        system.rates(self.records[:, self.state], self.records[:, self.constants], out=rates)
        self.records[:, NEXT_TIME] = self.explicit.times[0]
        self.records[:, STEP] = FIRST_STEP

    def run(self, settle: bool) -> None:
        records = self.records
        records[:, PAUSE] = FIRST_LOOK if settle else 0
        active, most_steps = np.arange(len(records)), FIRST_RACE
        while len(active):
            active = self._run_until(most_steps, active, settle)
            if most_steps >= MOST_STEPS:
                records[active, STEP] = np.nan
                break
            self._race(active[~self.stiff[active]], most_steps + RACE_STEPS)
            most_steps *= 2
        self._finish()

    def _run_until(self, most_steps: int, active: np.ndarray, settle: bool) -> np.ndarray:
        """Run until each trajectory has ended or taken `most_steps`. Return those not ended."""
        records, left = self.records, []
        while len(active):
            for implicit in (False, True):
                self._advance(records, active[self.stiff[active] == implicit], most_steps, implicit)
            active = active[records[active, STEP] > 0]
            steps, ended = records[active, STEPS], records[active, NEXT_TIME] == np.inf
            if settle and ended.any():
                late = (steps >= SETTLING_STEPS) | (records[active, STATE] >= self.explicit.horizon)
                ended[ended] = self._settle(active[ended]) | late[ended]
                records[active, PAUSE] = PATIENCE * steps
            left.append(active[~ended & (steps >= most_steps)])
            active = active[~ended & (steps < most_steps)]
        return np.concatenate(left)

    def _advance(
        self, records: np.ndarray, queue: np.ndarray, most_steps: int, implicit: bool
    ) -> None:
        if len(queue):
            derivatives = self.system.derivatives.address if implicit else 0
            problem = self.explicit._replace(derivatives=derivatives)
            memory = workspace(stepping.rows_needed(problem, records.shape[1]))
            stepping.advance(problem, records, queue, most_steps, self.out, memory)

    def _race(self, slow: np.ndarray, most_steps: int) -> None:
        """Try the implicit method for a few steps, and keep it where it takes far longer ones."""
        before = self.records[slow]
        self.records[slow, PAUSE] = most_steps
        self._advance(self.records, slow, most_steps, implicit=True)
        pace = (self.records[slow, STATE] - before[:, STATE]) / RACE_STEPS
        won = (pace > IMPLICIT_COST * before[:, STEP]) & (self.records[slow, STEP] > 0)
        self.stiff[slow] = won
        self.records[slow[~won]] = before[~won]

    def _settle(self, rows: np.ndarray) -> np.ndarray:
        """Give an outcome to those of `rows` that are near a stable fixed point, and say which."""
        system, due = self.system, np.ones(len(rows), bool)
        if system.switches.width:  # a dose still to come may change everything
            records = self.records[rows]
            limits = system.switches(records[:, self.state], records[:, self.constants])
            due &= ~(limits < stepping.LONGEST_STEP).any(axis=1)
        judge = settling.Judge(
            system.plain.address,
            system.linearised.address,
            system.outcome.address,
            system.floors,
            system.model.labels.index("failed"),
        )
        memory = workspace(settling.rows_needed(system.size, self.records.shape[1]))
        due[due] = settling.settle(
            judge, self.records, rows[due], self.zeros, self.outcome, self.fixed_points, memory
        )
        return due

    def _finish(self) -> None:
        """Mark the failures, and add the observables."""
        system, records, values = self.system, self.records, self.values
        logarithms = records[:, STATE + 1 + np.flatnonzero(system.logged)]
        failed = np.flatnonzero(~(records[:, STEP] > 0) | (logarithms > LARGEST_LOG).any(axis=1))
        self.outcome[failed] = system.model.labels.index("failed")
        if len(failed):
            unreached = np.arange(len(self.times)) >= records[failed, WRITTEN, None]
            overflowed = ~np.isfinite(values[: system.size, failed]).all(axis=0)
            values[:, failed] = np.where(unreached | overflowed, np.nan, values[:, failed])
        if len(self.times) and self.times[0] == 0:
            for i in np.flatnonzero(system.logged):  # exp(log(x)) is not quite x
                values[i, :, 0] = self.initial[:, i]
            values[: system.size, failed, 0] = self.initial[failed].T
        for j, time in enumerate(self.times if system.model.observables else ()):
            point = np.column_stack([np.full(len(records), time), values[: system.size, :, j].T])
            system.observables(point, self.parameters, out=values[system.size :, :, j].T)


def _complete(system: System, initial: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Fill in the initial values that expressions give."""
    if not system.initial:
        return initial
    point = np.column_stack([np.zeros(len(initial)), initial])
    for name, program in system.initial.items():
        column = point[:, 1 + list(system.model.variables).index(name)]
        np.copyto(column, program(point, parameters)[:, 0], where=np.isnan(column))
    return point[:, 1:]
