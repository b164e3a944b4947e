#!/bin/bash
# Lends a GPU to the pool `cuda` for a night. From the project's folder, with kernelwright on the path:
#   PREFECT_API_URL=... MLFLOW_TRACKING_URI=... sbatch worker.sbatch
#SBATCH --job-name=kernelwright
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=06:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

: "${PREFECT_API_URL:?set it to http://SERVER:4200/api}" "${MLFLOW_TRACKING_URI:?set it to http://SERVER:5000}"
# From a file, because Slurm may store a job's environment.
KERNELWRIGHT_PASSWORD=$(<"$HOME/.kernelwright-password")
export KERNELWRIGHT_PASSWORD
# Locks need a local disk.
export KERNELWRIGHT_HOME="${TMPDIR:-/tmp}/kernelwright-$USER"

# On the signal it stops, and its kernel goes to another worker.
exec kernelwright worker cuda
