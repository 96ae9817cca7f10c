"""DNF paper, Tables 2 and 3: each classifier on 90-day death, by model and on held-out sites."""

from dnf_shared import study

import immuno_dask as imd

metrics = imd.validate_rule(study(), outcome="90-day death").metrics().query("classifier != 'Rule'")

folds = metrics.query("test == 'cross-validation'")
areas = folds.pivot_table("auc", ["feature_set", "rows"], "classifier", sort=False)
print("Cross-validated AUC, synthetic cohort", areas.round(3).to_string(), sep="\n")

sites = metrics.query("test == 'held-out sites' and feature_set == 'Model 8'")
scores = sites.set_index("classifier")[["auc", "brier", "ahl"]].T
print("\nModel 8 on held-out sites, synthetic cohort", scores.round(3).to_string(), sep="\n")
