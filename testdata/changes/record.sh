#!/bin/bash
# Builds words.c with gcc -O2 and with other flags, and records each build by
# turns with the first. A change's table has a row for each function, with its
# samples in 12 old runs and 12 new ones, in the order of recording. truth.tsv
# has each change of CPU time: the median of 12 other turns, without perf.
# Needs mkgmon, perf and gcc.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

record() {
	perf record -q -N -e cpu-clock:u -F 3999 -o "$2.data" -- "$1/words" >/dev/null
	mkgmon report -q --format tsv "$2.data" >"$2.run"
}

seconds() {
	local TIMEFORMAT=%U
	{ time "$1/words" >/dev/null; } 2>&1
}

mkdir old new
gcc -O2 -o old/words "$here/words.c"
printf 'name\tflags\tpercent\n' >"$here/truth.tsv"
while read -r name flags; do
	# shellcheck disable=SC2086
	gcc $flags -o new/words "$here/words.c"
	for turn in $(seq -w 12); do
		record old "$turn-a"
		record new "$turn-b"
		echo "$(seconds old) $(seconds new)"
	done </dev/null | awk '{ print 100 * ($2 / $1 - 1) }' | sort -g >percents
	awk -v row="$name\t$flags" 'NR == 6 || NR == 7 { sum += $1 } END { printf "%s\t%+.1f\n", row, sum / 2 }' percents >>"$here/truth.tsv"
	awk -F '\t' '
		FNR == 1 { runs++; for (i = 1; i <= NF; i++) column[$i] = i; next }
		{ names[$column["function"]]; samples[$column["function"], runs] += $column["samples"] }
		END {
			for (name in names) {
				row = name
				for (run = 1; run <= runs; run++) row = row "\t" (samples[name, run] + 0)
				print row
			}
		}' ./*.run | sort >"$here/$name.tsv"
done <<-END
	same -O2
	O3 -O3
	protector -O2 -fstack-protector-all
	renamed -O2 -Ddistance=levenshtein -Dintern=find_word
	Os -Os
	Og -Og
	no-inline -O2 -fno-inline
	trapv -O2 -ftrapv
	few-buckets -O2 -DBUCKETS=512
END
