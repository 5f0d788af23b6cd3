#!/bin/sh
# Records a workload, archives its profile under the commit COMMIT if that is set, and
# writes a page of plots: PAGE, or else ARCHIVE.html, which for a bucket is in the current folder.
# If SITE is set, it also publishes all series of the archive in that folder.
# The archive keeps the machine code and the source of the sampled functions.
# It prunes and judges only its own series, whose one label is host=HOST_LABEL.
# The status is 3 only if that has a lasting regression of more than FAIL_OVER percent.
set -eu
[ $# -ge 2 ] && [ -n "$1" ] || { echo "usage: nightly.sh ARCHIVE COMMAND..." >&2; exit 2; }
archive=${1%/}
shift
case $archive in
s3://*) page=${PAGE:-${archive##*/}.html} ;;
*) page=${PAGE:-$archive.html} ;;
esac
series=host=${HOST_LABEL:-$(uname -n)} # a CI runner has another name each night
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# perf passes on the workload's status, which could be 3.
perf record -N -e cpu-clock -F 999 -g -o "$work/perf.data" -- "$@" || {
	echo "nightly.sh: perf or the workload failed with status $?, so nothing was archived" >&2
	exit 1
}
mkgmon archive add -a "$archive" --date now --label "$series" --commit "${COMMIT:-}" --keep code,source "$work/perf.data"
mkgmon archive prune -a "$archive" --label "$series" --exact-labels --keep-daily 60 --keep-weekly 52 --keep-monthly 120
status=0
if [ -n "${SITE:-}" ]; then # damage to another series must not keep this one from its gate
	mkgmon archive publish -a "$archive" --since 60d --fail-over "${FAIL_OVER:-10}" -o "$SITE" || status=$?
fi
mkgmon archive trend -a "$archive" --label "$series" --exact-labels --since 60d \
	--fail-over "${FAIL_OVER:-10}" --format html -o "$page"
exit "$status"
