package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/symbol/unwind"
	"github.com/mkgmon/mkgmon/perfdata"
	"github.com/mkgmon/mkgmon/pmclog"
	"github.com/mkgmon/mkgmon/process"
)

// convert returns the log's profile, and fills in the rest of result.
func (p *pass) convert(stackBudget int64, result *Result) (*profile.Profile, error) {
	if err := context.Cause(p.ctx); err != nil {
		return nil, err
	}
	file, err := logfile.Open(p.ctx, p.path, logfile.Options{Stdin: p.Stdin, Limits: p.Limits, Progress: p.bytesRead, IsOther: p.IsOther})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Kind == logfile.Other {
		return p.Import(p.ctx, cmp.Or(p.Name, p.path), file.Pipe, p.resolver, result)
	}
	p.reader, err = p.newReader(file)
	if err != nil {
		return nil, err
	}
	defer p.reader.Close()
	defer p.preloading.Wait()
	p.isLive = file.Pipe != nil

	builder := profile.NewBuilder(stackBudget)
	p.stacks = newStackCounter(builder, p.needsTimeline())
	damage, err := p.run()
	p.stacks.finish()
	defer p.stacks.wait()
	if err != nil {
		return nil, err
	}
	if err := p.checkSizes(); err != nil {
		return nil, err
	}
	whole, notes, err := p.build(builder, p.describeLog(file, damage))
	if err != nil {
		return nil, err
	}
	result.Notes, result.Warnings = notes, append(p.warnings(), stackWarnings(whole)...)
	for id := range p.table.Images().Len() {
		result.Mapped = append(result.Mapped, p.table.Images().Identity(image.ID(id)).Path)
	}
	return p.selectTime(whole, result)
}

// selectTime applies Filter.Time, whose bounds are known only once the whole log is read.
func (p *pass) selectTime(whole *profile.Profile, result *Result) (*profile.Profile, error) {
	selection := profile.Selection{Time: p.Filter.Time}
	part, err := whole.Select(p.ctx, selection)
	if err != nil {
		return nil, err
	}
	if err := whole.CheckSelected(selection, part.Events); err != nil {
		result.Warnings = append(result.Warnings, err)
	}
	for i, e := range part.Events {
		if len(e.Branches) < len(whole.Events[i].Branches) {
			result.Warnings = append(result.Warnings, ErrBranchesLost)
			break
		}
	}
	if p.NoTimeline {
		return part.WithoutTimeline(), nil
	}
	return part, nil
}

func (p *pass) newReader(file *logfile.Log) (reader, error) {
	if file.Kind == logfile.PMCLog {
		return pmclog.NewReader(file.File, file.File.Size(), pmclog.Options{
			SkipChains: p.NoStacks, UnorderedSamples: true,
			Version: p.PMCVersion, WordSize: p.PMCWordSize, MaxEvents: p.Limits.Of(limit.Events),
			Locate: func(identity image.Identity) string {
				return p.resolver.Find(p.ctx, locate.Request{Identity: identity, Origin: locate.Origin{System: "freebsd"}}).Image
			},
		})
	}
	options := perfdata.Options{
		SkipChains: p.NoStacks, UnorderedSamples: true, MaxEvents: p.Limits.Of(limit.Events), MaxExpansion: p.Limits.Of(limit.Expansion),
		BeforeReuse: p.unwindWaiting,
	}
	if file.Pipe != nil {
		return perfdata.NewPipeReader(file.Pipe, options)
	}
	return perfdata.NewReader(file.File, file.File.Size(), options, file.Threads...)
}

func (p *pass) describeLog(file *logfile.Log, damage *process.DamageError) profile.Log {
	r := p.reader.Recording()
	log := profile.Log{
		Path: cmp.Or(p.Name, p.path), Kind: string(file.Kind), Complete: damage == nil && file.Damage == nil, Recorded: r.Start,
		Host: r.Host, CPU: r.CPU, KernelRelease: r.Release, FilterDrops: r.FilterDrops,
		LostRecords: r.LostRecords, LostSamples: r.LostSamples, Throttles: r.Throttles, Skipped: r.Skipped, NoLines: p.skipsLines(),
	}
	switch {
	case damage != nil && file.Damage != nil:
		log.Fault = fmt.Sprintf("%v (%v)", damage, file.Damage)
	case damage != nil:
		log.Fault = damage.Error()
	case file.Damage != nil:
		log.Fault = file.Damage.Error()
	}
	return log
}

// ErrNoCPUs warns that Filter.CPUs was applied to samples without one.
var ErrNoCPUs = errors.New("its samples do not say which CPU they are from")

// ErrBranchesLost warns that Filter.Time was applied to samples with branch stacks.
var ErrBranchesLost = errors.New("its branch stacks have no times, so a part of the recording has no arcs from them")

// A NoSuchEventError warns that Filter.Events keeps nothing of a log.
type NoSuchEventError struct{ Name string }

func (e *NoSuchEventError) Error() string {
	return fmt.Sprintf("it has no sample of the event %q", e.Name)
}

// warnings returns those of the log's reader, and the options that did not fit the log.
func (p *pass) warnings() []error {
	r := p.reader.Recording()
	var warnings []error
	for _, text := range r.Warnings {
		warnings = append(warnings, errors.New(text))
	}
	if p.cpuMissing {
		warnings = append(warnings, ErrNoCPUs)
	}
	if p.clock.untimed > 0 && p.clock.start != 0 {
		warnings = append(warnings, fmt.Errorf("it gives no usable time for %d of its samples, which the timeline puts at time 0", p.clock.untimed))
	}
	for _, old := range slices.Sorted(maps.Keys(p.RenameEvents)) {
		if !slices.ContainsFunc(r.Counters, func(c process.Counter) bool { return c.Name == old }) {
			warnings = append(warnings, fmt.Errorf("it has no event %q to rename", old))
		}
	}
	if len(p.Filter.Events) > 0 && !slices.ContainsFunc(p.counters, func(t *counterStats) bool { return t != nil && !t.excluded }) {
		warnings = append(warnings, &NoSuchEventError{p.Filter.Events[0]})
	}
	return warnings
}

// ErrNoMappings warns that a log does not say what code its samples are in.
var ErrNoMappings = errors.New("it has no mapping for any sample that was kept (no_mapping), so none falls in an image or has a name")

// stackWarnings returns what is wrong with a log's stacks as a whole.
func stackWarnings(p *profile.Profile) (warnings []error) {
	var mapped, unmapped, doubted uint64
	for _, e := range p.Events {
		doubted += e.Truncated[string(unwind.NoFramePointer)]
		for _, self := range e.Self {
			if l := &p.Locations[self.Location]; l.Image != nil {
				mapped++
			} else if l.Reason == profile.NoMapping {
				unmapped++
			}
		}
	}
	if mapped == 0 && unmapped > 0 {
		warnings = append(warnings, ErrNoMappings)
	}
	if doubted > 0 {
		warnings = append(warnings, fmt.Errorf("%d of its stacks are truncated, since ARM's kernel follows frame pointers only in code built with "+
			"-marm -mapcs-frame, and not in Thumb code; record with --call-graph dwarf", doubted))
	}
	return warnings
}
