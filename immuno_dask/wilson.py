"""Wilson's interval for a proportion."""

import numpy as np
from scipy.special import ndtri


def wilson(share: float, trials: float, confidence: float = 0.95) -> tuple[float, float]:
    pull = ndtri((1 + confidence) / 2) ** 2 / trials
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))
