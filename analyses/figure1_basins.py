"""Figure 1: model 1's basins overlap at first, and separate over time."""

from common import Cubes, main, outcomes, panels

import immuno_dask as imd

TIMES = [0, 10, 20, 50, 100, 250, 500]


def figure1(cubes: Cubes):
    model = imd.load_model("model1").model_dump()
    model["variables"]["P"]["initial"] = 0.35
    cube = cubes.make(
        "figure1", imd.Model(**model), patients=cubes.trajectories, ics=1, paired=True,
        variability=0.02, times=TIMES,
    ).isel(ic=0).load()  # fmt: skip

    figure, axes = panels(2, 4)
    for axis, time in zip(axes.flat, TIMES, strict=False):
        for chosen, name, colour, marker, _ in outcomes(cube):
            now = cube.sel(time=time, patient=chosen)
            axis.scatter(now.N, now.C, s=3, c=colour, marker=marker, label=name)
        axis.set(xlabel="neutrophils N", ylabel="cortisol C", title=f"t = {time} h")
    axes[-1, -1].axis("off")
    axes[-1, -1].legend(*axes[0, 0].get_legend_handles_labels(), loc="center", markerscale=4)
    return figure


if __name__ == "__main__":
    main(figure1)
