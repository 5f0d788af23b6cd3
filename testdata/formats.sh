#!/bin/sh
# Stores the bundled recording as a profile and an archive, in the folder of a
# new format version: formats.sh 2. Those of released versions never change.
set -eu
cd "$(dirname "$0")"
mkdir "format-$1"
go run ../cmd/mkgmon convert -q --search demo -o "format-$1/profile" demo/perf.data
go run ../cmd/mkgmon archive add -q -a "format-$1/archive" --date 2026-01-02 --label host=demo --commit 3f9c2ab "format-$1/profile"
# A pack has a version of its own, in its name. It is kept to the demo's binary.
pack=pack-1.tar.zst
empty=$(mktemp -d)
[ -e $pack ] || go run ../cmd/mkgmon pack -q --search demo --sysroot "$empty" --buildid-dir "$empty" -o $pack demo/perf.data
rmdir "$empty"
