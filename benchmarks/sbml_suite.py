"""Run the time-course cases of the SBML Test Suite, and count passes, refusals and wrong answers.

python benchmarks/sbml_suite.py FOLDER    # holds index.csv and one folder a case
"""

import sys
from collections import Counter
from pathlib import Path

import libsbml
import numpy as np
import pandas as pd

import immuno_dask as imd


def verdict(folder: Path) -> str:
    path = next(folder.glob("*-sbml-*.xml"))
    lines = next(folder.glob("*-settings.txt")).read_text().splitlines()
    settings = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    try:
        model = imd.load_model(path)
    except imd.InputError as error:
        return f"refused: {str(error).removeprefix(f'{path}: ')}"
    expected = pd.read_csv(next(folder.glob("*-results.csv"))).rename(columns=str.strip)
    paths = imd.solve(model, expected.iloc[:, 0])
    document = libsbml.readSBMLFromFile(str(path))

    def value(name: str) -> np.ndarray | float:
        if name in model.parameters:
            return model.parameters[name].mean
        return paths[model.array_names[name]].values[0]

    for column in range(1, expected.shape[1]):
        name = expected.columns[column].removesuffix(".1")
        if name not in (*model.parameters, *model.outputs):
            return "not reported: a reaction's rate"
        found = value(name)
        if species := document.getModel().getSpecies(name):
            wanted_amount = name in map(str.strip, settings["amount"].split(","))
            size = value(species.getCompartment())
            found = found * size ** (wanted_amount - species.getHasOnlySubstanceUnits())
        limits = float(settings["relative"]), float(settings["absolute"])
        if not np.allclose(found, expected.iloc[:, column].astype(float), *limits, equal_nan=True):
            return f"WRONG: {folder.name} {name}"
    return "passed"


if __name__ == "__main__":
    root = Path(sys.argv[1])
    index = pd.read_csv(root / "index.csv", dtype=str)
    for plain, cases in index.groupby("plain_ode").case:
        print(f"plain ODE: {plain} ({len(cases)} cases)")
        for text, count in Counter(verdict(root / case) for case in cases).most_common():
            print(f"{count:6}  {text}")
