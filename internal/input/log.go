package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

func loadLogs(ctx context.Context, paths []string, o collect.Options) (_ *Result, err error) {
	if o.Locate.Program, err = findProgram(o.Locate.Program, paths); err != nil {
		return nil, err
	}
	r, err := collect.Logs(ctx, paths, withImports(o))
	if err != nil {
		return nil, err
	}
	if isAllFiltered(r, o) { // no error, since scripts count on an empty profile for a process that did not run
		if warning := explainFiltered(ctx, paths[0], o); warning != nil {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	return &Result{Dir: profdir.Dir{Profile: r.Profile}, Warnings: r.Warnings, Notes: r.Notes, Mapped: r.Mapped}, nil
}

// isAllFiltered reports that a selection kept no sample, and that no warning says so yet.
func isAllFiltered(r *collect.Result, o collect.Options) bool {
	hasSamples := slices.ContainsFunc(r.Profile.Events, func(e *profile.Event) bool { return e.Kept().Samples > 0 })
	_, isSaid := errors.AsType[*profile.NothingSelectedError](errors.Join(r.Warnings...))
	return !o.Filter.IsAll() && len(r.Profile.Events) > 0 && !hasSamples && !isSaid
}

// ErrNoMatchInStream is the warning for a selection that kept nothing of a log that cannot be read again.
var ErrNoMatchInStream = errors.New("no sample matches")

// explainFiltered says what a log has. It reads it again, since the first reading kept no thread to name.
func explainFiltered(ctx context.Context, path string, o collect.Options) error {
	s := o.Filter.Selection
	if IsReadOnce(path) {
		return fmt.Errorf("%s: %w %s", cmp.Or(o.Name, path), ErrNoMatchInStream, s)
	}
	o.Filter, o.OnProgress = collect.Filter{Events: o.Filter.Events}, nil
	o.NoLines, o.NoStacks, o.NoTimeline = true, false, false
	whole, err := collect.Logs(ctx, []string{path}, withImports(o))
	if err != nil {
		return err
	}
	_, err = Select(ctx, cmp.Or(o.Name, path), whole.Profile, s)
	return err
}
