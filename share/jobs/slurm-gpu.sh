#!/bin/bash
# SLURM, on a GPU node: sbatch slurm-gpu.sh CARD
#SBATCH --job-name=nnpdf
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-node=2
#SBATCH --mem=32G
#SBATCH --time=00:30:00
#SBATCH --signal=TERM@60
#SBATCH --requeue

# One rank for each GPU. It needs the cuda extra. Only training gains from a GPU, so finish with
# `nnpdf run CARD` elsewhere, which fits a tenth more replicas as spares if they are missing.
# Add the lines that load your MPI and your Python environment.
set -euo pipefail
srun nnpdf fit "${1:?give a card}"
