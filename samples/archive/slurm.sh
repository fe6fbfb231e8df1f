#!/bin/sh
# Shares a list of videos out among the tasks of a Slurm array. Submit it again to redo what failed.
#
#     sbatch --array=0-99 slurm.sh LIST [options of kinegate run]
#     sbatch --array=0-99 slurm.sh videos.txt --frames 'out/{folder}/{name}.csv'
#
# LIST has one input a line. Of 100 tasks, each takes every hundredth.
#SBATCH --job-name=kinegate
#SBATCH --cpus-per-task=1
#SBATCH --requeue
set -eu
list=$1
shift

tasks=${SLURM_ARRAY_TASK_COUNT:?submit this with sbatch --array}
if [ $((${SLURM_ARRAY_TASK_MAX:?} - ${SLURM_ARRAY_TASK_MIN:?} + 1)) -ne "$tasks" ]; then
    echo "$0: an array with gaps would leave inputs out; give a whole range, such as 0-99" >&2
    exit 2
fi
share=$(awk -v tasks="$tasks" -v task="$SLURM_ARRAY_TASK_ID" \
    'NR % tasks == task % tasks && length' <"$list")
[ -n "$share" ] || exit 0
printf '%s\n' "$share" | xargs -d '\n' kinegate run --threads "${SLURM_CPUS_PER_TASK:-1}" "$@" --
