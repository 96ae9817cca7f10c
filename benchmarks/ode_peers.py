"""The fastest other solvers, tuned. Each returns [variable, trajectory, time]."""

import functools
import math
import operator

import numpy as np
import sympy

from immuno_dask.models.operations import Power


def _batches(integrator, starts, parameters, times):
    """Run heyoka's batch integrator over the rows of `starts` and `parameters`."""
    lanes, count = integrator.batch_size, len(starts)
    starts, parameters = (
        np.pad(rows, ((0, -count % lanes), (0, 0)), "edge")
        .reshape(-1, lanes, rows.shape[1])
        .swapaxes(1, 2)
        for rows in (starts, parameters)
    )
    grid, state, pars = np.repeat(times[:, None], lanes, axis=1), integrator.state, integrator.pars
    out = np.empty((len(starts), lanes, len(times), starts.shape[1]))
    lane_last = out.transpose(0, 2, 3, 1)
    for i in range(len(starts)):
        integrator.set_time(0.0)
        state[...], pars[...] = starts[i], parameters[i]
        lane_last[i] = integrator.propagate_grid(grid)[-1]
    return out.reshape(-1, *out.shape[2:])[:count]


def _integrator(system, tolerance):
    import heyoka

    state = np.ones((len(system), heyoka.recommended_simd_size()))
    return heyoka.taylor_adaptive_batch(
        system, state, tol=tolerance, fast_math=True, compact_mode=False
    )


def heyoka_model1(tolerance=1e-6):
    """Tuned by hand: ln P as the state, hoisted coefficients, and the large states scaled down."""
    import heyoka

    scale, q = np.array([16.0, 1, 16, 1]), [heyoka.par[i] for i in range(18)]
    states = heyoka.make_vars("x", "n", "d", "c")
    X, N, D, C = (float(size) * each for size, each in zip(scale, states, strict=True))
    P, inhibition = heyoka.exp(X), 1.0 + q[13] * C**2
    active, stimulus, stress = N / inhibition, q[5] * P + q[6] * N + q[7] * D, N + q[16] * D
    rates = (
        q[0] - q[1] * P - q[2] / (q[3] + P) - q[4] * active,
        q[8] * (stimulus / (inhibition + stimulus)) - q[9] * N,
        q[10] * (active**6 / (q[11] + active**6)) - q[12] * D,
        q[14] + q[15] * (stress / (inhibition + stress)) - q[17] * C,
    )
    system = [
        (x, rate * float(1 / size)) for x, rate, size in zip(states, rates, scale, strict=True)
    ]
    integrator = _integrator(system, tolerance)

    def solve(parameters, initial, times):
        (kpm, kmp, sm, mum, kpg, pinf, kpn, knp, knn, snr, munr, mun,
         knd, kdn, xdn, mud, cinf, sc, kcn, kcnd, muc) = parameters.T  # fmt: skip
        coefficients = np.stack(
            [kpg, kpg / pinf, kpm * sm / kmp, mum / kmp, kpn, knp / munr, knn / munr, knd / munr,
             snr, mun, kdn, xdn**6, mud, cinf**-2.0, sc, kcn, kcnd, muc], axis=1,
        )  # fmt: skip
        starts = np.column_stack([np.log(initial[:, 0]), initial[:, 1:]]) / scale
        out = _batches(integrator, starts, coefficients, times)
        out.reshape(len(out), -1)[...] *= np.tile(scale, len(times))
        np.exp(out[..., 0], out=out[..., 0])
        return out.transpose(2, 0, 1)

    return solve


def heyoka_general(model, tolerance, logged):
    """Any smooth model. Fixed parameters are compiled in, and `logged` variables are logarithms."""
    import heyoka

    equations = model.equations
    fixed = {
        sympy.Symbol(name): sympy.nsimplify(p.mean)
        for name, p in model.parameters.items()
        if p.fixed
    }
    varying = [i for i, symbol in enumerate(equations.parameters) if symbol not in fixed]
    states = [heyoka.expression(f"x{i}") for i in range(len(logged))]
    leaves = {equations.parameters[i]: heyoka.par[place] for place, i in enumerate(varying)}
    for symbol, state, log in zip(equations.variables, states, logged, strict=True):
        leaves[symbol] = heyoka.exp(state) if log else state

    def convert(part):
        if part.is_Atom:
            return leaves[part] if part.is_Symbol else heyoka.expression(float(part))
        operation = {sympy.Add: operator.add, sympy.Mul: operator.mul, sympy.Pow: operator.pow}[
            part.func
        ]
        return functools.reduce(operation, map(convert, part.args))

    system = []
    for symbol, state, rate, log in zip(
        equations.variables, states, equations.rates, logged, strict=True
    ):
        rate = rate.xreplace(fixed).replace(Power, sympy.Pow)
        system.append(
            (
                state,
                convert(sum(term / symbol for term in sympy.Add.make_args(rate)) if log else rate),
            )
        )
    integrator = _integrator(system, tolerance)

    def solve(parameters, initial, times):
        starts = initial.copy()
        starts[:, logged] = np.log(starts[:, logged])
        out = _batches(integrator, starts, parameters[:, varying], times).transpose(2, 0, 1)
        for i in np.flatnonzero(logged):
            np.exp(out[i], out=out[i])
        return out

    return solve


def roadrunner_general(model, tolerance):
    """libroadrunner's CVODE, for a model whose rates use no definitions."""
    import libsbml
    import roadrunner

    document = libsbml.SBMLDocument(3, 2)
    sbml, names = document.createModel(), [*model.parameters, *model.variables]
    for name in names:
        entry = sbml.createParameter()
        entry.setId(name), entry.setValue(1), entry.setConstant(name in model.parameters)
    for name, variable in model.variables.items():
        rule = sbml.createRateRule()
        rule.setVariable(name), rule.setMath(libsbml.parseL3Formula(variable.rate))
    runner = roadrunner.RoadRunner(libsbml.writeSBMLToString(document))
    runner.integrator.relative_tolerance = tolerance
    runner.integrator.absolute_tolerance = tolerance * 1e-3
    runner.timeCourseSelections, indices = (
        list(model.variables),
        np.arange(len(names), dtype=np.int32),
    )

    def solve(parameters, initial, times):
        out = np.full((len(initial), len(times), initial.shape[1]), math.nan)
        for i, values in enumerate(np.hstack([parameters, initial])):
            runner.model.setGlobalParameterValues(indices, values)
            out[i] = runner.simulate(times[0], times[-1], len(times))
        return out.transpose(2, 0, 1)

    return solve
