"""Compare SBML files with libroadrunner:  python benchmarks/biomodels.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import roadrunner

import immuno_dask as imd

for path in sorted(Path(sys.argv[1]).glob("*.xml")):
    runner, times = roadrunner.RoadRunner(str(path)), np.linspace(0, 100, 101)
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-11, 1e-14
    species = [*runner.model.getFloatingSpeciesIds(), *runner.model.getBoundarySpeciesIds()]
    expected = np.array(runner.simulate(0, 100, 101, [f"[{name}]" for name in species])).T
    found = imd.solve(path, times)[species].to_dataarray().values[:, 0]
    error = (abs(found - expected) / (1e-3 + abs(expected))).max()
    print(f"{path.stem}: largest error {error:.0e}; outcomes {imd.find_outcomes(path).outcomes}")

    if "0714" in path.stem:  # model 1, but for the pathogen's growth rate
        starts = np.random.default_rng(0).random((3, 3000)) * [[0.9], [0.33], [0.5]]
        ours = imd.solve("model1", times, initial=dict(zip("PNC", starts, strict=True)))
        initial = dict(zip(["P", "Nstar", "C_A"], starts, strict=True))
        theirs = imd.solve(path, times, initial=initial, parameters={"k_pg": 0.6})
        pairs = {"P": "P", "N": "Nstar", "D": "D", "C": "C_A"}.items()
        error = max((abs(theirs[b] - ours[a]) / (1e-3 + ours[a])).max().item() for a, b in pairs)
        print(f"  against model 1: largest difference {error:.0e}; outcomes")
        print(pd.crosstab(ours.outcome.values, theirs.outcome.values))
