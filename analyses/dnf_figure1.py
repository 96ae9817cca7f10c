"""DNF paper, Figure 1: how many patients have each group of measurements."""

import matplotlib.pyplot as plt
from dnf_shared import FIGURES, study

import immuno_dask as imd

availability = imd.ClinicalPlan(study()).cohorts.availability()
print(availability.to_string(index=False))

plt.barh(availability["group"][::-1], availability["rows"][::-1])
plt.gca().set(xlabel="Patients", title="Data available in the synthetic cohort")
plt.savefig(FIGURES / "dnf_figure1.png", bbox_inches="tight")
