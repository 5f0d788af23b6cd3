#!/bin/sh
# Ingests INBOX into ARCHIVE as a Slurm job array of N shards, waits, and fails if a shard did.
# Further arguments go to mkgmon archive ingest. Set sbatch's own variables, such as
# SBATCH_PARTITION and SBATCH_TIMELIMIT, to place the jobs. Every node needs mkgmon on
# its PATH, and must see the inbox and the current folder under the same paths.
set -eu
usage() { echo "usage: slurm-ingest.sh ARCHIVE INBOX N [OPTION...]" >&2; exit 2; }
[ $# -ge 3 ] && [ -n "$1" ] && [ -n "$2" ] || usage
archive=$1 inbox=$2 shards=$3
shift 3
case $shards in '' | 0* | *[!0-9]*) usage ;; esac

work=$(mktemp -d .mkgmon-ingest.XXXXXX) # hidden, in case the current folder is in the inbox
trap 'rm -rf "$work"' EXIT
trap 'scancel --name "$work"; exit 1' HUP INT TERM

# A shard that Slurm starts again only finds more logs known.
cat >"$work/shard.sh" <<'END'
#!/bin/sh
files=$1/$SLURM_ARRAY_TASK_ID shards=$2
shift 2
mkgmon archive ingest --shard "$SLURM_ARRAY_TASK_ID/$shards" -j "${SLURM_CPUS_ON_NODE:-1}" "$@" >"$files.out" 2>"$files.err" &&
	touch "$files.done"
END
# Slurm reads the whole path of its log as a pattern, the current folder included.
log=$(printf '%s\n' "$PWD/$work/slurm.err" | sed 's/[\\%]/\\&/g')
sbatch --wait --requeue --job-name "$work" --array "0-$((shards - 1))" --output "$log" --open-mode append \
	"$work/shard.sh" "$work" "$shards" -a "$archive" "$@" -- "$inbox" >&2 &
status=0
wait $! || status=1

show() { [ ! -f "$1" ] || cat "$1"; }
show "$work/slurm.err" >&2
if ! ls "$work"/*.out >/dev/null 2>&1; then
	echo "slurm-ingest.sh: no shard has run; if Slurm took the job, check that its nodes can write to this folder" >&2
	exit 1
fi
# sbatch's status says nothing of a shard that was cancelled before it started.
for shard in $(seq 0 $((shards - 1))); do
	show "$work/$shard.out"
	show "$work/$shard.err" >&2
	[ -f "$work/$shard.done" ] || { echo "slurm-ingest.sh: shard $shard of $shards failed" >&2; status=1; }
done
exit $status
