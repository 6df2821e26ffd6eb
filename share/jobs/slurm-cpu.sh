#!/bin/bash
# SLURM, on CPU nodes: sbatch slurm-cpu.sh CARD
#SBATCH --job-name=nnpdf
#SBATCH --ntasks=16
#SBATCH --hint=nomultithread
#SBATCH --mem-per-cpu=2G
#SBATCH --time=00:30:00
#SBATCH --signal=TERM@60
#SBATCH --requeue

# A rank trains 8 replicas at once, so 16 ranks are enough for 100. If the time runs out, submit
# this again. Add the lines that load your MPI and your Python environment, and if srun is refused,
# the --mpi that your MPI needs.
set -euo pipefail
srun nnpdf run "${1:?give a card}"
