#!/usr/bin/env bash
# Measures expert compute and storage on every node at once, and fails if a node is slow or anything is wrong.
#   sbatch --nodes 8 qualify-nodes.sbatch
# Submit it from a folder that all nodes see, with llmkit on the PATH. STORAGE names the folder to measure, and
# EXPERT_FLAGS and STORAGE_FLAGS are passed on.
#SBATCH --job-name=llmkit-qualify
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=30
# shellcheck disable=SC2086
set -u

out=llmkit-$SLURM_JOB_ID
mkdir -p "$out/expert" "$out/storage"
status=0

# Each task is a rank. A failed step does not end the job, since merge says which rank failed.
srun llmkit bench-expert --repeat 3 ${EXPERT_FLAGS:-} --output "$out/expert/run.json" || status=1
srun llmkit bench-storage --repeat 3 --path "${STORAGE:-.}" ${STORAGE_FLAGS:-} --output "$out/storage/run.json" || status=1

for tool in expert storage; do
  llmkit merge "$out/$tool" --fail-on-slow --output "$out/$tool.json" || status=1
done
exit $status
