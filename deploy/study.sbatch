#!/bin/bash
# A whole study on one node:  sbatch study.sbatch study.toml
# If the job is killed, submit it again: it finishes only what is missing.
# For many nodes, add --cluster slurm.toml to the last line, and ask for one core here.
#SBATCH --job-name=immuno-dask
#SBATCH --nodes=1
#SBATCH --cpus-per-task=32
#SBATCH --mem-per-cpu=1G
#SBATCH --time=02:00:00
#SBATCH --requeue
set -euo pipefail

# With a container, put `apptainer exec immuno-dask.sif` after `exec`.
exec immuno-dask run "$@" --workers "$SLURM_CPUS_PER_TASK"
