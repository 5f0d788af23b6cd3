package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// load reads a profile directory or an archive's entries, or converts a log.
func (env *environment) load(ctx context.Context, path string, options collect.Options) (profdir.Dir, error) {
	if ref, ok := parseReference(path); ok {
		return loadReference(ctx, env, ref, options.StackBudget)
	}
	if isProfile(path) {
		dir, err := profdir.Open(path)
		if err == nil && slices.ContainsFunc(dir.Profile.Logs, func(l profile.Log) bool { return !l.Complete }) {
			env.warnf("%s is from an incomplete log, so its costs are understated", path)
		}
		return dir, err
	}
	result, err := env.collect(ctx, []string{path}, options)
	if err != nil {
		return profdir.Dir{}, err
	}
	warnIfAllFiltered(ctx, env, []string{path}, options, result)
	dir := profdir.Dir{Profile: result.Profile}
	warnOfLogs(env.console, result.Profile.Logs, result.Warnings)
	warnOfImages(env.console, dir.Profile, result.Notes)
	return dir, nil
}

// isProfile includes a damaged one, so that the error is about that.
func isProfile(path string) bool {
	_, manifestErr := os.Lstat(filepath.Join(path, profdir.ManifestName))
	_, symbolsErr := os.Lstat(filepath.Join(path, "symbols"))
	return path != "-" && (manifestErr == nil || symbolsErr == nil)
}

