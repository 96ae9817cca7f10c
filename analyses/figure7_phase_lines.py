"""Figure 7: the phase lines of models 5 and 6."""

import numpy as np
from common import Cubes, main, panels

import immuno_dask as imd


def figure7(_: Cubes):
    figure, axes = panels(1, 3)
    views = [("model5", "P", 21), ("model5", "P", 0.45), ("model6", "x", 7.5)]
    for axis, (name, variable, end) in zip(axes, views, strict=True):
        model, x = imd.load_model(name), np.linspace(0, end, 2000)
        with_rate = model.replace(observables={"rate": model.variables[variable].rate})
        rate = imd.solve(with_rate, [0], initial={variable: x}, settle=False).rate.values[:, 0]
        stable = imd.fixed_points(model).query(f"{variable} <= {end}")[variable]
        unstable = x[1:][(rate[:-1] < 0) & (rate[1:] >= 0)]
        axis.axhline(0, c="grey", lw=0.6)
        axis.plot(x, rate, c="#0072B2")
        axis.plot(stable, 0 * stable, "o", c="black", label="stable")
        axis.plot(unstable, 0 * unstable, "o", c="black", mfc="white", label="unstable")
        axis.set(xlabel=variable, ylabel=f"d{variable}/dt", title=name + " near zero" * (end < 1))
    axes[1].legend()
    return figure


if __name__ == "__main__":
    main(figure7)
