"""The public tables that the rule benchmarks use. docs/benchmarks-rules.md gives their sources."""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedKFold

SUPPORT2 = [
    "age",
    "sex",
    "race",
    "dzgroup",
    "dzclass",
    "num.co",
    "scoma",
    "sps",
    "aps",
    "hday",
    "diabetes",
    "dementia",
    "ca",
    "meanbp",
    "wblc",
    "hrt",
    "resp",
    "temp",
    "pafi",
    "alb",
    "bili",
    "crea",
    "sod",
    "ph",
    "glucose",
    "bun",
    "urine",
    "adlsc",
]
STROKE = [
    "RDELAY",
    "RCONSC",
    "SEX",
    "AGE",
    "RSLEEP",
    "RATRIAL",
    "RCT",
    "RVISINF",
    "RHEP24",
    "RASP3",
    "RSBP",
    "RDEF1",
    "RDEF2",
    "RDEF3",
    "RDEF4",
    "RDEF5",
    "RDEF6",
    "RDEF7",
    "RDEF8",
    "STYPE",
    "RXASP",
    "RXHEP",
]


def support2(folder: Path):
    table = pd.read_csv(folder / "support2.csv")
    return table[SUPPORT2], table["hospdead"]


def stroke(folder: Path):
    table = pd.read_csv(folder / "ist.csv", usecols=[*STROKE, "ID14"])
    return table[STROKE], table["ID14"]


def race(folder: Path):
    """Each patient's first visit."""
    table = pd.read_csv(folder / "RACE_CytokineData.csv", na_values=".").drop_duplicates("studyid")
    table["Age"] = table["Age"].replace(">90", "91").astype(float)
    features = table.loc[:, "Fractalkine":"ABX Days"].iloc[:, :-1]
    usable = [name for name, c in features.items() if c.dtype.kind in "if" or c.nunique() < 10]
    return features[usable], table["Mortality28"]


def asthma(folder: Path):
    table = pd.read_csv(folder / "asthma_snps.csv")
    return table.drop(columns="casecontrol"), table["casecontrol"]


def covid(folder: Path):
    table = pd.read_csv(folder / "UmgCovidWave.csv", sep=";")
    return table.drop(columns=["death", "idpatient", "los", "wavecd", "wavebcd"]), table["death"]


def icu(folder: Path):
    table = pd.read_csv(folder / "icu_hosmer.txt", sep="\t", dtype={"RACE": str, "LOC": str})
    return table.drop(columns=["ID", "STA"]), table["STA"]


def hepatitis(folder: Path):
    table = pd.read_csv(folder / "hepatitis.data", header=None, na_values="?").add_prefix("c")
    return table.drop(columns="c0"), table["c0"]


def heart_attack(folder: Path):
    table = pd.read_spss(folder / "whas500.sav", convert_categoricals=False).rename(
        columns=str.lower
    )
    later = ["id", "los", "lenfol", "dstat", "fstat", *table.filter(like="date")]
    return table.drop(columns=later), table["fstat"]


TABLES = {
    read.__name__: read
    for read in (support2, stroke, race, asthma, covid, icu, hepatitis, heart_attack)
}


def folds(name: str, folder: Path, seed: int = 0):
    """Five of (training table, its 0/1 outcomes, test table, its outcomes)."""
    table, outcome = TABLES[name](folder)
    y = (outcome == 1).to_numpy(int)
    splits = StratifiedKFold(5, shuffle=True, random_state=seed).split(table, y)
    return [(table.iloc[train], y[train], table.iloc[test], y[test]) for train, test in splits]
