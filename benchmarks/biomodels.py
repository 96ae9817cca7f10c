"""Compare SBML files with libroadrunner:  python benchmarks/biomodels.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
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
