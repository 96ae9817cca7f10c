"""Rodas5P, a linearly implicit method of order 5(4): Steinebach, BIT Numer. Math. 63:27 (2023)."""

import math

import numpy as np

from immuno_dask.accelerate import inline, routine
from immuno_dask.solver import matrices
from immuno_dask.solver.lanes import Lanes, Rows, after, filled, run, weighted_sum
from immuno_dask.solver.vectors import greatest, where


def _lower_triangle(*rows: tuple[float, ...]) -> np.ndarray:
    return np.array([(*row, *[0.0] * (STAGES - len(row))) for row in ((), *rows)])


STAGES = 8
INTERPOLANT_WEIGHT = 0.3  # its errors do not pile up
GAMMA = 0.21193756319429014
NODES = (0.0, 0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664,
         1.0, 1.0, 1.0)  # fmt: skip
TIME_WEIGHTS = (GAMMA, -0.42387512638858027, -0.3384627126235924, 1.8046452872882734,
                2.325825639765069, 0.0, 0.0, 0.0)  # fmt: skip
_SIXTH = (-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
          0.030198172008377946)  # fmt: skip
WEIGHTS = _lower_triangle(
    (3.0,),
    (2.849394379747939, 0.45842242204463923),
    (-6.954028509809101, 2.489845061869568, -10.358996098473584),
    (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
    _SIXTH,
    (*_SIXTH, 1.0),
    (*_SIXTH, 1.0, 1.0),
)
COUPLING = _lower_triangle(
    (-14.155112264123755,),
    (-17.97296035885952, -2.859693295451294),
    (147.12150275711716, -1.41221402718213, 71.68940251302358),
    (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
    (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125,
     -0.6610691825249471),
    (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783,
     -19.097331116725623, -28.087943162872662),
    (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047,
     -40.06618937091002, -54.66780262877968, -9.48861652309627),
)  # fmt: skip
CURVE = (
    (25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
     0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493),
    (-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
     20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372),
    (11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
     -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722),
)  # fmt: skip


def rows_needed(n: int) -> int:
    return STAGES * n + 2 * n * n + 3 * n + 1


@routine
def step(
    rates: int, derivatives: int, n: int, h: Lanes, state: Rows, constants: Rows, trial: Rows,
    error: Rows, k: Rows,
) -> None:  # fmt: skip
    slopes = after(trial, 1 + n)
    factors = after(k, STAGES * n)
    jacobian = after(factors, n * n)
    by_time = after(jacobian, n * n)
    run(derivatives, state, constants, jacobian)
    for i in range(n * n + n):  # √x has no slope at 0, yet the step can still be taken
        jacobian[i] = where(abs(jacobian[i]) < math.inf, jacobian[i], 0.0)
    per_time = 1 / h
    matrices.factor(n, per_time * (1 / GAMMA), jacobian, factors)

    for s in range(STAGES):
        stage = after(k, s * n)
        trial[0] = state[0] + NODES[s] * h
        for i in range(n):
            value, coupled = state[1 + i], TIME_WEIGHTS[s] * h * by_time[i]
            for j in range(s):
                value += WEIGHTS[s, j] * k[j * n + i]
                coupled += COUPLING[s, j] * per_time * k[j * n + i]
            trial[1 + i], error[i] = value, coupled
        if s:
            run(rates, trial, constants, slopes)
        for i in range(n):
            stage[i] = error[i] + (slopes[i] if s else state[1 + n + i])
        matrices.solve(n, factors, stage)

    for i in range(n):
        error[i] = k[(STAGES - 1) * n + i]
        trial[1 + i] += error[i]
    run(rates, trial, constants, slopes)
    for i in range(n):  # NaN if the step has left the rates' domain
        error[i] += slopes[i] - slopes[i]

    # A stiff step can end well however long it is, so its interpolant is checked at the middle.
    middle = after(by_time, n)
    defect = after(middle, 1 + n)
    middle[0] = state[0] + 0.5 * h
    for i in range(n):
        a, b, c, _ = curve(n, i, k)
        middle[1 + i] = 0.5 * (state[1 + i] + trial[1 + i]) + 0.25 * (a + 0.5 * b + 0.25 * c)
    run(rates, middle, constants, defect)
    for i in range(n):
        defect[i] -= per_time * (trial[1 + i] - state[1 + i] + 0.25 * curve(n, i, k)[1])
    matrices.solve(n, factors, defect)
    for i in range(n):
        error[i] = greatest(abs(error[i]), INTERPOLANT_WEIGHT * abs(defect[i]))


@inline
def curve(n: int, i: int, k: Rows) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The interpolant, in the same form as the explicit method's."""
    first, second, third = CURVE
    c = -weighted_sum(third, k, i, n)
    return weighted_sum(first, k, i, n), weighted_sum(second, k, i, n) - c, c, filled(0.0)
