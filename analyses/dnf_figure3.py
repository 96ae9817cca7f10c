"""DNF paper, Figure 3: how a rule decides three patients. card.html does this interactively."""

from dnf_shared import study

import immuno_dask as imd

rule = imd.fit_rule(study(), outcome="hospital death")
decided = imd.apply_rule(rule, study()).drop_duplicates("rule_decision")
shown = ["patient", *rule.columns, "rule_decision", "rule_clauses", "rule_missing"]
print(rule, decided.filter(shown).to_string(index=False), sep="\n\n")
