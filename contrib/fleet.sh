#!/bin/sh
# Archives every INBOX/HOST/*.data under the label host=HOST, on all cores.
# Each host's folder is also searched for its binaries. A second run adds only what is new.
set -eu
[ $# -eq 2 ] || { echo "usage: fleet.sh ARCHIVE INBOX" >&2; exit 2; }
archive=$(realpath -m "$1")
cd "$2"
find -- * -mindepth 1 -maxdepth 1 -name '*.data' -print0 |
	parallel -0 -q --tag mkgmon archive add -a "$archive" --label 'host={//}' --search '{//}' '{}'
mkgmon archive verify -a "$archive"
