"""Run whole clinical studies through the command line, and print their figures and times.

    python benchmarks/clinical_studies.py DATA_FOLDER OUT_FOLDER [support2] [stroke] [race] [large]

"large" is a synthetic cohort of 40,000 patients.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from immuno_dask import synthetic_cohort
from immuno_dask.studies.clinical_file import ClinicalStudy

EXAMPLES = Path(__file__).parent.parent / "examples"


def arguments(name: str, data: Path, folder: Path) -> list:
    if name == "large":
        synthetic_cohort(40_000).drop(columns="hospital death").to_csv(
            folder / "t.csv", index=False
        )
        return [folder / "t.csv", "--outcome", "90-day death", "--site", "site"]
    study = Path(shutil.copy(EXAMPLES / f"clinical_{name}.toml", folder))
    shutil.copy(data / ClinicalStudy.read(study).table.name, folder)
    return [study]


def main(data: str, out: str, *names: str) -> None:
    for name in names or ("support2", "stroke", "race", "large"):
        folder = Path(out, name)
        folder.mkdir(parents=True)
        command = [sys.executable, "-m", "immuno_dask", "rules", "validate"]
        command += [*arguments(name, Path(data), folder), "--out", folder / "results"]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        print(f"{name}: {time.perf_counter() - start:.0f} s\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
