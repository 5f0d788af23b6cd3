package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/unwind"
)

const topImages = 5

// summarize says what a profile that was just written holds, what it lacks, and how to read it.
func summarize(con *console, path string, dir profdir.Dir, warnings []error, notes []symbol.Note) {
	if con.quiet {
		return
	}
	m := dir.Manifest()
	for _, e := range m.Events {
		summarizeEvent(con, e)
	}
	warnOfLogs(con, m.Logs, warnings)
	for _, warning := range dir.Profile.ModelWarnings() {
		con.warn(warning)
	}
	warnOfGauges(con, dir.Profile)
	warnOfImages(con, dir.Profile, notes)

	if len(m.Events) == 0 {
		con.infof("There are no samples. Wrote %s, with no events.", path)
		return
	}
	symbols, gmon := filesForGprof(m)
	if gmon == "" {
		con.infof("No sample that was kept falls in an image. Wrote %s, with no gmon files.", path)
		return
	}
	in := func(name string) string { return operandFor(filepath.Join(path, name)) }
	con.infof("Wrote %s. To read it:", path)
	con.infof("  gprof %s %s", in(symbols), in(gmon))
	con.infof("  mkgmon report %s", in("."))
	if filepath.Base(gmon) != gprof.GmonName {
		con.infof("It was stored with a gmon file for each image only. To give gprof the whole program:")
		con.infof("  mkgmon export --format gprof -o DIR %s", in("."))
	}
	if n := countPrograms(dir.Profile); n > 1 {
		con.infof("It has %d programs. To give gprof one of them:", n)
		con.infof("  mkgmon report --by comm %s", in("."))
		con.infof("  mkgmon export --format gprof --comm NAME -o DIR %s", in("."))
	}
}

// filesForGprof returns those of the busiest event. An entry that was stored
// without files for the whole program has those of its busiest image.
func filesForGprof(m profdir.Manifest) (symbols, gmon string) {
	e := slices.MaxFunc(m.Events, func(a, b profdir.ManifestEvent) int { return cmp.Compare(a.Kept(), b.Kept()) })
	if e.Gmon != "" || len(e.Images) == 0 {
		return e.Symbols, e.Gmon
	}
	img := slices.MaxFunc(e.Images, func(a, b profdir.ImageCost) int {
		return cmp.Or(min(a.Image.FuncCount, 1)-min(b.Image.FuncCount, 1), cmp.Compare(a.Samples, b.Samples))
	})
	return img.Symbols, img.Gmon
}

// countPrograms counts the names of sampled processes. Only a timeline tells those from the names of threads.
func countPrograms(p *profile.Profile) int {
	names := make(map[string]bool)
	if p.Timeline != nil {
		for _, t := range p.Timeline.Threads {
			names[t.Process] = true
		}
	} else {
		for _, e := range p.Events {
			if e.EachStack(func(s profile.Stack) { names[p.Comms[s.Comm]] = true }) != nil {
				return 0 // the profile is written, and this is only for a hint
			}
		}
	}
	delete(names, "perf-exec") // perf's name for its child, until that starts the program
	return len(names)
}

func summarizeEvent(con *console, e profdir.ManifestEvent) {
	line := e.Name + ": " + view.Cost(profile.Cost{Samples: e.Samples, Weight: e.Weight}, e.Unit)
	if e.Kept() > 0 {
		line += ", " + view.Percent(e.Mapped(), e.Kept()) + " mapped"
	}
	con.infof("%s", line)
	images := slices.SortedStableFunc(slices.Values(e.Images), func(a, b profdir.ImageCost) int { return cmp.Compare(b.Weight, a.Weight) })
	for _, img := range images[:min(len(images), topImages)] {
		con.infof("  %7s %11s  %s", view.Percent(img.Weight, e.Weight), view.Count(img.Samples), img.Path)
	}
	if rest := len(images) - topImages; rest > 0 {
		con.infof("  and %s", view.Plural(uint64(rest), "more image"))
	}
	if len(e.Unattributed) > 0 {
		con.infof("  unattributed: %s", view.Counts(e.Unattributed))
	}
	if len(e.Truncated) > 0 {
		con.infof("  stacks that end early: %s", view.Counts(e.Truncated))
	}
	if n := e.Truncated[string(unwind.CopyTooSmall)]; n > 0 {
		con.infof("  a larger stack copy would complete %s of the stacks: record with --call-graph dwarf,SIZE (at most 65528)", view.Percent(n, e.Kept()))
	}
}

func warnOfLogs(con *console, logs []profile.Log, warnings []error) {
	for _, warning := range view.LogWarnings(logs) {
		con.warn(warning)
	}
	con.warnAll(warnings)
}

