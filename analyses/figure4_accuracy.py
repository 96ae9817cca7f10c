"""Figure 4: accuracy at t_c = 0 against variability, beside the best guess."""

import xarray as xr
from common import MODELS, SERIES, VARIABILITIES, Cubes, main, panels

import immuno_dask as imd


def figure4(cubes: Cubes):
    figure, axes = panels(2, 3, sharey=True)
    for axis, model in zip(axes.flat, MODELS, strict=True):
        fitted = xr.concat([imd.prognosis(cubes.paired(model, v)) for v in VARIABILITIES], "v")
        ceilings = [imd.best_guess(cubes.crossed(model, v)) for v in VARIABILITIES]
        colour, marker = SERIES[0]
        axis.plot(VARIABILITIES, fitted.accuracy, marker, c=colour, label="logistic regression")
        for name, dash in {"best_guess": "--", "cross_fitted": ":"}.items():
            values = [each[name] for each in ceilings]
            axis.plot(VARIABILITIES, values, dash, c="black", label=name.replace("_", " "))
        axis.set(xlabel="variability v", ylabel="accuracy", title=model)
    axes[0, 0].legend()
    return figure


if __name__ == "__main__":
    main(figure4)
