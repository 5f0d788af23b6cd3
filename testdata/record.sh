#!/bin/sh
# Makes demo/demo and demo/perf.data again. It needs root, clang, lld and perf
# on x86-64. It records user code only, in namespaces that give it a neutral
# host name and folder.
set -eu
cd "$(dirname "$0")/demo"
exec unshare --uts --mount sh -euc '
	here=$PWD
	hostname demo
	mount -t tmpfs tmpfs /opt
	mkdir /opt/demo
	cp demo.c "$(command -v perf)" /opt/demo
	cd /opt/demo
	clang -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -nostdlib -static \
		-fuse-ld=lld -Wl,--build-id=sha1 -o demo demo.c
	# Hiding these keeps the kernel out of the log.
	mount --bind /dev/null /proc/kallsyms
	mount -t tmpfs tmpfs /sys/kernel
	./perf record -q -N --no-bpf-event -k mono -e cpu-clock:u -F 1000 -g -o perf.data ./demo
	install -m 644 demo perf.data "$here"
'
