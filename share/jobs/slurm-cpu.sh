#!/bin/bash
# SLURM, on CPU nodes: sbatch slurm-cpu.sh CARD
#SBATCH --job-name=nnpdf
#SBATCH --ntasks=16
#SBATCH --hint=nomultithread
#SBATCH --mem-per-cpu=2G
#SBATCH --time=00:30:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

# A rank trains 8 replicas at once, so 16 ranks are enough for 100.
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
srun --kill-on-bad-exit nnpdf run "${1:?give a card}" &
wait $!
