"""Figure 2: one patient from 20 initial conditions."""

import numpy as np
from common import Cubes, main, outcomes, panels

TIMES = np.linspace(0, 300, 301)
NAMES = {"P": "pathogen P", "N": "neutrophils N", "D": "damage D", "C": "cortisol C"}


def draw_paths(cube):
    cube = cube.stack(trajectory=("patient", "ic")).load()
    figure, axes = panels(1, 4)
    for axis, (variable, label) in zip(axes, NAMES.items(), strict=True):
        for chosen, name, colour, _, dash in outcomes(cube):
            lines = axis.plot(
                cube.time, cube[variable][:, chosen.values], c=colour, ls=dash, lw=1.2
            )
            lines[0].set_label(f"{name} ({len(lines)})")
        axis.set(xlabel="time (h)", ylabel=label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def figure2(cubes: Cubes):
    starts = np.random.default_rng(3).random((3, 20)) * [[0.42], [0.255], [0.35]]
    ics = dict(zip("PNC", starts, strict=True))
    return draw_paths(
        cubes.make("figure2", "model1", patients=1, ics=ics, variability=0, times=TIMES)
    )


if __name__ == "__main__":
    main(figure2)
