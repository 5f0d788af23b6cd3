package cli

import (
	"context"
	"os"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// inputOptions adds what only the command has: standard input, a default archive, and buckets.
func (env *environment) inputOptions(o collect.Options) input.Options {
	o.Stdin = env.stdin
	return input.Options{Options: o, DefaultArchive: os.Getenv(archiveVariable), OpenArchive: env.openArchive, KeepUnpacked: env.keepUnpacked}
}

// keepTarball adds the next tarball that is read to places, until release is called.
// It is for a command that opens binaries once it has its profile.
func (env *environment) keepTarball(places *locate.Options) (release func()) {
	kept := input.Unpacked{Close: func() {}}
	env.keepUnpacked = func(u input.Unpacked) {
		kept, places.Tarball, env.keepUnpacked = u, u.Options.Locate.Tarball, nil
	}
	return func() { kept.Close() }
}

func (env *environment) checkStdin(sources ...input.Source) error {
	if slices.Contains(sources, input.Source{Name: "-"}) && isTerminal(env.stdin) {
		return usagef("standard input is a terminal; pipe a log in, or name its file")
	}
	return nil
}

// read returns the sum of the sources. It leaves the warnings about logs and
// images to the caller, which may have a summary to put them in.
func (env *environment) read(ctx context.Context, o collect.Options, sources ...input.Source) (*input.Result, error) {
	if err := env.checkStdin(sources...); err != nil {
		return nil, err
	}
	draw, erase := env.progressBar()
	o.OnProgress = draw
	result, err := input.Load(ctx, sources, env.inputOptions(o))
	erase()
	if err != nil {
		return nil, err
	}
	env.guardFilesOf(result.Notes)
	for _, e := range result.Entries {
		warnOfDamage(env.console, e.Skipped)
		env.verbosef("%s is entry %s, dated %s", e.Reference, e.ID, dates.Format(e.Date))
		if !e.Complete {
			env.warnf(incompleteWarning, e.Name)
		}
	}
	if n := len(result.Entries); n > 1 {
		env.infof("%s is the sum of %d entries.", result.Entries[0].Reference, n)
	}
	return result, nil
}

const incompleteWarning = "%s is from an incomplete log, so its costs are understated"

// readAndWarn reads one source, and prints every warning about it.
func (env *environment) readAndWarn(ctx context.Context, source input.Source, o collect.Options) (*input.Result, error) {
	result, err := env.read(ctx, o, source)
	if err != nil {
		return nil, err
	}
	warnOfGauges(env.console, result.Profile)
	switch p := result.Profile; {
	case !result.IsStored:
		warnOfLogs(env.console, p.Logs, result.Warnings)
		warnOfImages(env.console, p, result.Notes)
	case result.Entries == nil && slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return !l.Complete }):
		env.warnf(incompleteWarning, source.Name)
	}
	return result, nil
}

// loadEvents returns the selected samples of a profile and their wanted events,
// for a command that shows them.
func loadEvents(ctx context.Context, env *environment, path string, options collect.Options, wanted []string, selection profile.Selection) (*input.Result, []*profile.Event, error) {
	loaded, err := env.readAndWarn(ctx, input.Source{Name: path}, options)
	if err != nil {
		return nil, nil, err
	}
	if len(loaded.Profile.Events) == 0 {
		env.warnf("%s has no samples", path)
	}
	warnOfMissedThreads(env.console, path, loaded.Profile, selection)
	p, events, err := input.SelectEvents(ctx, path, loaded.Profile, selection, wanted)
	if is[*profile.NothingSelectedError](err) && !selection.NeedsTimeline() {
		env.warn(err) // scripts count on an empty result for a process that did not run
		err = nil
	}
	loaded.Profile = p
	return loaded, events, err
}

func warnOfMissedThreads(con *console, name string, p *profile.Profile, s profile.Selection) {
	if s.MayMissThreads(p) {
		con.warnf("%s has no timeline, so --comm misses a process's threads that have other names; add those that report --by comm lists", name)
	}
}

// warnIfNoStacks is for a command that shows totals or callers.
func warnIfNoStacks(con *console, p *profile.Profile) {
	if p.HasKind(profile.Gmon) {
		con.warnf("a gmon.out has no stacks, so each function stands alone, and its total is only its own cost")
	}
}

// warnIfNoLines is for a command that was asked for lines or inlined functions.
func warnIfNoLines(con *console, p *profile.Profile) {
	if !slices.ContainsFunc(p.Locations, func(l profile.Location) bool { return len(l.Lines) > 0 }) {
		con.warnf("the profile has no source lines; they need code built with -g, and a conversion without --no-lines or --no-stacks")
	}
}
