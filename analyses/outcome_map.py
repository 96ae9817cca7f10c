"""Beyond the paper: each outcome's probability over model 3's ics, and how uncertain it is."""

from common import Cubes, main, panels

import immuno_dask as imd


def outcome_map(cubes: Cubes):
    found = imd.best_guess(cubes.crossed("model3", 0.05))
    P, N = (found.initial.sel(variable=name) for name in "PN")
    maps = {
        "probability of septic death": found.probability.sel(outcome="septic_death"),
        "entropy (bits)": found.entropy,
    }
    figure, axes = panels(1, 2)
    for axis, (title, values) in zip(axes, maps.items(), strict=True):
        figure.colorbar(axis.scatter(P, N, c=values, s=22, cmap="cividis", vmin=0, vmax=1))
        axis.set(xlabel="initial pathogen P", ylabel="initial neutrophils N", title=title)
    return figure


if __name__ == "__main__":
    main(outcome_map)
