#!/bin/bash
# SLURM, on a GPU node: sbatch slurm-gpu.sh CARD
#SBATCH --job-name=nnpdf
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-node=2
#SBATCH --mem=32G
#SBATCH --time=00:30:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

# One rank for each GPU. It needs the cuda extra. Only training gains from a GPU, so finish with
# `nnpdf run CARD` elsewhere, which fits a tenth more replicas as spares if they are missing.
# If the time runs out, the job saves its work and queues again, up to 10 times.
set -euo pipefail
requeue() {
  echo "The time is nearly up."
  scancel --signal=TERM "$SLURM_JOB_ID" # reaches the ranks, and not this script
  wait
  if ((${SLURM_RESTART_COUNT:-0} < 10)); then scontrol requeue "$SLURM_JOB_ID"; fi
}
trap requeue USR1

# Add the lines that load your MPI and your Python environment. If srun is refused, add
# `export SLURM_MPI_TYPE=pmi2` for MPICH, or `export SLURM_MPI_TYPE=pmix` for Open MPI.
srun --kill-on-bad-exit nnpdf fit "${1:?give a card}" &
wait $!
