"""DNF paper, Table 5: the rules for both outcomes, from models 7 and 8."""

from dnf_shared import study

import immuno_dask as imd

for outcome in ("hospital death", "90-day death"):
    for model in ("Model 7", "Model 8"):
        print(model, imd.fit_rule(study(), outcome=outcome, headline=model), "", sep="\n")
