"""One look for each outcome, in every figure. They differ in more than hue."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple


class Look(NamedTuple):
    colour: str
    marker: str
    dash: str


LOOKS = [
    Look("#009E73", "circle", "solid"),
    Look("#F0A500", "triangle", "dashed"),
    Look("#3B1F6B", "square", "dotted"),
    Look("#7CC4F0", "diamond", "dashdot"),
    Look("#D55E00", "plus", "dotdash"),
    Look("#CC79A7", "star", "solid"),
]
_FIXED = dict(
    zip(("health", "aseptic_death", "septic_death", "chronic_infection"), LOOKS, strict=False)
)
_FIXED |= {"unresolved": Look("#9AA3AB", "x", "solid"), "failed": Look("#000000", "x", "dotted")}


def looks(labels: Sequence[str]) -> list[Look]:
    taken = [_FIXED.get(name) for name in labels]
    spare = cycle(look for look in LOOKS if look not in taken)
    return [look or next(spare) for look in taken]
