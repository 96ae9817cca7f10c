"""What every search maximises: w·sensitivity + (1 − w)·specificity − penalty × literals."""

import math
from typing import Any, NamedTuple, Self

from numba.extending import register_jitable

TIE_BREAK = 1e-12  # added to the penalty, so that ties go to the shorter rule


class Objective(NamedTuple):
    """Counts are weights of rows. Every field is a float, for the kernels' sake."""

    events: float
    others: float
    reward: float  # for each event caught
    cost: float  # of each false alarm
    penalty: float
    fewest_caught: float
    most_alarms: float
    fine: float  # for missing a minimum: more than any rule can make up

    @classmethod
    def of(
        cls,
        totals: tuple[float, float],
        weight: float,
        penalty: float,
        min_sensitivity: float = 0,
        min_specificity: float = 0,
    ) -> Self:
        events, others = totals
        return cls(
            events,
            others,
            weight / events,
            (1 - weight) / others,
            penalty + TIE_BREAK,
            float(math.ceil(min_sensitivity * events - 1e-9)),
            others - math.ceil(min_specificity * others - 1e-9),
            100.0 * (1 + penalty),
        )

    @property
    def has_minimum(self) -> bool:
        return self.fewest_caught > 0 or self.most_alarms < self.others

    def tilted(self, factor: float) -> Self:
        """With false alarms `factor` times as costly, and no minimum."""
        return self._replace(cost=self.cost * factor, fewest_caught=0.0, most_alarms=self.others)


@register_jitable(_nrt=False, forceinline=True)
def shortfall(aim: Objective, caught: Any, alarms: Any) -> Any:
    """How far sensitivity and specificity together fall below their minimums."""
    missed, excess = aim.fewest_caught - caught, alarms - aim.most_alarms
    return (missed > 0) * missed / aim.events + (excess > 0) * excess / aim.others


@register_jitable(_nrt=False, forceinline=True)
def score(aim: Objective, caught: Any, alarms: Any, n_literals: Any) -> Any:
    """Rises with `caught` and falls with the rest, which is all that the bounds rely on."""
    value = aim.reward * caught + aim.cost * (aim.others - alarms) - aim.penalty * n_literals
    if aim.fewest_caught > 0 or aim.most_alarms < aim.others:
        short = shortfall(aim, caught, alarms)
        value = value - aim.fine * ((short > 0) + short)
    return value


@register_jitable(_nrt=False, forceinline=True)
def earns_its_place(aim: Objective, alarms_removed: Any) -> Any:
    """Whether a literal that spares a clause this many false alarms can be worth its penalty."""
    if aim.most_alarms < aim.others:
        return alarms_removed > 0
    return alarms_removed * aim.cost > aim.penalty
