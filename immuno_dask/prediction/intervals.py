"""Intervals for a share of trajectories that have patients and ics in common."""

from dataclasses import dataclass

import numpy as np

from immuno_dask.wilson import wilson

GROUPS = 1024  # patients, and ics, are pooled into this many groups; the groups stay independent


@dataclass(frozen=True)
class Share:
    """Hits and trials, summed by group of patients and by group of ics."""

    sums: np.ndarray  # [patient or ic, hits or trials, group]

    @classmethod
    def of(cls, hits: np.ndarray, patients: np.ndarray, ics: np.ndarray) -> "Share":
        groups = patients % GROUPS, ics % GROUPS
        return cls(
            np.array(
                [[np.bincount(g, w, GROUPS) for w in (hits, None)] for g in groups], np.float32
            )
        )

    def __add__(self, other: "Share") -> "Share":
        return Share(self.sums.astype(float) + other.sums)

    @property
    def value(self) -> float:
        hits, trials = self.sums[0].sum(axis=1, dtype=float)
        return hits / trials if trials else np.nan

    def interval(self, paired: bool, confidence: float = 0.95) -> tuple[float, float]:
        """Wilson's interval, for the number of independent trials that the design is worth.

        The variance is that of resampling patients and ics separately, in closed form.
        """
        share, total = self.value, self.sums[0, 1].sum(dtype=float)
        if not total:
            return np.nan, np.nan
        variance, units = 0.0, total
        for hits, trials in self.sums[: 1 if paired else 2].astype(float):
            if (groups := np.count_nonzero(trials)) > 1:
                variance += ((hits - share * trials) ** 2).sum() / total**2 * groups / (groups - 1)
                units = min(units, groups)
        worth = min(total, share * (1 - share) / variance) if variance else units
        return wilson(share, worth, confidence)
