"""Figure 6: accuracy at t_c = 0 under measurement noise."""

from common import MODELS, SERIES, VARIABILITIES, Cubes, main, panels

import immuno_dask as imd

NOISE = [0, 0.05, 0.1, 0.2, 0.5]


def figure6(cubes: Cubes):
    figure, axes = panels(2, 3, sharey=True)
    for axis, model in zip(axes.flat, MODELS, strict=True):
        by_variability = [cubes.paired(model, v).load() for v in VARIABILITIES]
        for noise, (colour, marker) in zip(NOISE, SERIES, strict=True):
            accuracy = [imd.prognosis(cube, noise=noise).accuracy for cube in by_variability]
            axis.plot(VARIABILITIES, accuracy, c=colour, marker=marker, ms=4, label=f"s = {noise}")
        axis.set(xlabel="variability v", ylabel="accuracy", title=model)
    axes[-1, -1].legend(title="noise")
    return figure


if __name__ == "__main__":
    main(figure6)
