// Package ingest adds the new logs of an inbox to an archive. An inbox has a
// folder for each host, with its logs and its binaries. Nothing in it is changed.
package ingest

import (
	"context"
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
	Labels archive.Labels // besides HostLabel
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
	// Convert returns a log's profile and date.
	Convert func(context.Context, Log) (archive.Night, error)
	// Done is told of each log as it ends. Calls may overlap.
	Done func(Result)
}

// A Result is what became of a log. If it was not converted, the entry has only its ID.
type Result struct {
	Log
	archive.Addition
	// Status is that of the entry, which may have been pruned or removed since it was added.
	Status archive.Status
	Err    error
}

// An UnfinishedError says that a log seems to be still on its way.
type UnfinishedError struct{ sign string }

func (e *UnfinishedError) Error() string { return e.sign + ", so it may still be being copied" }

// A Run is an ingest that knows its logs.
type Run struct {
	Options
	logs []Log
	// Others are the shard's files that are no logs.
	Others []string

	states   []state
	scanned  time.Time
	archive  *archive.Archive
	receipts *receipts
}

// Scan finds the logs of an inbox.
func Scan(o Options) (*Run, error) {
	s := scan{Options: o}
	if err := s.folder("."); err != nil {
		return nil, err
	}
	r := &Run{Options: o, logs: s.logs, Others: s.others, states: make([]state, len(s.logs))}
	for i := range r.logs {
		if l := &r.logs[i]; l.err == nil {
			r.states[i], l.err = stateOf(*l)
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
			result.Err = r.take(running, r.states[i], result)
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
	return results, context.Cause(ctx)
}
