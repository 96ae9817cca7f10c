"""The explicit Runge-Kutta pair of order 5(4) by Tsitouras, Comput. Math. Appl. 62:770 (2011).

A method takes one step from `state` to `trial`. Each is time, the n variables, and their n rates.
"""

from immuno_dask.accelerate import inline
from immuno_dask.solver.lanes import Lanes, Rows, after, run, weighted_sum

NODES = (0.161, 0.327, 0.9, 0.9800255409045097, 1.0, 1.0)
WEIGHTS = (
    (0.161,),
    (-0.008480655492356989, 0.335480655492357),
    (2.8971530571054935, -6.359448489975075, 4.3622954328695815),
    (5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525),
    (5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
     -0.028269050394068383),
    (0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
     2.324710524099774),
)  # fmt: skip
ERROR = (
    -0.001780011052225777, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
    0.5823571654525552, -0.45808210592918697, 0.015151515151515152,
)  # fmt: skip
QUARTIC = (  # the leading term of the interpolant
    -1.0530884977290216, 0.1017, 2.490627285651253, -16.548102889244902, 47.37952196281928,
    -34.87065786149661, 2.5,
)  # fmt: skip


@inline
def step(
    rates: int, n: int, h: Lanes, state: Rows, constants: Rows, trial: Rows, error: Rows, k: Rows
) -> None:
    for i in range(n):
        k[i] = state[1 + n + i]
    # Written out, since each row of weights has its own length and so its own Numba type.
    _stage(rates, n, h, state, constants, trial, k, NODES[0], WEIGHTS[0])
    _stage(rates, n, h, state, constants, trial, k, NODES[1], WEIGHTS[1])
    _stage(rates, n, h, state, constants, trial, k, NODES[2], WEIGHTS[2])
    _stage(rates, n, h, state, constants, trial, k, NODES[3], WEIGHTS[3])
    _stage(rates, n, h, state, constants, trial, k, NODES[4], WEIGHTS[4])
    _stage(rates, n, h, state, constants, trial, k, NODES[5], WEIGHTS[5])
    for i in range(n):
        trial[1 + n + i] = k[6 * n + i]
        error[i] = h * weighted_sum(ERROR, k, i, n)


@inline
def _stage(
    rates: int, n: int, h: Lanes, state: Rows, constants: Rows, trial: Rows, k: Rows,
    node: float, weights: tuple,
) -> None:  # fmt: skip
    trial[0] = state[0] + node * h
    for i in range(n):
        trial[1 + i] = state[1 + i] + h * weighted_sum(weights, k, i, n)
    run(rates, trial, constants, after(k, len(weights) * n))


@inline
def curve(n: int, i: int, h: Lanes, change: Lanes, k: Rows) -> tuple[Lanes, Lanes, Lanes]:
    """The interpolant's departure from a straight line is θ(1 − θ)(a + bθ + cθ²)."""
    first = h * k[i] - change
    quartic = h * weighted_sum(QUARTIC, k, i, n)
    return first, change - h * k[6 * n + i] - first + quartic, -quartic
