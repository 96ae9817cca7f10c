"""Random numbers that depend on a seed, a purpose and a position, and on nothing else."""

import hashlib

import numpy as np
from scipy.special import ndtri

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def uniform(seed: int, purpose: str, positions: np.ndarray) -> np.ndarray:
    """A number in (0, 1) for each position: that output of the purpose's SplitMix64 stream."""
    key = int.from_bytes(hashlib.sha256(f"{seed} {purpose}".encode()).digest()[:8])
    x = positions.astype(np.uint64) * GOLDEN_GAMMA + np.uint64(key)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> shift)) * np.uint64(multiplier)
    return (((x ^ (x >> 31)) >> 12) + 0.5) / 2.0**52


def normal(seed: int, purpose: str, positions: np.ndarray) -> np.ndarray:
    return ndtri(uniform(seed, purpose, positions))


def shuffled(seed: int, purpose: str, items: np.ndarray) -> np.ndarray:
    return items[np.argsort(uniform(seed, purpose, items))]


def cell(patients: np.ndarray, ics: np.ndarray) -> np.ndarray:
    """One position for a patient and an ic together."""
    return patients.astype(np.int64) << 32 | ics
