#!/bin/bash
# SLURM, as an array of one-core jobs that need no MPI: sbatch slurm-array.sh CARD
#SBATCH --job-name=nnpdf
#SBATCH --array=0-13
#SBATCH --ntasks=1
#SBATCH --mem=3G
#SBATCH --time=00:30:00
#SBATCH --signal=B:TERM@60
#SBATCH --requeue

# 14 jobs of 8 fit the replicas 1 to 112. When they have ended, `nnpdf run CARD` does the rest.
# Add the lines that load your Python environment.
set -euo pipefail
each=8
first=$((SLURM_ARRAY_TASK_ID * each + 1))
exec nnpdf fit "${1:?give a card}" --replicas "$first-$((first + each - 1))"
