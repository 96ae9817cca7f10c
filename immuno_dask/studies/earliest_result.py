"""The answer to: how early, how surely, and with how simple a rule?"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from immuno_dask.studies.held_out import HeldOutRule, Performance


@dataclass(frozen=True, kw_only=True)
class Earliest(HeldOutRule):
    """If the target is not `met`, the rule is the one that came closest."""

    time: float
    met: bool
    target: tuple[float, float]  # sensitivity and specificity
    nonlinear: Performance
    curve: pd.DataFrame  # held-out figures by time and by the limit on literals

    @property
    def sentence(self) -> str:
        count = self.rule.n_literals
        rule = f"a rule of {count} condition{'s' * (count != 1)}"
        target = "{:.4g}% sensitivity and {:.4g}% specificity".format(
            *(100 * x for x in self.target)
        )
        if self.met:
            return (
                f"At t = {self.time:g}, {rule} predicts {self.rule.label} in virtual patients "
                f"with at least {target}."
            )
        return (
            f"No short rule was confirmed to predict {self.rule.label} in virtual patients with "
            f"{target}; the closest is {rule} at t = {self.time:g}."
        )

    def __str__(self) -> str:
        comparison = f"The nonlinear classifier, on the same measurements: {self.nonlinear}."
        return f"{self.sentence}\n{super().__str__()}\n{comparison}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "met": self.met,
            "time": self.time,
            **super().to_dict(),
            "target": dict(zip(("sensitivity", "specificity"), self.target, strict=True)),
            "nonlinear": self.nonlinear.to_dict(),
            "curve": self.curve.to_dict("records"),
        }
