"""Verner's efficient explicit Runge-Kutta pair of order 6(5): Numer. Algorithms 53:383 (2010).

A method takes one step from `state` to `trial`. Each is time, the n variables, and their n rates.
"""

from immuno_dask.accelerate import inline
from immuno_dask.solver.lanes import Lanes, Rows, after, run, weighted_sum

STAGES = 9
NODES = (0.06, 0.09593333333333333, 0.1439, 0.4973, 0.9725, 0.9995, 1.0, 1.0)
WEIGHTS = (
    (0.06,),
    (0.019239962962962962, 0.07669337037037037),
    (0.035975, 0.0, 0.107925),
    (1.3186834152331484, 0.0, -5.042058063628562, 4.220674648395414),
    (-41.872591664327516, 0.0, 159.4325621631375, -122.11921356501003, 5.531743066200054),
    (-54.430156935316504, 0.0, 207.06725136501848, -158.61081378459, 6.991816585950242,
     -0.018597231062203234),
    (-54.66374178728198, 0.0, 207.95280625538936, -159.2889574744995, 7.018743740796944,
     -0.018338785905045722, -0.0005119484997882099),
    (0.03438957868357036, 0.0, 0.0, 0.2582624555633503, 0.4209371189673537, 4.40539646966931,
     -176.48311902429865, 172.36413340141507),
)  # fmt: skip
ERROR = (  # scaled so that a tolerance gives about the same accuracy as with Rodas
    0.004311702141100427, 0.0, 0.0, -0.009717014976576344, 0.014225036294019,
    -1.0548555305326455, 51.72927144998199, -50.699902309574554, 0.016666666666666666,
)  # fmt: skip
# The interpolant needs no further stage. It is exact to order 4, and these weights are the
# least-squares solution of the conditions for orders 5 (weighted by 30), 6 and 7.
QUARTIC = (
    -3.6879065166264215, 0.0, 0.0, 6.132419360594339, -3.2281121033806697, 12.322231421451958,
    -556.2942154416833, 544.4027004587361, 0.35288282090798506,
)  # fmt: skip
QUINTIC = (
    3.377644319286105, 0.0, 0.0, -6.679685767280489, 6.426762925593948, -142.3560305640026,
    6049.783568271451, -5914.732680119112, 4.1804209340637675,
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
    _stage(rates, n, h, state, constants, trial, k, NODES[6], WEIGHTS[6])
    _stage(rates, n, h, state, constants, trial, k, NODES[7], WEIGHTS[7])
    for i in range(n):
        trial[1 + n + i] = k[(STAGES - 1) * n + i]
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
def curve(n: int, i: int, h: Lanes, change: Lanes, k: Rows) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The interpolant departs from a straight line by θ(1 − θ)(a + θ(b + (1 − θ)(c + θd)))."""
    a = h * k[i] - change
    b = change - h * k[(STAGES - 1) * n + i] - a
    return a, b, h * weighted_sum(QUARTIC, k, i, n), h * weighted_sum(QUINTIC, k, i, n)
