"""Training and test rows that never share a patient."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from immuno_dask.errors import InputError, unknown
from immuno_dask.tables.cohort import Cohort, spell

Split = tuple[np.ndarray, np.ndarray]

HELD_OUT_SHARE = 1 / 3
MIN_PATIENTS_OF_A_CLASS = 5
DRAWS = 100


def cross_validation(cohort: Cohort, n_folds: int, seed: int) -> list[Split]:
    """Patients are dealt into folds, those with an event first, so that each has its share."""
    if not _can_train(cohort, np.ones(len(cohort), bool)):
        raise InputError(
            f"Validation needs {MIN_PATIENTS_OF_A_CLASS} or more patients with the event, and as "
            f"many without. There are {len(cohort):,} rows with {cohort.events.sum():,} events."
        )
    patients, owner = np.unique(cohort.patients, return_inverse=True)
    event_share = np.bincount(owner, cohort.events) / np.bincount(owner)
    order = np.lexsort((np.random.default_rng(seed).random(len(patients)), -event_share))
    fold = (np.argsort(order) % n_folds)[owner]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def held_out_sites(cohort: Cohort, chosen: Collection[str], seed: int) -> Split:
    """Test on the chosen sites, or else on random ones that hold about a third of the rows."""
    assert cohort.sites is not None
    sites = cohort.sites.map(spell, na_action="ignore")
    sizes = sites.value_counts().sort_index()
    for name in chosen:
        if name not in sizes:
            raise unknown("site", name, sizes.index)
    random = np.random.default_rng(seed)
    for _ in range(1 if chosen else DRAWS):
        test = sites.isin(chosen or _draw(sizes, random)).to_numpy()
        # A row of unknown site, or of a patient also seen at a test site, trains nothing
        train = sites.notna().to_numpy() & ~np.isin(cohort.patients, cohort.patients[test])
        if _can_train(cohort, train) and len(set(cohort.events[test])) == 2:
            return np.flatnonzero(train), np.flatnonzero(test)
    raise InputError(
        f"The {len(sizes)} sites in {sites.name!r} cannot be split so that both the training and "
        "the held-out ones have enough patients with and without the event."
    )


def _draw(sizes: pd.Series, random: np.random.Generator) -> list[str]:
    shares = sizes.sample(frac=1, random_state=random).cumsum() / sizes.sum()
    return list(shares.index[: 1 + (shares - HELD_OUT_SHARE).abs().argmin()]) if len(sizes) else []


def _can_train(cohort: Cohort, rows: np.ndarray) -> bool:
    classes = (cohort.patients[rows & side] for side in (cohort.events, ~cohort.events))
    return all(len(np.unique(each)) >= MIN_PATIENTS_OF_A_CLASS for each in classes)
