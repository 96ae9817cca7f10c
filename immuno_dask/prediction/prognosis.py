"""How well the outcome can be predicted from measurements at a time t_c."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field

from immuno_dask.cube.dataset import Cube, CubeSource
from immuno_dask.cube.measurement import Measurement, Spread
from immuno_dask.cube.selection import Grid, split
from immuno_dask.cube.slices import collect_each, stream_samples
from immuno_dask.errors import InputError
from immuno_dask.prediction.classifiers import choose, fit_classifier
from immuno_dask.prediction.logistic import OneVersusAll
from immuno_dask.prediction.scores import Score, features, score_block
from immuno_dask.runtime.tasks import map_tasks
from immuno_dask.settings import Settings
from immuno_dask.solver.checks import check_times

ONE_PARTITION = 65_536  # training rows; a larger logistic fit is left to dask-ml
MAX_GATHERED_ROWS = 5_000_000


class Training(Settings):
    train: int | Literal["all"] = 800
    repeats: int = Field(10, ge=1, le=1000)
    target: float = Field(0.9, gt=0, le=1)

    def model_post_init(self, _: Any) -> None:
        if self.train != "all" and self.train < 2:
            raise InputError(f'train must be 2 rows or more, or "all", not {self.train}.')


def prognosis(
    cube: CubeSource,
    t_c: ArrayLike = 0.0,
    *,
    noise: Spread = 0.0,
    train: int | Literal["all"] = 800,
    repeats: int = 10,
    classifier: Any = "logistic",
    observe: Sequence[str] | None = None,
    history: ArrayLike = (),
    target: float = 0.9,
    seed: int | None = None,
) -> xr.Dataset:
    """Train at each time in `t_c`, and test on patients and ics that training never saw.

    Each of `repeats` fits draws `train` rows; "all" is one fit on the whole training block.
    `classifier` is "logistic", "nonlinear" or any scikit-learn classifier. It sees the variables
    in `observe`, at t_c and at the earlier times in `history`, with Gaussian `noise` of that SD.
    `t_star` in the result is the first t_c whose accuracy reaches `target`.
    """
    source, estimator = Cube.of(cube), choose(classifier)
    training = Training.check({"train": train, "repeats": repeats, "target": target})
    moments = check_moments(t_c)
    earlier = check_times(history, "history")
    times = np.union1d(moments, earlier[earlier < moments.max()])
    measurement = Measurement.of(source, times, observe, noise, seed=seed)
    seen = [np.flatnonzero((times == t) | (np.isin(times, earlier) & (times < t))) for t in moments]

    learn, test = split(source, measurement.seed)
    size = len(learn) if training.train == "all" else min(training.train, len(learn))
    draws = 1 if size == len(learn) else training.repeats
    if isinstance(estimator, OneVersusAll) and (train == "all" or size > ONE_PARTITION):
        from immuno_dask.prediction.spanning import fit_and_score

        rows = learn if size == len(learn) else learn.spread(size, measurement.seed, "draw 0")
        fitted, scores = fit_and_score(source, rows, test, measurement, seen)
    else:
        fitted = _fit(source, learn, size, draws, measurement, seen, estimator)
        arguments = list(zip(seen, fitted, strict=True)), len(source.model.outcomes)
        blocks = stream_samples(score_block, source, test, measurement, *arguments, label="Scoring")
        scores = list(reduce(add, blocks))

    result = _labelled(source, moments, scores, len(test), training.target)
    if isinstance(estimator, OneVersusAll) and not len(earlier):
        result["coefficient"] = _coefficients(fitted, len(source.model.outcomes), measurement.names)
    name = classifier if isinstance(classifier, str) else type(classifier).__name__
    return result.assign_attrs(classifier=name, train=size, repeats=len(fitted[0]), target=target)


def describe_t_star(t_star: Any, target: float) -> str:
    share = f"{100 * target:.4g}%"
    return (
        f"never reaches {share}" if np.isnan(t_star) else f"first reaches {share} at t = {t_star:g}"
    )


def check_moments(t_c: ArrayLike) -> np.ndarray:
    """The times to classify at, which may come in any order."""
    moments = np.concatenate(
        [[], *(check_times(each, "t_c") for each in np.atleast_1d(np.array(t_c, object)))]
    )
    if not len(moments) or len(set(moments)) < len(moments):
        raise InputError("t_c must hold one time or more, each once.")
    return moments


def _fit(
    cube: Cube, learn: Grid, size: int, draws: int, measurement: Measurement,
    seen: Sequence[np.ndarray], estimator: Any,
) -> list[list[Any]]:  # fmt: skip
    """For each t_c, a classifier for each draw of the training rows."""
    if min(size * draws, len(learn)) > MAX_GATHERED_ROWS:
        raise InputError(
            f"This classifier can train on {MAX_GATHERED_ROWS:,} rows at most. Lower train."
        )
    picks = [learn.spread(size, measurement.seed, f"draw {each}") for each in range(draws)]
    samples = collect_each(cube, picks, measurement, "Reading training rows")
    sets = [(features(each, times), each.outcome) for times in seen for each in samples]
    fitted = map_tasks(fit_classifier, sets, estimator, label="Fitting")
    return [fitted[start : start + draws] for start in range(0, len(fitted), draws)]


def _labelled(
    cube: Cube, moments: np.ndarray, scores: Sequence[Score], tested: int, target: float
) -> xr.Dataset:
    confusion = np.array([each.confusion for each in scores])
    if not confusion.any():
        raise InputError("No test trajectory reached an outcome, so there is nothing to score.")
    accuracy = np.array([each.correct.value for each in scores])
    low, high = np.transpose([each.correct.interval(cube.paired) for each in scores])
    cases = confusion.sum(axis=2)
    recall = confusion.diagonal(axis1=1, axis2=2) / np.where(cases, cases, np.nan)
    outcomes = np.array(list(cube.model.outcomes), dtype=object)
    return xr.Dataset(
        {
            "accuracy": ("t_c", accuracy),
            "accuracy_low": ("t_c", low),
            "accuracy_high": ("t_c", high),
            "recall": (("t_c", "outcome"), recall),
            "confusion": (("t_c", "outcome", "predicted"), confusion),
            "t_star": min(moments[accuracy >= target], default=np.nan),
            "unresolved_share": 1 - round(cases[0].sum()) / tested,
        },
        coords={"t_c": moments, "outcome": outcomes, "predicted": outcomes},
    )


def _coefficients(
    fitted: list[list[OneVersusAll]], outcomes: int, names: Sequence[str]
) -> xr.DataArray:
    """Those of each time's first fit, in the variables' own units."""
    table = np.full((len(fitted), outcomes, len(names)), np.nan)
    for rows, (first, *_) in zip(table, fitted, strict=True):
        rows[first.classes_] = first.coef_
    return xr.DataArray(
        table, {"variable": np.array(names, object)}, ("t_c", "outcome", "variable")
    )