func (env *environment) collect(ctx context.Context, paths []string, options collect.Options) (*collect.Result, error) {
	if slices.Contains(paths, "-") && isTerminal(env.stdin) {
		return nil, usagef("standard input is a terminal; pipe a log in, or name its file")
	}
	draw, erase := env.progressBar()
	defer erase()
	options.Stdin, options.OnProgress = env.stdin, draw
	result, err := collect.Logs(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	env.guardFilesOf(result.Notes)
	return result, nil
}

// A reference is an operand of the form ARCHIVE@SELECTOR.
type reference struct{ archive, selector string }

func (r reference) String() string { return r.archive + "@" + r.selector }

// parseReference reports whether an operand names entries of an archive. A path
// that exists does not. Both halves may hold an @ of their own.
func parseReference(operand string) (reference, bool) {
	if _, err := os.Lstat(operand); err == nil || operand == "-" {
		return reference{}, false
	}
	if archive.IsURL(operand) {
		return splitURL(operand), true
	}
	for at, c := range operand {
		if c != '@' {
			continue
		}
		ref := reference{expandHome(operand[:at]), operand[at+1:]}
		if at == 0 {
			ref.archive = os.Getenv(archiveVariable)
		}
		isInName := isDir(operand[:at] + "@" + firstName(ref.selector))
		if !isInName && (isDir(ref.archive) || at == 0 && ref.archive != "") {
			return ref, true
		}
	}
	return reference{}, false
}

func isReference(operand string) bool {
	_, ok := parseReference(operand)
	return ok
}

// firstName returns a path's first name, which ends at a slash or an @.
func firstName(path string) string {
	if end := strings.IndexAny(path, "/@"); end >= 0 {
		return path[:end]
	}
	return path
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// splitURL splits at the last @ that comes before the selector's labels.
func splitURL(operand string) reference {
	first := strings.Index(operand, "@")
	if first < 0 {
		return reference{archive: operand}
	}
	end := len(operand)
	if label := strings.IndexAny(operand[first:], ",="); label >= 0 {
		end = first + label
	}
	at := strings.LastIndex(operand[:end], "@")
	return reference{operand[:at], operand[at+1:]}
}

// A run is one profile of those that an operand names.
type run struct {
	name  string
	entry archive.Entry // or zero
	load  func() (profdir.Dir, error)
}

// runs returns one run for a log or a profile, and one for each entry of a reference.
func runs(ctx context.Context, env *environment, operand string, options collect.Options) ([]run, error) {
	if ref, ok := parseReference(operand); ok {
		return runsOf(ctx, env, ref)
	}
	return []run{{name: operand, load: func() (profdir.Dir, error) { return env.load(ctx, operand, options) }}}, nil
}

// runsOf holds no lock when it returns, since the command may go on to wait for
// one, or for its reader. Each run takes its own.
func runsOf(ctx context.Context, env *environment, ref reference) ([]run, error) {
	if err := archive.CheckLocation(ref.archive); err != nil {
		return nil, usagef("%w", err)
	}
	selector, err := archive.ParseSelector(ref.selector)
	if err != nil {
		return nil, usagef("%s: %w", ref.archive, err)
	}
	a, err := env.openArchive(ctx, ref.archive, archive.Reading)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	entries, err := resolve(ctx, env, a, selector)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	var runs []run
	for _, e := range entries {
		name := reference{ref.archive, e.ID}.String()
		env.verbosef("%s is entry %s, dated %s", ref, e.ID, dates.Format(e.Date))
		if !e.Complete {
			env.warnf("%s is from an incomplete log, so its costs are understated", name)
		}
		runs = append(runs, run{name, e, func() (profdir.Dir, error) { return profileOf(ctx, a, e) }})
	}
	return runs, nil
}

func resolve(ctx context.Context, env *environment, a *archive.Archive, s archive.Selector) ([]archive.Entry, error) {
	all, damaged, err := a.Entries(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := s.From(all, time.Now())
	isByID := s.Which != "" && slices.ContainsFunc(entries, func(e archive.Entry) bool { return strings.HasPrefix(e.ID, strings.ToLower(s.Which)) })
	if err := checkNoneIsHidden(env.console, damaged, isByID); err != nil {
		return nil, err
	}
	return entries, err
}

func profileOf(ctx context.Context, closed *archive.Archive, e archive.Entry) (profdir.Dir, error) {
	a, err := closed.Reopen(ctx, archive.Reading)
	if err != nil {
		return profdir.Dir{}, err
	}
	defer a.Close()
	return a.Profile(ctx, e)
}

// loadReference returns the sum of the entries that a reference names.
func loadReference(ctx context.Context, env *environment, ref reference, stackBudget int64) (profdir.Dir, error) {
	runs, err := runsOf(ctx, env, ref)
	if err != nil {
		return profdir.Dir{}, err
	}
	if len(runs) > 1 {
		env.infof("%s is the sum of %d entries.", ref, len(runs))
	}
	return sumOf(ctx, len(runs), func(i int) (profdir.Dir, error) { return runs[i].load() }, stackBudget)
}

// pickEvents returns the events that the user named, or all. An exact name is
// not widened to the events that have it with modifiers.
func pickEvents(p *profile.Profile, wanted []string) ([]*profile.Event, error) {
	var exact, matching []*profile.Event
	var names []string
	for _, e := range p.Events {
		names = append(names, e.Name)
		if slices.Equal(wanted, []string{e.Name}) {
			exact = append(exact, e)
		} else if profile.EventMatches(wanted, e.Name) {
			matching = append(matching, e)
		}
	}
	if len(exact) > 0 {
		return exact, nil
	}
	for _, event := range wanted {
		// A list such as "a,b" is wanted both whole and in parts.
		isKnown := func(name string) bool { return profile.EventMatches([]string{event}, name) }
		if len(matching) == 0 || !strings.Contains(event, ",") && !slices.ContainsFunc(names, isKnown) {
			return nil, fmt.Errorf("the profile has no event %q; choose from: %s", event, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return matching, nil
}

// loadEvents returns the selected samples of a profile and their wanted events,
// for a command that shows them.
func loadEvents(ctx context.Context, env *environment, path string, options collect.Options, wanted []string, selection profile.Selection) (*profile.Profile, []*profile.Event, error) {
	defer runtime.KeepAlive(ballastFor(path))
	dir, err := env.load(ctx, path, options)
	if err != nil {
		return nil, nil, err
	}
	if len(dir.Profile.Events) == 0 {
		env.warnf("%s has no samples", path)
	}
	p, err := dir.Profile.Select(ctx, selection)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	events, err := pickEvents(p, wanted)
	if err != nil {
		return nil, nil, err
	}
	err = dir.Profile.CheckSelectedEvents(selection, events)
	switch {
	case is[*profile.NothingSelectedError](err) && !selection.NeedsTimeline():
		env.warn(fmt.Errorf("%s: %w", path, err)) // scripts count on an empty result for a process that did not run
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, events, nil
}

// warnIfNoLines is for a command that was asked for lines or inlined functions.
func warnIfNoLines(con *console, p *profile.Profile) {
	if !slices.ContainsFunc(p.Locations, func(l profile.Location) bool { return len(l.Lines) > 0 }) {
		con.warnf("the profile has no source lines; they need code built with -g, and a conversion without --no-lines or --no-stacks")
	}
}

func selectionOf(f collect.Filter) profile.Selection {
	return profile.Selection{Time: f.Time, PIDs: f.PIDs, TIDs: f.TIDs, CPUs: f.CPUs, Comms: f.Comms}
}

// warnIfAllFiltered says what the logs have, if a selection kept nothing of them.
// It is no error, since scripts count on an empty profile for a process that did not run.
func warnIfAllFiltered(ctx context.Context, env *environment, paths []string, options collect.Options, result *collect.Result) {
	s, events := selectionOf(options.Filter), result.Profile.Events
	hasSamples := slices.ContainsFunc(events, func(e *profile.Event) bool { return e.Kept().Samples > 0 })
	if s.IsAll() || env.quiet || len(events) == 0 || hasSamples || slices.ContainsFunc(result.Warnings, is[*profile.NothingSelectedError]) {
		return
	}
	if err := explainFiltered(ctx, paths[0], options, s); err != nil {
		env.warn(err)
	}
}

// explainFiltered reads the log again, since the first reading kept no thread to name.
func explainFiltered(ctx context.Context, path string, options collect.Options, s profile.Selection) error {
	info, err := os.Stat(path)
	if path == "-" || err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return fmt.Errorf("%s: no sample matches %s; convert it whole, and mkgmon report --by thread shows what it has", path, s)
	}
	options.Filter = collect.Filter{Events: options.Filter.Events}
	options.NoLines, options.NoStacks, options.NoTimeline = true, false, false
	whole, err := collect.Logs(ctx, []string{path}, options)
	if err != nil {
		return err
	}
	_, err = selectFrom(ctx, path, whole.Profile, s)
	return err
}
