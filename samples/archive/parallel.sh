#!/bin/sh
# Shares a list of videos out among machines, with GNU parallel. Run it again to redo what failed.
#
#     parallel.sh WORKERS LIST [options of kinegate run]
#     parallel.sh :,node1,node2 videos.txt --frames 'out/{folder}/{name}.csv'
#
# WORKERS is as for --sshlogin: ":" is this machine, and "4/node1" gives node1 four jobs at a time.
# LIST has one input a line. Each worker needs kinegate, and this folder at the same path.
set -eu
if [ $# -lt 3 ] || ! printf '%s\n' "$@" | grep -q -F '{name}'; then
    echo "usage: $0 WORKERS LIST OPTION..., with {name} in the names of the outputs" >&2
    exit 2
fi
workers=$1 list=$2
shift 2

# parallel knows a job only by its line's number, so another list or other options need another log.
log=kinegate-$({ cat "$list" && printf '%s\n' "$@"; } | cksum | cut -d ' ' -f 1).joblog

exec parallel --sshlogin "$workers" --workdir "$PWD" --joblog "$log" --resume-failed \
    --no-run-if-empty --arg-file "$list" --quote kinegate run --threads 1 -q "$@" -- {}
