// Package ingest adds the new logs of an inbox to an archive. An inbox has a
// folder for each host, with its logs and its binaries. Nothing in it is changed.
package ingest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/limit"
)

// HostLabel is the label that gets the name of a log's folder.
const HostLabel = "host"

// Options say what to ingest, and how.
type Options struct {
	Inbox  string
	Shard  Shard
	Labels archive.Labels // besides HostLabel; label files win over both
	Commit string         // of the new logs whose label files give none
	Jobs   int
	// Again converts known logs too, for binaries that have arrived since.
	Again bool
	// Filter describes the options by which Convert chooses samples, if it has any,
	// and Settings its others. A log is converted again if either has changed.
	Filter, Settings string
	// Settle is how long a log must have stayed the same. Abandon is how long one
	// that ends early must have, before it is taken to be all that there is.
	Settle, Abandon time.Duration

	// Limits bound what decompressing a log may cost.
	Limits limit.Set

	// IsLog tells a log by its first bytes.
	IsLog func(path string) bool
	// IsPack tells a log that comes with its binaries, and CopyPackedLog writes the plain bytes of that log.
	IsPack        func(path string) bool
	CopyPackedLog func(ctx context.Context, w io.Writer, path string, limits limit.Set) error
	// Convert returns a log's profile and date.
	Convert func(context.Context, Log) (archive.Night, error)
	// Done is told of each log as it ends. Calls may overlap.
	Done func(Result)
}

// A Result is what became of a log. If it was not converted, the entry has only its ID.
type Result struct {
	Log
	archive.AddResult
	// Status is that of the entry, which may have been pruned or removed since it was added.
	Status archive.Status
	// HasGivenDate reports that a label file gave the date, and OtherCommit is the one
	// that the log's own gave, if the entry has another.
	HasGivenDate bool
	OtherCommit  string
	Err          error

	head string // of its receipt
}

// An UnfinishedError says that a log seems to be still on its way.
type UnfinishedError struct{ sign string }

func (e *UnfinishedError) Error() string { return e.sign + ", so it may still be being copied" }

// A Run is an ingest that knows its logs.
type Run struct {
	Options
	logs []Log
	// Others are the shard's files that are no logs, and StrayLabels the label files among them whose log is not there.
	Others, StrayLabels []string

	states   []state
	scanned  time.Time
	archive  *archive.Archive
	receipts *receipts
}

// Scan finds the logs of an inbox.
func Scan(o Options) (*Run, error) {
	s := scan{Options: o, labels: labelFiles{}}
	if err := s.folder("."); err != nil {
		return nil, err
	}
	r := &Run{Options: o, logs: s.logs, Others: s.others, StrayLabels: s.strayLabels, states: make([]state, len(s.logs))}
	for i := range r.logs {
		l := &r.logs[i]
		if l.err == nil {
			r.states[i], l.err = stateOf(*l)
		}
		if l.err == nil {
			l.err = s.labels.label(l)
		}
	}
	r.scanned = time.Now()
	return r, nil
}