func warnOfGauges(con *console, p *profile.Profile) {
	for _, e := range p.Events {
		if len(p.Logs) > 1 && profile.IsGauge(e.Name) {
			con.warnf("%s is a gauge, so this is the sum of %d snapshots, and no level at any one time", e.Name, len(p.Logs))
		}
	}
}

// maxListed is how many images are named for one kind of trouble, without -v.
const maxListed = 30

// warnOfImages lists the images whose names are lacking or in doubt, by what would mend them.
func warnOfImages(con *console, p *profile.Profile, notes []symbol.Note) {
	stripped := passOnNotes(con, notes)
	samples, nameless := make(map[*profile.Image]uint64), make(map[*profile.Image]uint64)
	for _, e := range p.Events {
		for _, self := range e.Self {
			l := &p.Locations[self.Location]
			samples[l.Image] += self.Samples
			if l.Func.Size == 0 {
				nameless[l.Image] += self.Samples
			}
		}
	}
	isAllGmon := p.HasKind(profile.Gmon) && !slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return l.Kind != profile.Gmon })
	var troubles []string
	images := make(map[string][]*profile.Image)
	for _, img := range slices.SortedStableFunc(slices.Values(p.Images), func(a, b *profile.Image) int { return cmp.Compare(samples[b], samples[a]) }) {
		trouble := troubleOf(img, stripped[img.Path] && nameless[img] > 0)
		if isAllGmon && (!img.Status.Found() || !stripped[img.Path]) {
			continue // its reader has checked it, and said what it found
		}
		if trouble != "" && (samples[img] > 0 || img.LacksFile()) {
			images[trouble] = append(images[trouble], img)
			if len(images[trouble]) == 1 {
				troubles = append(troubles, trouble)
			}
		}
	}
	for _, trouble := range troubles {
		con.warnf("%s:", trouble)
		for i, img := range images[trouble] {
			if i == maxListed && !con.verbose {
				con.infof("  and %d more, which -v lists", len(images[trouble])-i)
				break
			}
			con.infof("  %s (%s)", img.Path, describeImage(img, samples[img]))
		}
	}
}

// passOnNotes prints each warning once, and returns the paths of the stripped images.
func passOnNotes(con *console, notes []symbol.Note) map[string]bool {
	stripped, said := make(map[string]bool), make(map[string]bool)
	for _, note := range notes {
		stripped[note.Path] = stripped[note.Path] || note.Stripped
		for _, step := range note.Trace {
			con.verbosef("%s: %s", note.Path, step)
		}
		for _, warning := range note.Warnings {
			text := advised(warning)
			if !said[text] {
				said[text] = true
				con.warnf("%s: %s", note.Path, strings.TrimPrefix(text, note.Path+": "))
			}
		}
	}
	return stripped
}

func describeImage(img *profile.Image, samples uint64) string {
	role := view.Plural(samples, "sample")
	if samples == 0 {
		role = "only a caller"
	}
	if img.BuildID == "" || img.Status == profile.Unverified {
		return role
	}
	return fmt.Sprintf("%s, build ID %s", role, img.BuildID)
}

// troubleOf says what is wrong with an image's names and what would mend it, or returns "".
func troubleOf(img *profile.Image, lacksLocalNames bool) string {
	const later = ", here or later to mkgmon symbolize"
	switch {
	case img.NamesOnly:
		return ""
	case img.Kind == image.Memory:
		return "no names, since there is no file behind this memory (missing)"
	case isUnknownLinker(img):
		return "no names, since only its program says which run-time linker this is (missing); give both with " + flagsFor(img) + later
	case img.Status.Found() && lacksLocalNames:
		return "stripped, so some code has no names; give the debug files with --search, or use --debuginfod"
	case img.Status == profile.Unverified && img.System == "linux" && img.Kind == image.Binary && img.BuildID != "":
		return "unverified: the log cannot prove that the files found are the recorded ones; perf record --buildid-mmap would"
	case img.Status == profile.Unverified:
		return "unverified: nothing can prove that the files found are the recorded ones"
	case img.Status == profile.Verified:
		return ""
	case img.Status == profile.Mismatch:
		return "no names, since the files found are not the recorded ones (mismatch); give those with " + flagsFor(img) + later
	}
	return "no names, since no file was found (missing); give it with " + flagsFor(img) + later
}

func isUnknownLinker(img *profile.Image) bool {
	_, _, is := elflayout.ProgramOf(img.Path, img.File)
	return is
}

func flagsFor(img *profile.Image) string {
	switch isKernel := img.Kind == image.Kernel || img.Kind == image.Module; {
	case isKernel && img.System == "linux":
		return "--kallsyms, --kernel or --search"
	case isKernel:
		return "--kernel or --sysroot"
	case img.Kind == image.JIT:
		return "--jit-map PID=FILE or --search"
	case img.Kind == image.VDSO:
		return "--search or --buildid-dir"
	}
	return "--search or --sysroot"
}
