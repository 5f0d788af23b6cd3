package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/input"
)

// judgingFlags are those that decide what a trend finds.
func judgingFlags() []param {
	return slices.Concat([]param{
		listFlag("event", "take only the event `NAME`; repeatable"),
		listFlag("ignore-label", "put entries that differ only in the label `KEY` in one series; repeatable"),
		boolFlag("mix-labels", "put all selected entries in one series, whatever their labels"),
		boolFlag("normalize", "scale every run to the same total, for a service whose traffic varies"),
	}, gateFlags(), selectionFlags())
}

// A judging is what judgingFlags set.
type judging struct {
	selection     archive.Selection
	ignoredLabels []string
	mixLabels     bool
	compare       compare.Options
	// isStrict refuses what could hide a regression: a mistyped label, an unreadable entry, or labels that keep changing.
	isStrict bool
}

func (v *values) judging() judging {
	return judging{v.selection(), v.names("ignore-label"), v.Bool("mix-labels"), v.compareOptions(), v.IsSet("fail-over")}
}

// A history is the selected series of an archive, with their pruned entries, ready to be judged.
type history struct {
	archive  *archive.Archive
	series   []archive.Series
	accepted []archive.Acceptance
	options  compare.Options
	damaged  []archive.Damage
	// fragmented is nil unless a label keeps changing.
	fragmented error
}

func readHistory(ctx context.Context, env *environment, a *archive.Archive, j judging) (history, error) {
	all, damaged, err := a.History(ctx)
	if err != nil {
		return history{}, err
	}
	if err := input.CheckNoneIsHidden(damaged, !j.isStrict || len(j.selection.IDs) > 0); err != nil {
		return history{}, fmt.Errorf("the gate cannot judge: %w", err)
	}
	warnOfDamage(env.console, damaged)
	entries, err := j.selection.From(all)
	if j.isStrict {
		entries, err = selectSome(j.selection, all)
	}
	if err != nil {
		return history{}, err
	}
	warnOfFuture(env.console, entries...)
	h := history{archive: a, options: j.compare, damaged: damaged}
	h.series = archive.BySeries(entries, func(key string) bool { return j.mixLabels || slices.Contains(j.ignoredLabels, key) })
	if len(h.series) > 1 {
		env.infof("The entries have %d sets of labels, and each is a series of its own; see --label, --ignore-label and --mix-labels.", len(h.series))
	}
	h.fragmented = trend.CheckLabels(h.series)
	if h.fragmented != nil && j.isStrict {
		return history{}, h.fragmented
	}
	h.accepted, damaged, err = a.Acceptances(ctx)
	for _, d := range damaged {
		env.warnf("an acceptance is left out: %v", d.Cause)
	}
	return h, err
}

func (h history) judge(ctx context.Context) (*trend.Trend, error) {
	t, err := trend.Read(ctx, h.archive, h.series, h.options, h.accepted...)
	if err == nil && h.fragmented != nil {
		t.Warnings = append(slices.DeleteFunc(t.Warnings, is[trend.TooYoung]), h.fragmented)
	}
	return t, err
}
