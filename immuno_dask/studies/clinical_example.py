"""The DNF paper's study design, on a synthetic cohort."""

from os import PathLike
from pathlib import Path

from immuno_dask.tables.synthetic import synthetic_cohort
from immuno_dask.tables.write import to_csv

STUDY = """\
title = "Synthetic pneumonia cohort"
note = "Learned from synthetic data, not from real patients."
table = "synthetic.csv"
patient = "patient"
site = "site"

[outcomes]
"hospital death" = { positive = 1 }
"90-day death" = { positive = 1 }

[units]
age = "years"
"IL6 day *" = "pg/mL"
"IL10 day *" = "pg/mL"
"TNF day *" = "pg/mL"

[derived]
"IL6 × IL10 trend" = "(`IL6 day 2` * `IL10 day 2`) / (`IL6 day 1` * `IL10 day 1`)"
"IL6 trend" = "`IL6 day 2` / `IL6 day 1`"
"IL10 trend" = "`IL10 day 2` / `IL10 day 1`"
"TNF trend" = "`TNF day 2` / `TNF day 1`"

[groups]
demographics = ["age", "sex", "race", "Charlson"]
severity = ["APACHE III", "organ failures"]
day1 = ["* day 1"]
day2 = ["* day 2", "* trend"]
SNPs = ["SNP*"]
coagulation = ["D-dimer", "factor IX", "antithrombin", "PAI-1"]
FACS = ["monocyte *", "granulocyte *"]

[feature_sets]
"Model 1" = ["demographics", "severity"]
"Model 2" = ["demographics", "severity", "day1"]
"Model 3" = ["demographics", "severity", "SNPs"]
"Model 4" = ["demographics", "severity", "day1", "SNPs"]
"Model 5" = ["demographics", "severity", "day1", "SNPs", "coagulation"]
"Model 6" = ["demographics", "severity", "FACS"]
"Model 7" = ["demographics", "severity", "day1", "SNPs", "coagulation", "FACS"]
"Model 8" = ["demographics", "severity", "day1", "day2", "SNPs", "coagulation", "FACS"]

[rule]
quantiles = { age = 3 }
"""


def write_example_study(folder: str | PathLike[str]) -> Path:
    """Write synthetic.csv and study.toml into a new folder, and return the study file's path."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    (folder / "synthetic.csv").write_text(to_csv(synthetic_cohort()), encoding="utf-8")
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    return folder / "study.toml"
