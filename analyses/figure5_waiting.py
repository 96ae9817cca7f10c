"""Figure 5: accuracy against the time of classification, at v = 0.05."""

from common import MODELS, SERIES, Cubes, main, panels

import immuno_dask as imd

T_C = [0, 1, 2, 5, 10, 20, 50, 100, 250]


def figure5(cubes: Cubes):
    figure, axes = panels(2, 3, sharey=True)
    for axis, model in zip(axes.flat, MODELS, strict=True):
        found, (colour, marker) = imd.prognosis(cubes.paired(model, 0.05), T_C), SERIES[0]
        axis.fill_between(T_C, found.accuracy_low, found.accuracy_high, color=colour, alpha=0.2)
        axis.plot(T_C, found.accuracy, c=colour, marker=marker)
        axis.set_xscale("symlog", linthresh=1, linscale=0.4)
        axis.set_xticks([0, 1, 10, 100], ["0", "1", "10", "100"])
        axis.set(xlabel="time of classification", ylabel="accuracy", title=model, xlim=(-0.2, 300))
    return figure


if __name__ == "__main__":
    main(figure5)
