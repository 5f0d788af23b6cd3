// Package collect is the pipeline from logs to a profile. It reads each log
// once, counting samples by image and offset, and only then looks for names.
package collect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/process"
)

// Options says how to convert. The zero value is the default.
type Options struct {
	// Name, if set, is what to call a log that lies in a temporary folder.
	Name         string
	Locate       locate.Options
	Filter       Filter
	RenameEvents map[string]string
	NoStacks     bool
	NoLines      bool
	// NoTimeline follows from NoStacks, and from converting several logs.
	NoTimeline bool
	// PMCVersion and PMCWordSize are as in pmclog.Options.
	PMCVersion, PMCWordSize int

	Jobs        int   // the logs that are read at once
	StackBudget int64 // shared by them
	Limits      limit.Set
	Stdin       io.Reader
	// OnProgress, if set, is told now and then how many bytes of the logs have been read.
	OnProgress func(read, total int64)
	// IsOther and Import, if set, recognise and convert the inputs that are no logs.
	// Import returns the profile, and fills in the rest of result.
	IsOther func(head []byte) bool
	Import  func(ctx context.Context, path string, content io.Reader, resolver *symbol.Resolver, result *Result) (*profile.Profile, error)

	bytesRead *atomic.Int64
}

func (o *Options) skipsLines() bool { return o.NoLines || o.NoStacks }

func (o *Options) needsTimeline() bool { return !o.NoTimeline || !o.Filter.Time.IsWhole() }

// A Result is a profile, and what the user should know of how it was made.
type Result struct {
	Profile *profile.Profile
	// Warnings are about the logs, and Notes about their images.
	Warnings []error
	Notes    []symbol.Note
	// Mapped has the path of every image in the logs, sampled or not, in order.
	Mapped []string
}

// Logs converts the logs at paths to one profile.
func Logs(ctx context.Context, paths []string, options Options) (*Result, error) {
	options.Locate.Limits = options.Limits
	resolver, err := symbol.NewResolver(ctx, options.Locate)
	if err != nil {
		return nil, err
	}
	defer resolver.Close()
	return LogsWith(ctx, resolver, paths, options)
}

// LogsWith is Logs for a caller that goes on to read the files which resolver found.
func LogsWith(ctx context.Context, resolver *symbol.Resolver, paths []string, options Options) (*Result, error) {
	options.StackBudget = cmp.Or(options.StackBudget, profile.DefaultStackBudget)
	options.NoTimeline = options.NoTimeline || options.NoStacks || len(paths) > 1
	progress := startProgress(paths, options.OnProgress)
	defer progress.stop()
	options.bytesRead = &progress.read

	jobs := max(1, min(options.Jobs, len(paths)))
	results := make([]Result, len(paths))
	sum := profile.Sum{StackBudget: options.StackBudget}
	var adding sync.Mutex
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	for i, path := range paths {
		group.Go(func() error {
			p := &pass{Options: &options, ctx: running, resolver: resolver, path: path, table: process.NewTable(), fileHints: newFileHints()}
			converted, err := p.convert(options.StackBudget/int64(jobs), &results[i])
			if err != nil {
				return fmt.Errorf("%s: %w", cmp.Or(options.Name, path), err)
			}
			adding.Lock()
			defer adding.Unlock()
			return sum.Add(running, converted)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	progress.complete()
	all := &Result{}
	for i, r := range results {
		for _, warning := range r.Warnings {
			all.Warnings = append(all.Warnings, fmt.Errorf("%s: %w", cmp.Or(options.Name, paths[i]), warning))
		}
		all.Notes, all.Mapped = append(all.Notes, r.Notes...), append(all.Mapped, r.Mapped...)
	}
	slices.Sort(all.Mapped)
	all.Mapped = slices.Compact(all.Mapped)
	var err error
	all.Profile, err = sum.Total(ctx)
	return all, err
}

// A Filter says which samples to keep. An empty list keeps all.
type Filter struct {
	Events []string
	// Selection.Time is measured in each log on its own.
	profile.Selection
}

func (f *Filter) selectsTasks() bool { return len(f.Comms)+len(f.PIDs)+len(f.TIDs)+len(f.CPUs) > 0 }

func (f *Filter) keepsTask(e *process.Event, table *process.Table, comm intern.ID) bool {
	has := func(list []int32, value int32) bool { return len(list) == 0 || slices.Contains(list, value) }
	isCalled := func(name intern.ID) bool { return profile.CommMatches(f.Comms, table.Names().String(name)) }
	return has(f.PIDs, e.PID) && has(f.TIDs, e.TID) && has(f.CPUs, e.CPU) &&
		(isCalled(comm) || isCalled(table.ProcessName(e.PID, e.TID)))
}
