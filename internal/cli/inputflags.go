package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfod"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

const minStackBudget = 64 << 10

func budgetFlag() param {
	size := strings.ReplaceAll(humanize.IBytes(profile.DefaultStackBudget), " ", "")
	return textFlag("stack-budget", size, "the memory for stacks, as a `SIZE`; more go to a temporary file")
}

func logFlags() []param {
	hwpmc := rare("hwpmc logs:",
		textFlag("pmc-version", "", "read an hwpmc log as version `N` (1 to 3, 9 or 10), whatever it says"),
		textFlag("pmc-word-size", "", "read an hwpmc log as having words of `BYTES` (4 or 8)"),
	)
	var limits []param
	for i, l := range limit.All {
		limits = append(limits, textFlag(limitFlags[i], strconv.FormatInt(l.Default, 10), "refuse a log with more than `N` "+l.What))
	}
	return append(hwpmc, rare("Limits:", limits...)...)
}

// logOptions returns the options that logFlags set.
func (v *values) logOptions() collect.Options {
	o := collect.Options{PMCVersion: v.count("pmc-version"), PMCWordSize: v.count("pmc-word-size")}
	for i, flag := range limitFlags {
		o.Limits[i] = int64(v.count(flag))
	}
	if o.PMCWordSize == 32 || o.PMCWordSize == 64 {
		o.PMCWordSize /= 8
	}
	if !slices.Contains([]int{0, 4, 8}, o.PMCWordSize) {
		v.reject("pmc-word-size", v.String("pmc-word-size"), "use 4 or 8")
	}
	if !slices.Contains([]int{0, 1, 2, 3, 9, 10}, o.PMCVersion) {
		v.reject("pmc-version", v.String("pmc-version"), "use 1, 2, 3, 9 or 10")
	}
	return o
}

// inputFlags are those of every command that can be given a log.
func inputFlags(own ...param) []param {
	return slices.Concat(own, locateFlags(), logFlags(), rare("Limits:", budgetFlag()))
}

func (v *values) inputOptions() collect.Options {
	o := v.logOptions()
	o.Locate, o.StackBudget = v.locateOptions(), v.byteSize("stack-budget", minStackBudget)
	return o
}

func locateFlags() []param {
	return append([]param{
		pathListFlag("search", readsPath, "find binaries by build ID, then by name, in `PATH`: a folder or a perf archive tarball; repeatable"),
		pathFlag("sysroot r", readsPath, "", "find binaries under the recording machine's or container's root `DIR`, in place of /"),
		pathFlag("kernel k", readsPath, "", "`PATH` of the kernel image or its System.map, or of a folder with it and its modules"),
	}, rare("Finding symbols:",
		pathFlag("program", readsPath, "", "the ELF `FILE` that wrote a gmon.out, or a pprof file without names"),
		pathFlag("kallsyms", readsPath, "", "a copy of the recording machine's /proc/kallsyms, in `FILE`"),
		pathListFlag("jit-map", readsPair, "pair a recorded process with its map or jitdump file, as `PID=FILE`; repeatable"),
		pathFlag("buildid-dir", readsPath, "~/.debug", "perf's build-id cache `DIR`"),
		boolFlag("debuginfod", "ask the servers in DEBUGINFOD_URLS"),
	)...)
}

func (v *values) locateOptions() locate.Options {
	o := locate.Options{
		Program: v.path("program"), Sysroot: v.path("sysroot"), BuildIDDir: v.path("buildid-dir"),
		Kernel: v.path("kernel"), Kallsyms: v.path("kallsyms"), JITMaps: make(map[int32]string),
	}
	for _, place := range v.StringSlice("search") {
		o.Search = append(o.Search, input.ExpandHome(place))
	}
	for pid, file := range v.pairs("jit-map", "PID=FILE", strings.Cut) {
		n, err := strconv.ParseInt(pid, 10, 32)
		if err != nil {
			v.reject("jit-map", pid+"="+file, "write it as PID=FILE")
		}
		o.JITMaps[int32(n)] = input.ExpandHome(file)
	}
	if v.Bool("debuginfod") {
		o.Debuginfod = v.debuginfod()
	}
	return o
}

func (v *values) debuginfod() *debuginfod.Client {
	client, err := debuginfod.FromEnv()
	if errors.Is(err, debuginfod.ErrNoServers) {
		v.failf("--debuginfod needs DEBUGINFOD_URLS to hold the address of a server")
	} else if err != nil {
		v.failf("%w", err)
	}
	return client
}

// guardFilesOf keeps outputs off the binaries, debug files and maps that a search found.
func (env *environment) guardFilesOf(notes []symbol.Note) {
	for _, note := range notes {
		env.guard.reads(note.Files...)
	}
}

func sampleFlags() []param {
	return append(sampleSelectionFlags(), under("Choosing samples:",
		listFlag("event", "keep only the event `NAME`; repeatable"),
		listFlag("rename-event", "rename an event, as `OLD=NEW`; repeatable"),
		boolFlag("no-stacks", "histograms only: skip call chains, source lines and the timeline"),
		boolFlag("no-timeline", "skip each sample's time, thread and CPU, for a smaller profile"),
		boolFlag("no-lines", "skip source lines and inlined functions"),
	)...)
}

// sampleOptions returns the options that inputFlags and sampleFlags set.
func (v *values) sampleOptions() collect.Options {
	o := v.inputOptions()
	o.NoStacks, o.NoLines, o.RenameEvents = v.Bool("no-stacks"), v.Bool("no-lines"), v.pairs("rename-event", "OLD=NEW", cutLast)
	o.NoTimeline = v.Bool("no-timeline")
	o.Filter = collect.Filter{Events: v.names("event"), Selection: v.sampleSelection()}
	return o
}

// cutLast serves names such as cpu/event=0x3c/, which have the separator in them.
func cutLast(s, separator string) (before, after string, found bool) {
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[:i], s[i+len(separator):], true
	}
	return s, "", false
}
