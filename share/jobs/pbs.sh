#!/bin/bash
# PBS Pro or OpenPBS, on CPU nodes: qsub -v CARD=card.yml pbs.sh
#PBS -N nnpdf
#PBS -l select=1:ncpus=16:mpiprocs=16:mem=32gb
#PBS -l walltime=00:30:00
#PBS -j oe

# If the time runs out, submit this again. Add the lines that load your MPI and your Python
# environment.
set -euo pipefail
cd "$PBS_O_WORKDIR"
exec mpirun -n "$(($(wc -l < "$PBS_NODEFILE")))" nnpdf run "${CARD:?give a card}"
