package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

func addCommand() *command {
	own := archiveFlags(
		textFlag("date", "", "the entry's `DATE`; by default the log's own, or else its file time"),
		listFlag("label", "a label, as `KEY=VALUE`; entries with the same labels form a series; repeatable"),
		textFlag("commit", "", "the commit `REV` that was profiled; unlike a label, it starts no new series").emptyMeans("none"),
	)
	return &command{
		Name: "add", Usage: "store each log or profile as an entry, and print its ID", ArgsUsage: "-a ARCHIVE LOG|PROFILE...",
		Description: examples("The archive is made if need be. The same samples with the same date and labels\nare one entry, so a job can retry. That entry keeps the best of every copy.",
			"mkgmon archive add -a profiles --date yesterday --label host=web1 --commit 3f9c2ab perf.data"),
		Operands: []param{operand("LOG or PROFILE", readsInput)},
		Flags:    inputFlags(slices.Concat(own, sampleFlags(), keepFlags(), gmonFlags())...),
		Action:   action((*values).addOptions, runAdd),
	}
}

func (v *values) commit() string {
	commit := strings.TrimSpace(v.String("commit"))
	if !isOneLine(commit) {
		v.reject("commit", commit, "give one line of text, such as a hash or a tag")
	}
	return commit
}

func isOneLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

type addOptions struct {
	paths   []string
	archive string
	input   collect.Options
	gmon    func(profdir.Options) profdir.Options
	keep    annotate.KeepOptions
	night   archive.Night // all but its profile
}

func (v *values) addOptions() addOptions {
	return addOptions{
		paths: v.operands(1, -1), archive: v.location("archive"), input: v.sampleOptions(), gmon: v.gmonOptions(), keep: v.keepOptions(),
		night: archive.Night{Date: v.span("date").Start, Labels: v.labels(), Commit: v.commit()},
	}
}

func runAdd(ctx context.Context, env *environment, o addOptions) (failures error) {
	for _, path := range o.paths { // one host's bad log does not cost the others their night
		err := addOne(ctx, env, path, o)
		failures = errors.Join(failures, err)
		if archive.IsUnusable(err) {
			break
		}
	}
	return failures
}

func addOne(ctx context.Context, env *environment, path string, o addOptions) error {
	defer env.keepTarball(&o.input.Locate)()
	loaded, err := env.readAndWarn(ctx, input.Source{Name: path}, o.input)
	if err != nil {
		return err
	}
	night, source := o.night, fromFlag
	night.Dir = loaded.Dir
	if loaded.IsStored {
		night.Dir, err = selectStored(ctx, env, path, loaded.Dir, o.input)
		if err != nil {
			return err
		}
	}
	night.Profile, err = env.keep(ctx, latestDate(loaded), night.Profile, o.keep, o.input.Locate)
	if err != nil {
		return err
	}
	night.Options = o.gmon(night.Options)
	if night.Date.IsZero() {
		night.Date, source = dateFrom(loaded.FileTime, night.Profile.Logs)
		night.DatedByArrival = source != fromLog
	}
	if input.IsReference(path) && source != fromLog && o.night.Date.IsZero() {
		return usagef("the log of %s has no date; give the new entry one with --date", path)
	}
	a, err := env.openArchive(ctx, o.archive, archive.Adding)
	if err != nil {
		return err
	}
	defer a.Close()
	done, err := a.Add(ctx, night)
	if err != nil {
		return err
	}
	sayAdded(env.console, path, done, source)
	if night.Commit != "" && night.Commit != done.Commit {
		env.warnf("entry %s keeps its commit %s; to give it %s, remove it and add it again", done.ID, done.Commit, night.Commit)
	}
	_, err = fmt.Fprintln(env.stdout, done.ID)
	return err
}

// selectStored applies to a profile what it can of the flags that choose a log's samples.
func selectStored(ctx context.Context, env *environment, path string, dir profdir.Dir, o collect.Options) (_ profdir.Dir, err error) {
	s := o.Filter.Selection
	if !s.IsAll() {
		warnOfMissedThreads(env.console, path, dir.Profile, s)
		dir.Profile, err = input.Select(ctx, path, dir.Profile, s)
		if err != nil {
			return dir, err
		}
	}
	if (o.NoTimeline || o.NoStacks) && dir.Profile.Timeline != nil {
		dir.Profile = dir.Profile.WithoutTimeline()
	}
	if o.NoStacks || o.NoLines || len(o.Filter.Events)+len(o.RenameEvents) > 0 {
		env.warnf("%s keeps its events, stacks and lines: --event, --rename-event, --no-stacks and --no-lines apply only to logs", path)
	}
	return dir, nil
}

// formatAddResult says what adding a night did.
func formatAddResult(done archive.AddResult) string {
	var said string
	switch {
	case done.IsNew:
		return "added as " + done.ID
	case done.Repaired:
		said = "mended " + done.ID
	case len(done.Gained) > 0:
		said, done.Gained = fmt.Sprintf("added %s to %s", done.Gained[0], done.ID), done.Gained[1:]
	default:
		return "already stored as " + done.ID
	}
	if len(done.Gained) > 0 {
		said += " (also added " + formatAspects(done.Gained) + ")"
	}
	return said
}

func formatAspects(aspects []archive.Aspect) string {
	words := make([]string, len(aspects))
	for i, r := range aspects {
		words[i] = string(r)
	}
	return english.WordSeries(words, "and")
}

// sayAdded says what became of a log or a profile, and where its date is from.
func sayAdded(con *console, path string, done archive.AddResult, source dateSource) {
	con.infof("%s: %s, %s, dated %s (%s)", path, formatAddResult(done), view.Plural(done.Samples, "sample"), dates.Format(done.Date), source)
	warnOfFuture(con, done.Entry)
	if done.Rebuilt {
		con.warnf("entry %s had lost a file, so it now has only the stacks, lines and timeline of this copy", done.ID)
	}
	if len(done.Skipped) > 0 {
		con.warnf("entry %s could not take %s from this copy, since a timeline fits only its own stacks; "+
			"to have both, add the log again with its binaries and without --no-timeline", done.ID, formatAspects(done.Skipped))
	}
}
