#!/bin/sh
# Records a workload, archives its profile, and writes ARCHIVE.html.
# The status is 3 if something has a lasting regression of more than FAIL_OVER percent.
set -eu
[ $# -ge 2 ] || { echo "usage: nightly.sh ARCHIVE COMMAND..." >&2; exit 2; }
archive=${1%/}
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

perf record -q -N -e cpu-clock -F 999 -g -o "$work/perf.data" -- "$@"
mkgmon archive add -a "$archive" --date now --label "host=$(uname -n)" "$work/perf.data"
mkgmon archive prune -a "$archive" --keep-daily 60 --keep-weekly 52 --keep-monthly 120
mkgmon archive trend -a "$archive" --since 60d --fail-over "${FAIL_OVER:-10}" --format html -o "$archive.html"
