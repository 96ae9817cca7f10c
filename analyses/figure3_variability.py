"""Figure 3: 20 patients from one initial condition."""

from common import Cubes, main
from figure2_trajectories import TIMES, draw_paths


def figure3(cubes: Cubes):
    ic = {"P": [0.45], "N": [0.45], "C": [0.35]}
    return draw_paths(
        cubes.make("figure3", "model1", patients=20, ics=ic, variability=0.1, times=TIMES)
    )


if __name__ == "__main__":
    main(figure3)
