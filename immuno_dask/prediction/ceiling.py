"""The limit on accuracy at t_c = 0, where only the initial condition is known."""

import numpy as np
import xarray as xr
from scipy.special import entr

from immuno_dask.cube.dataset import Cube, CubeSource
from immuno_dask.cube.measurement import Measurement, Sample
from immuno_dask.cube.selection import Grid, halves
from immuno_dask.cube.slices import stream_samples
from immuno_dask.errors import InputError


def best_guess(cube: CubeSource, *, seed: int | None = None) -> xr.Dataset:
    """The accuracy of naming each ic's commonest outcome, and each ic's outcome probabilities.

    `best_guess` is the paper's estimate, which is biased upward. `cross_fitted` chooses on half
    the patients and scores on the rest, and is biased downward. The limit lies between them.
    """
    source = Cube.of(cube)
    if source.paired:
        raise InputError(
            "The best guess needs patients that share their ics, and this cube is paired."
        )
    whole, labels, outcomes = Grid.whole(source), source.model.labels, list(source.model.outcomes)
    second = np.zeros(len(whole.patients), bool)
    second[halves(whole.patients, source.seed(seed), "split patients")[1]] = True

    counts = np.zeros((len(whole.ics), 2, len(labels)), int)
    for first_ic, part in stream_samples(
        count_outcomes, source, whole, Measurement(), second, len(labels)
    ):
        counts[first_ic : first_ic + len(part)] += part
    by_half = counts[..., : len(outcomes)]
    both, resolved = by_half.sum(axis=1), by_half.sum()
    if not resolved:
        raise InputError("No trajectory reached an outcome, so there is nothing to guess.")
    guessed = np.take_along_axis(by_half[:, ::-1], by_half.argmax(axis=2)[..., None], axis=2)
    cases = both.sum(axis=1, keepdims=True)
    probability = both / np.where(cases, cases, np.nan)
    return xr.Dataset(
        {
            "best_guess": both.max(axis=1).sum() / resolved,
            "cross_fitted": guessed.sum() / resolved if len(second) > 1 else 1.0,
            "unresolved_share": 1 - resolved / counts.sum(),
            "probability": (("ic", "outcome"), probability),
            "entropy": ("ic", entr(probability).sum(axis=1) / np.log(2), {"units": "bits"}),
            "initial": source.dataset.initial,
        },
        coords={"outcome": np.array(outcomes, dtype=object)},
    )


def count_outcomes(sample: Sample, second_half: np.ndarray, labels: int) -> tuple[int, np.ndarray]:
    """The block's first ic, and its counts as [ic, half of the patients, outcome]."""
    ics = sample.ics - sample.ics[0]
    cells = (ics * 2 + second_half[sample.patients]) * labels + sample.outcome
    counts = np.bincount(cells, minlength=(ics[-1] + 1) * 2 * labels)
    return sample.ics[0], counts.reshape(-1, 2, labels)
