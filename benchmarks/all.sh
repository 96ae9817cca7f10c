#!/usr/bin/env bash
# Every benchmark, beside the peers. It takes about half an hour, and needs an otherwise idle machine.
#   pip install ".[test]" heyoka libroadrunner wittgenstein pyfim && pip install --no-deps pystreed
#   benchmarks/all.sh DATA_FOLDER
set -euo pipefail
data=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$(dirname "$0")"

for script in solver scale interfaces claims; do python "$script.py"; done
python biomodels.py "$data/sbml"
tar xzf "$data"/sbml/sbml-test-suite*.tar.gz -C "$scratch"
python sbml_suite.py "$scratch"

python rules_accuracy.py "$data" immuno-dask
for part in peers time-limit; do python rules_speed.py "$part" "$data"; done
for part in workers million; do python rules_speed.py "$part"; done
python clinical_studies.py "$data" "$scratch/studies"
