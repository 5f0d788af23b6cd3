package main

import (
	"cmp"
	"debug/elf"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/symbol"
)

func (b *bench) convertCases() []benchCase {
	zstd := b.scripted("zstd.data", record+"-z -F 4000 -g -- "+smallBuild)
	const withDWARF = record + "-F 4000 -m 4096 --call-graph dwarf -- sh -c 'until [ $(stat -c %s new.data) -gt 200000000 ]; do "
	compiler := b.scripted("compiler.data", withDWARF+"g++ -O2 -c work.cpp; done'")
	processes := b.scripted("processes.data", record+"-F 4000 -g -- sh -c 'for i in $(seq 20000); do /bin/true; done'")
	limited := contender{"convert, 256 open files", "prlimit --nofile=256 " + convert.script}
	noTimeline := contender{"convert --no-timeline", convertTo + "--no-timeline LOG"}
	oneCore := contender{"convert, one core", "taskset -c 0 " + convert.script}
	// What two cores make of two separate conversions is the most that they can make of one.
	twice := contender{"two at once, one core each", "sh -c 'mkdir out; for core in 0 1; do taskset -c $core " + convertTo + "-o out/$core LOG & done; wait'"}

	return []benchCase{
		{"Converting three seconds of a C program", b.ordinaryLog},
		{"Converting a large Go build", b.on(b.largeLog(), 2, convert, noStacks, noTimeline, perfFlat, plainRead)},
		{"Converting a small Go build", b.on(b.smallLog(), 2, convert, noStacks, perfFlat, perfGraph)},
		{"Converting a small Go build, without a build-id cache", b.on(b.smallLog(), 2, uncached(convert), uncached(noStacks), uncached(perfFlat))},
		{"Converting a small Go build, recorded with -z", b.on(zstd, 2, convert, noStacks, perfFlat)},
		{"Converting DWARF stacks of g++", b.on(compiler, 1, convert, oneCore, twice, perfGraph)},
		{"Converting 20,000 short-lived processes", b.on(processes, 2, convert, noStacks, perfFlat)},
		{"Converting three million distinct stacks, synthetic", b.on(b.distinct(), 2, convert, noStacks, perfFlat)},
		{"Converting 2,000 images, synthetic", b.on(b.manyImages(), 1, limited, perfFlat)},
		{"Converting the large build, retold as a synthetic hwpmc log", b.bothKinds},
		{"Memory as the small build is stretched", b.flatMemory},
		{"An image of 150,000 symbols", func() error { return b.symbolLoad(b.library(150_000)) }},
	}
}

// uncached has c read /proc/kallsyms, as it must where perf has kept no copy.
func uncached(c contender) contender {
	return contender{c.name + ", no cache", strings.ReplaceAll(c.script, "$DIR/.debug", "$DIR/"+emptyDir)}
}

// ordinaryLog has samples in the kernel and in libc, whose debug file should be installed.
func (b *bench) ordinaryLog() error {
	log := b.scripted("ordinary.data", `sed 's/CLOCKS_PER_SEC \* 0.4/CLOCKS_PER_SEC * 3/' work.c >ordinary.c; gcc -O2 -g -fno-omit-frame-pointer -o ordinary ordinary.c; `+
		record+"-F 4000 -g -- ./ordinary")
	if err := b.on(log, 2, convert, uncached(convert), perfFlat, uncached(perfFlat))(); err != nil {
		return err
	}
	size, err := treeSize(b.profileOf(log).name)
	fmt.Printf("\nIts profile has %s.\n", humanize.Bytes(uint64(size)))
	return err
}

// flatMemory repeats a log. That adds no stacks, so its times say little.
func (b *bench) flatMemory() error {
	fmt.Println("| Stretched | Log | convert, peak MiB | --no-stacks |\n|--:|--:|--:|--:|")
	for _, times := range []int{20, 200} {
		in := b.stretched(b.smallLog(), times)
		size, err := sizeOf(in)
		if err != nil {
			return err
		}
		results, err := b.measure(in.name, convert, noStacks)
		if err != nil {
			return err
		}
		fmt.Printf("| %d times | %s | %d | %d |\n", times, humanize.Bytes(uint64(size)), results[0].peakMiB(), results[1].peakMiB())
	}
	return nil
}

func (b *bench) bothKinds() error {
	perfLog := b.largeLog()
	pmc := retold(perfLog)
	if err := b.describe(pmc); err != nil {
		return err
	}
	return b.compare(perfLog.name+" "+pmc.name, 1,
		contender{"convert, hwpmc", convertTo + "--sysroot / " + pmc.name}, contender{"convert, perf", convertTo + perfLog.name})
}

func (b *bench) symbolLoad(library input) error {
	path, err := library.path()
	if err != nil {
		return err
	}
	loaders := []func() error{
		func() error { _, err := symbol.ReadTable(path); return err },
		func() error {
			f, err := elf.Open(path)
			if err != nil {
				return err
			}
			defer f.Close()
			symbols, err := f.Symbols()
			slices.SortFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
			return err
		},
	}
	var times [2][]time.Duration
	for i := range 6 * b.rounds {
		runtime.GC()
		start := time.Now()
		if err := loaders[i%2](); err != nil {
			return err
		}
		times[i%2] = append(times[i%2], time.Since(start))
	}
	ours, theirs := median(times[0]).Seconds(), median(times[1]).Seconds()
	fmt.Printf("Loading takes %.1f ms. debug/elf's Symbols and a sort take %.1f times as long.\n", 1000*ours, theirs/ours)
	return nil
}
