#!/bin/bash
# SLURM, as an array of one-core jobs that need no MPI: sbatch slurm-array.sh CARD
#SBATCH --job-name=nnpdf
#SBATCH --array=0-13
#SBATCH --ntasks=1
#SBATCH --mem=3G
#SBATCH --time=00:30:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

# 14 jobs of 8 fit the replicas 1 to 112. When they have ended, `nnpdf run CARD` does the rest.
# If the time runs out, a job saves its work and queues again, up to 10 times.
set -euo pipefail
requeue() {
  echo "The time is nearly up."
  kill $!
  wait
  if ((${SLURM_RESTART_COUNT:-0} < 10)); then scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"; fi
}
trap requeue USR1
trap wait TERM # a job that is cancelled or preempted saves too

# Add the lines that load your Python environment.
each=8
first=$((SLURM_ARRAY_TASK_ID * each + 1))
nnpdf fit "${1:?give a card}" --replicas "$first-$((first + each - 1))" &
wait $!
