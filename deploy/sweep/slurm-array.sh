#!/bin/sh
# Runs one shard of `rehearse compare` in each task of a Slurm job array.
#
#   sbatch --array=0-7 slurm-array.sh sweep scenario.yaml --policy fifo,easy --seeds 1-100
#   rehearse merge sweep
#
# The first argument is a folder that every node shares; the rest go to compare.
# REHEARSE names the binary if it is not on PATH. To run only some tasks again,
# say how many there were: REHEARSE_SHARDS=8 sbatch --array=3,5 ...
#
#SBATCH --job-name=rehearse
#SBATCH --array=0-7
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --output=rehearse-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
set -eu
out=${1:?usage: sbatch slurm-array.sh OUT_DIR COMPARE_ARGUMENTS...}
shift

# Not every site confines a task to its CPUs.
export GOMAXPROCS="${SLURM_CPUS_PER_TASK:-1}"
exec "${REHEARSE:-rehearse}" compare "$@" --shard "auto${REHEARSE_SHARDS:+/$REHEARSE_SHARDS}" --out "$out"