// Into adds the logs to an archive, which it closes: each log takes a lock of its
// own. A bad log fails alone, but a failure of the archive ends the run. The
// results are in the order of the logs' names.
func (r *Run) Into(ctx context.Context, a *archive.Archive) ([]Result, error) {
	places := make(map[string]bool)
	for _, l := range r.logs {
		places[r.placeOf(l)] = true
	}
	all, statuses, err := a.Receipts(ctx, places)
	a.Close()
	if err != nil {
		return nil, err
	}
	r.archive, r.receipts = a, newReceipts(all, statuses)
	results := make([]Result, len(r.logs))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(max(1, r.Jobs))
	for i := 0; i < len(r.logs) && running.Err() == nil; i++ {
		group.Go(func() error {
			result := &results[i]
			result.Log = r.logs[i]
			result.Err = r.ingest(running, r.states[i], result)
			if archive.IsUnusable(result.Err) {
				return result.Err
			}
			r.Done(*result)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if ctx.Err() != nil || !slices.ContainsFunc(results, func(r Result) bool { return r.IsNew }) {
		return results, context.Cause(ctx)
	}
	return results, r.joinTwins(ctx, results)
}

// joinTwins ingests once more each new log of which another job may have stored a copy
// meanwhile. Each job lists the receipts after writing its own, so one of them sees both.
func (r *Run) joinTwins(ctx context.Context, results []Result) error {
	a, err := r.archive.Reopen(ctx, archive.Adding)
	if err != nil {
		return err
	}
	all, statuses, err := a.Receipts(ctx, nil)
	a.Close()
	if err != nil {
		return err
	}
	again := *r
	again.Again, again.receipts = true, newReceipts(all, statuses)
	isOtherJobs := func(e archive.Receipt) bool {
		return statuses[e.ID] == archive.Stored && r.receipts.status(e.ID) != archive.Stored
	}
	for i, first := range results {
		if !first.IsNew || !slices.ContainsFunc(again.receipts.withHead(first.head), isOtherJobs) {
			continue
		}
		second := Result{Log: first.Log}
		second.Err = again.ingest(ctx, r.states[i], &second)
		if archive.IsUnusable(second.Err) {
			return second.Err
		}
		if second.Err != nil || second.ID != first.ID {
			results[i] = second
		}
		if second.Err != nil || len(second.Superseded) > 0 {
			r.Done(second)
		}
	}
	return context.Cause(ctx)
}

// labelsOf leaves out those of label files, so that a log keeps its place when they change.
func (r *Run) labelsOf(l Log) archive.Labels {
	labels := archive.Labels{HostLabel: l.host()}
	maps.Copy(labels, r.Labels)
	return labels
}

// hashOf returns the start of a text's SHA-256, in so many hex digits.
func hashOf(digits int, text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:digits]
}

// noFilter is a receipt's Filter if all samples were taken.
var noFilter = hashOf(8, "")

func (r *Run) placeOf(l Log) string {
	return hashOf(32, fmt.Sprintf("%q %q", l.name, r.labelsOf(l).String()))
}

// ingest does the least that tells whether a log is known: it looks at its size and
// time, then at its bytes, and only then converts it.
func (r *Run) ingest(ctx context.Context, s state, result *Result) error {
	l := result.Log
	if l.err != nil {
		return l.err
	}
	receipt := archive.Receipt{Place: r.placeOf(l), Size: s.size, Modified: s.modified, Filter: hashOf(8, r.Filter), Options: hashOf(8, r.Settings+l.settings())}
	here := r.receipts.at(receipt.Place)
	untouched := slices.DeleteFunc(slices.Clone(here), func(e archive.Receipt) bool { return e.Size != s.size || e.Modified != s.modified })
	if r.isKnown(receipt, untouched, result) {
		return nil
	}

	if err := r.settle(ctx, l, s); err != nil {
		return err
	}
	content, starts, err := fingerprint(l, s, here)
	if err != nil {
		return err
	}
	isPack := r.IsPack != nil && r.IsPack(l.Path)
	head, all := r.plainHashes(ctx, l, content, isPack)
	given := fmt.Sprintf("%q %s", l.applyTo(r.labelsOf(l)).String(), l.date())
	receipt.Content, receipt.Log = content, hashOf(16, given+head)+hashOf(16, given+all)
	result.head = receipt.Head()
	defer r.receipts.lock(append([]archive.Receipt{receipt}, starts...))() // or two copies of a log would both be new
	same := slices.Concat(
		slices.DeleteFunc(r.receipts.withHead(result.head), func(e archive.Receipt) bool { return e.Log != receipt.Log }),
		slices.DeleteFunc(here, func(e archive.Receipt) bool { return e.Content != content }))
	// A new pack of a stored log may bring the names that the entry lacks.
	isThisFile := func(e archive.Receipt) bool { return e.Content == content }
	isStored := func(e archive.Receipt) bool { return r.receipts.status(e.ID) == archive.Stored }
	mayAddNames := isPack && slices.ContainsFunc(same, isStored) && !slices.ContainsFunc(same, isThisFile)
	if !mayAddNames && r.isKnown(receipt, same, result) {
		return r.store(ctx, nil, receipt, nil, result)
	}
	night, err := r.convert(ctx, l, s)
	if err != nil {
		return err
	}
	earlier := slices.Concat(same, starts)
	receipt.IsCut = !night.IsComplete()
	if receipt.IsCut && !slices.ContainsFunc(earlier, isStored) && r.isKnown(receipt, r.goneOriginals(receipt), result) {
		return r.store(ctx, nil, receipt, nil, result)
	}
	r.label(&night, l, len(earlier) == 0)
	result.HasGivenDate = l.date() != ""
	return r.store(ctx, &night, receipt, earlier, result)
}

// isKnown reports whether a log's receipts show that the archive has what this
// run would store, or that the user had it pruned or removed. It notes the entry in result.
func (r *Run) isKnown(wanted archive.Receipt, earlier []archive.Receipt, result *Result) bool {
	hasEntry := slices.ContainsFunc(earlier, func(e archive.Receipt) bool {
		return e.Filter == wanted.Filter && r.receipts.status(e.ID) == archive.Stored
	})
	for _, e := range earlier {
		status := r.receipts.status(e.ID)
		isStored := status == archive.Stored && !r.Again && e.Filter == wanted.Filter && e.Options == wanted.Options
		hadTheSamples := e.Filter == wanted.Filter || e.Filter == noFilter || e.Filter == ""
		isGone := !hasEntry && hadTheSamples && (status == archive.Pruned || status == archive.Removed)
		if isStored || isGone {
			result.ID, result.Status = e.ID, status
			return true
		}
	}
	return false
}

// goneOriginals returns the receipts of pruned and removed logs of which a cut log is a copy. Their
// samples are gone, so the same start, with its times and IDs, must do to show that.
func (r *Run) goneOriginals(cut archive.Receipt) []archive.Receipt {
	return slices.DeleteFunc(r.receipts.withHead(cut.Head()), func(e archive.Receipt) bool {
		return r.receipts.status(e.ID) == archive.Stored || e.IsCut && e.Size < cut.Size
	})
}

// settle waits until a fresh log has been watched for long enough. All have been
// since the scan, so the waits do not add up.
func (r *Run) settle(ctx context.Context, l Log, s state) error {
	select {
	case <-time.After(r.Settle - max(since(s.modified), time.Since(r.scanned))):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return checkUnchanged(l, s)
}

func checkUnchanged(l Log, s state) error {
	now, err := stateOf(l)
	if err != nil {
		return err
	}
	if !now.isSameAs(s) {
		return &UnfinishedError{"it changed during this run"}
	}
	files, err := filesOf(l)
	if slices.ContainsFunc(files, isOpenForWriting) {
		return &UnfinishedError{"another program has it open for writing"}
	}
	return err
}

func (r *Run) convert(ctx context.Context, l Log, s state) (archive.Night, error) {
	night, err := r.Convert(ctx, l)
	if err := checkUnchanged(l, s); err != nil {
		return night, err
	}
	if err != nil {
		return night, err
	}
	if !night.IsComplete() && since(s.changed) < r.Abandon {
		return night, &UnfinishedError{"it ends early"}
	}
	return night, nil
}

// store adds a night, unless that is nil, and then the receipt. The receipt comes
// last, so that a killed run leaves the log to the next.
func (r *Run) store(ctx context.Context, night *archive.Night, receipt archive.Receipt, earlier []archive.Receipt, result *Result) error {
	a, err := r.archive.Reopen(ctx, archive.Adding)
	if err != nil {
		return err
	}
	defer a.Close()
	if night != nil {
		similar := slices.DeleteFunc(r.receipts.withHead(receipt.Head()), func(e archive.Receipt) bool {
			return e.Log == receipt.Log || !e.IsCut && !receipt.IsCut
		})
		cut, err := a.CutCopies(ctx, *night, similar)
		if err != nil {
			return err
		}
		earlier = append(earlier, cut...)
		result.AddResult, err = a.AddResent(ctx, *night, earlier, receipt.Filter)
		if err != nil {
			return err
		}
		result.Status, result.DatedByArrival = archive.Stored, night.DatedByArrival // which an entry of format 2 does not say
		if commit := result.own[commitKey]; commit != result.Commit {
			result.OtherCommit = commit
		}
	}
	// A start of the log may lie in the inbox under another name, and is not to become an entry again.
	starts := slices.DeleteFunc(earlier, func(e archive.Receipt) bool {
		return e.Log == receipt.Log || e.Size >= receipt.Size || !slices.Contains(result.Superseded, e.ID)
	})
	for _, e := range append(starts, receipt) {
		e.ID = result.ID
		r.receipts.add(e, result.Status, result.Superseded)
		if err := a.PutReceipt(ctx, e); err != nil {
			return err
		}
	}
	return nil
}
