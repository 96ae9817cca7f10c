"""DNF paper, Figure 2: the rule family's cross-validated ROC curve, with and without day 2."""

import matplotlib.pyplot as plt
from dnf_shared import FIGURES, MODELS_7_AND_8, study

import immuno_dask as imd

results = imd.validate_rule(study(), feature_sets=MODELS_7_AND_8, validation={"classifiers": []})

for (outcome, model), validation in results.validations.items():
    label = f"{outcome}, {model}: AUC {validation.folds.metrics.auc['Rule family']:.3f}"
    plt.plot(*validation.folds.family_curve(), marker=".", label=label)
    print(label)
plt.gca().set(xlabel="1 − specificity", ylabel="Sensitivity", title="Synthetic cohort")
plt.legend()
plt.savefig(FIGURES / "dnf_figure2.png", bbox_inches="tight")
