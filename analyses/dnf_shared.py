"""The DNF paper's cohort is not public, so its analyses run on a synthetic one of the same shape.

Their numbers show the method. They do not reproduce the paper's.
"""

from pathlib import Path

import immuno_dask as imd

FIGURES = Path("figures")
DAY_1 = ["demographics", "severity", "day1", "SNPs", "coagulation", "FACS"]
MODELS_7_AND_8 = {"Model 7": DAY_1, "Model 8": [*DAY_1, "day2"]}


def study() -> Path:
    folder = FIGURES / "synthetic"
    return folder / "study.toml" if folder.exists() else imd.write_example_study(folder)
