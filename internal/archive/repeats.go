package archive

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/totals"
)

// A run is an entry, and what has been read of it to tell whether it repeats another.
type run struct {
	Entry
	hasTotals, isDamaged bool
	// events and programs are nil if the entry cannot be read. Programs go by base
	// name, since a folder may be new each night.
	events   map[totals.EventKey]bool
	programs histogram
	// The rest is set by inspect. A damaged run has no processes.
	paths, processes, jitFunctions histogram
}

// A histogram counts samples by name.
type histogram map[string]uint64

// overlap returns the share of h's samples whose names other has too. It is 1 if h has none.
func (h histogram) overlap(other histogram) float64 {
	var all, shared uint64
	for name, samples := range h {
		all += samples
		if other[name] > 0 {
			shared += samples
		}
	}
	if all == 0 {
		return 1
	}
	return float64(shared) / float64(all)
}

const (
	// minOverlap leaves room for the short-lived processes that one run samples and the next does not.
	minOverlap = 0.9
	// minJITOverlap is lower, since a runtime names some functions anew in each run.
	minJITOverlap = 0.5
)

// repeats reports whether r ran the same thing as a better run. If r was cut
// short or has no samples, the better one may have more.
func (r *run) repeats(better *run) bool {
	return r.isWithin(better) && (!r.Complete || !r.hasSamples() || better.isWithin(r))
}

func (r *run) isWithin(other *run) bool {
	for event := range r.events {
		if !other.events[event] {
			return false
		}
	}
	return r.programs.overlap(other.programs) >= minOverlap && r.paths.overlap(other.paths) >= minOverlap &&
		r.jitFunctions.overlap(other.jitFunctions) >= minJITOverlap &&
		(other.isDamaged || r.processes.overlap(other.processes) >= minOverlap)
}

// hasSamples leaves out those that a filter dropped, if the totals can be read.
func (r *run) hasSamples() bool { return len(r.events) > 0 || r.events == nil && r.Samples > 0 }

var sharedLibrary = lazy.Regexp(`\.so(\.[\d.]+)?$`)

// programsOf returns the samples of each executable, under name(its path).
func programsOf(t totals.Totals, name func(string) string) histogram {
	programs := make(histogram)
	for _, event := range t.Events {
		for _, img := range event.Images {
			if !strings.HasPrefix(img.Path, "[") && !sharedLibrary().MatchString(img.Path) {
				all, _ := img.Sum()
				programs[name(img.Path)] += all.Samples
			}
		}
	}
	return programs
}

// readRuns reads the totals of entries, which are small and cached. It returns the runs by ID.
func (a *Archive) readRuns(ctx context.Context, entries []Entry) (map[string]*run, error) {
	receipts, err := a.allReceipts(ctx)
	if err != nil {
		return nil, err
	}
	runs := make(map[string]*run, len(entries))
	for _, e := range entries {
		runs[e.ID] = &run{Entry: e}
	}
	for _, receipt := range receipts { // an entry of format 2 does not say where its date is from
		if r, ok := runs[receipt.ID]; ok && receipt.Log == "" && receipt.fileTime().Equal(r.Date) {
			r.DatedByArrival = true
		}
	}
	return runs, parallel.For(ctx, a.concurrency(), len(entries), func(i int) error {
		r := runs[entries[i].ID]
		t, hasTotals, err := a.totalsOrProfile(ctx, r.Entry)
		if err != nil {
			return onlyOutage(err)
		}
		r.hasTotals, r.events, r.programs = hasTotals, make(map[totals.EventKey]bool), programsOf(t, path.Base)
		for _, event := range t.Events {
			r.events[event.EventKey] = true
		}
		return nil
	})
}

// totalsOrProfile computes an entry's totals from its profile if the stored ones cannot be read.
func (a *Archive) totalsOrProfile(ctx context.Context, e Entry) (t totals.Totals, areStored bool, err error) {
	t, err = a.totalsOf(ctx, e)
	if err == nil || isOutage(err) {
		return t, err == nil, err
	}
	dir, err := a.Profile(ctx, e)
	if err != nil {
		return t, false, err
	}
	return totals.Of(dir.Profile), false, nil
}

// inspect reads in full runs of which some may be removed as repeats.
func (a *Archive) inspect(ctx context.Context, runs []*run) error {
	var checked parallel.Once[object]
	for _, r := range runs {
		err := a.checkEntry(ctx, r.Entry, &checked)
		if isOutage(err) {
			return err
		}
		r.isDamaged = err != nil
		t, _, err := a.totalsOrProfile(ctx, r.Entry)
		if err != nil {
			return err
		}
		r.paths, r.jitFunctions = programsOf(t, path.Clean), jitFunctionsOf(t)
		if !r.isDamaged {
			err = a.inspectProfile(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func jitFunctionsOf(t totals.Totals) histogram {
	functions := make(histogram)
	for _, event := range t.Events {
		for _, img := range event.Images {
			if img.Path != totals.JITPath {
				continue
			}
			for _, f := range img.Functions {
				functions[f.Name] += f.Samples
			}
		}
	}
	return functions
}

func (a *Archive) inspectProfile(ctx context.Context, r *run) error {
	dir, err := a.Profile(ctx, r.Entry)
	if err != nil {
		return err
	}
	r.DatedByArrival, r.processes = r.mayBeDatedByArrival(dir), make(histogram)
	comms := hashedComms(dir.Profile)
	for _, event := range dir.Profile.Events {
		if err := event.EachStack(func(s profile.Stack) { r.processes[comms[s.Comm]] += s.Samples }); err != nil {
			return entryError(r.Entry, err)
		}
	}
	return nil
}

// mayBeDatedByArrival also suspects an entry from before format 3, which does not say where its
// date is from, if its logs have none. A date on the full minute is taken for one that a user gave.
func (e Entry) mayBeDatedByArrival(dir profdir.Dir) bool {
	isDated := slices.ContainsFunc(dir.Profile.Logs, func(l profile.Log) bool { return !l.Recorded.IsZero() })
	return e.DatedByArrival || dir.Format() < 3 && !isDated && e.Date.Second() != 0
}
