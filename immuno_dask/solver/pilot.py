"""Small trial runs from a model's own values, which choose the settings that the user left out."""

import numpy as np

from immuno_dask.models.model import Model

TOLERANCE = 2e-6


def sample(model: Model, count: int, spread: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Parameters near their means, and initial values from their ranges."""
    random = np.random.default_rng(0)
    means = np.array([p.mean for p in model.parameters.values()])
    varies = np.array([not p.fixed for p in model.parameters.values()])
    low, high = model.initial_box.T
    initial = low + (high - low) * random.random((count, len(low)))
    return (
        means * (1 + spread * varies * random.standard_normal((count, len(means)))),
        initial * (1 + spread * (low == high) * random.standard_normal(initial.shape)),
    )
