"""A synthetic pneumonia cohort in the shape of GenIMS. No value is from a real patient."""

import numpy as np
import pandas as pd
from scipy.special import expit

SITES = 28
SNPS = 27
CYTOKINES = {"IL6": 40, "IL10": 6, "TNF": 6, "LBP": 25}  # typical values on day 1
DAYS = range(1, 8)
COAGULATION = {
    "D-dimer": (900, 0.6),
    "factor IX": (120, -0.15),
    "antithrombin": (90, -0.1),
    "PAI-1": (8, 0.5),
}
FACS = {
    "monocyte CD14": (85, -0.05),
    "monocyte CD120a": (30, 0.2),
    "monocyte TLR2": (55, -0.15),
    "granulocyte TLR2": (20, 0.1),
}
MEASURED = {"snps": 0.85, "coagulation": 0.5, "facs": 0.3}  # the share of patients


def synthetic_cohort(patients: int = 1815, seed: int = 0) -> pd.DataFrame:
    """Hidden frailty, severity and inflammation drive the measurements and both outcomes."""
    random = np.random.default_rng(seed)
    frailty, shock, flare, drift = random.normal(size=(4, patients))
    severity = 0.35 * frailty + 0.9 * shock
    inflammation = 0.5 * severity + 0.85 * flare

    def noise(scale: float) -> np.ndarray:
        return random.normal(0, scale, patients)

    def panel(markers: dict[str, tuple[int, float]]) -> dict[str, np.ndarray]:
        return {
            name: (typical * np.exp(slope * inflammation + noise(abs(slope)))).round(1)
            for name, (typical, slope) in markers.items()
        }

    site = random.choice(SITES, patients, p=random.dirichlet(np.full(SITES, 2)))
    table = pd.DataFrame(
        {
            "patient": [f"synthetic-{number:04}" for number in range(1, patients + 1)],
            "site": [f"H{number + 1:02}" for number in site],
            "age": (68 + 13 * frailty + noise(8)).clip(18, 100).astype(int),
            "sex": random.choice(["female", "male"], patients),
            "race": random.choice(["white", "black", "other"], patients, p=[0.8, 0.15, 0.05]),
            "Charlson": random.poisson(np.exp(0.3 + 0.5 * frailty)),
            "APACHE III": (55 + 14 * severity + 4 * frailty + noise(8)).clip(5).astype(int),
            "organ failures": random.binomial(5, expit(1.3 * severity - 2.4)),
        }
    )
    stay = 2 + random.geometric(expit(-1 - 0.5 * severity))
    cytokines = {}
    for name, typical in CYTOKINES.items():
        own = inflammation + noise(0.6)
        for day in DAYS:
            level = typical * np.exp(own + (0.4 * drift - 0.5) * np.sqrt(day - 1) + noise(0.3))
            cytokines[f"{name} day {day}"] = np.where(day <= stay, level.round(2), np.nan)
    alleles = random.binomial(2, random.uniform(0.15, 0.5, SNPS), (patients, SNPS))
    snps = {f"SNP{n:02}": np.take(["AA", "AG", "GG"], each) for n, each in enumerate(alleles.T, 1)}
    panels = {"snps": snps, "coagulation": panel(COAGULATION), "facs": panel(FACS)}
    enrolled = random.random(patients)  # the panels are nested, as in a study with substudies
    subsets = [pd.DataFrame(panels[name])[enrolled < share] for name, share in MEASURED.items()]

    storm = (inflammation > 0.5) & (drift > 0)
    danger = 1.3 * severity + 0.4 * frailty + 1.8 * storm + 0.5 * (alleles[:, 0] == 2)
    in_hospital = random.random(patients) < expit(danger - 4 + random.normal(0, 0.2, SITES)[site])
    later = random.random(patients) < expit(frailty + 0.3 * danger - 3.1)
    outcomes = pd.DataFrame({"hospital death": in_hospital, "90-day death": in_hospital | later})
    table = pd.concat([table, pd.DataFrame(cytokines), *subsets, outcomes.astype(int)], axis=1)
    table.attrs["note"] = "Learned from synthetic data, not from real patients."
    return table
