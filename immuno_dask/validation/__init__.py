"""How well a rule predicts for patients it has not seen, beside other classifiers."""
