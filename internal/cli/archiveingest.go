package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/archive/ingest"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

const (
	ingestSettle  = 2 * time.Second
	ingestAbandon = time.Hour
)

func ingestCommand(con *console) *cli.Command {
	own := archiveFlags(
		textFlag("shard", "", "take only part `I/N` of the inbox, where I runs from 0 to N-1"),
		textFlag("jobs j", "0", "convert `N` logs at once; 0 means one for each core"),
		listFlag("label", "a further label for every entry, as `KEY=VALUE`; repeatable"),
		boolFlag("again", "convert known logs too, for binaries that have arrived since"),
	)
	return &cli.Command{
		Name: "ingest", Usage: "add every new log under INBOX/HOST/, with the label host=HOST", ArgsUsage: "-a ARCHIVE INBOX",
		Description: examples("Binaries are looked for in the host's folder. A bad log fails alone, and makes\nthe exit status 1. Nothing in the inbox is changed.",
			"mkdir -p inbox/web1 && cp perf.data app inbox/web1", "mkgmon archive ingest -a fleet inbox"),
		Flags: inputFlags(slices.Concat(own, outputFlags(), sampleFlags(), gmonFlags())...),
		Action: action(func(v *values) func(context.Context) error {
			input, gmon, location, out := v.sampleOptions(), v.gmonOptions(), v.location("archive"), v.output()
			o := ingest.Options{
				Inbox: v.operands(1, 1)[0], Shard: v.shard(), Labels: v.labels(), Again: v.Bool("again"),
				Jobs: cmp.Or(v.count("jobs"), runtime.GOMAXPROCS(0)), Settle: ingestSettle, Abandon: ingestAbandon,
				IsLog: logfile.Is, Done: con.sayIngested,
				Convert: func(ctx context.Context, l ingest.Log) (archive.Night, error) {
					return con.convertInboxLog(ctx, l, input, gmon)
				},
			}
			if _, ok := o.Labels[ingest.HostLabel]; ok {
				v.failf("the label host comes from each log's folder; leave it out of --label")
			}
			return func(ctx context.Context) error { return con.ingest(ctx, location, o, out) }
		}),
	}
}

func (v *values) shard() ingest.Shard {
	if !v.IsSet("shard") {
		return ingest.Shard{}
	}
	indexText, countText, _ := strings.Cut(v.String("shard"), "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(indexText))
	count, countErr := strconv.Atoi(strings.TrimSpace(countText))
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		v.reject("shard", v.String("shard"), "write it as I/N, where I runs from 0 to N-1")
	}
	return ingest.Shard{Index: index, Count: count}
}

func (con *console) convertInboxLog(ctx context.Context, l ingest.Log, o collect.Options, gmon func(profdir.Options) profdir.Options) (archive.Night, error) {
	beside := slices.Compact([]string{filepath.Dir(l.Path), l.HostDir})
	o.Locate.Search = slices.Concat(beside, o.Locate.Search)
	for _, dir := range beside {
		kallsyms := filepath.Join(dir, "kallsyms")
		if _, err := os.Stat(kallsyms); err == nil && o.Locate.Kallsyms == "" {
			o.Locate.Kallsyms = kallsyms
		}
	}
	result, err := collect.Logs(ctx, []string{l.Path}, o)
	if err != nil {
		return archive.Night{}, err
	}
	con.warnOfInboxLog(l, result)
	night := archive.Night{Dir: profdir.Dir{Profile: result.Profile, Options: gmon(profdir.Options{})}}
	night.Date, _ = dateOf(l.Path, result.Profile.Logs)
	return night, nil
}

func (con *console) ingest(ctx context.Context, location string, o ingest.Options, out output) error {
	run, err := ingest.Scan(o)
	if err != nil {
		return err
	}
	for _, path := range run.Others {
		con.verbosef("%s is not a log", path)
	}
	var rows []ingestRow
	err = con.writeResultOf(ctx, out, func() (result, error) {
		a, err := con.openArchive(ctx, location, archive.Adding)
		if err != nil {
			return nil, err
		}
		results, err := run.Into(ctx, a)
		for _, r := range results {
			rows = append(rows, ingestRowOf(r))
		}
		return ingestTable(out, rows), err
	})
	if err != nil {
		return err
	}
	byResult := make(map[string][]ingestRow)
	for _, row := range rows {
		byResult[row.Result] = append(byResult[row.Result], row)
	}
	failed := byResult["failed"]
	con.infof("%d added, %d known and %d failed, beside %s.",
		len(byResult["added"]), len(byResult["known"]), len(failed), view.Plural(uint64(len(run.Others)), "other file"))
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d logs failed, the first being %s: %s", len(failed), len(rows), failed[0].Log, failed[0].Reason)
	}
	return nil
}

// warnOfInboxLog keeps a log's warnings together under its name, since others
// are being converted at the same time.
func (con *console) warnOfInboxLog(l ingest.Log, result *collect.Result) {
	var warnings strings.Builder
	aside := &console{stderr: &warnings, quiet: con.quiet, verbose: con.verbose}
	aside.warnOfLogs(result.Profile.Logs, result.Warnings)
	aside.warnOfImages(result.Profile, result.Notes)
	if warnings.Len() > 0 {
		con.mu.Lock()
		defer con.mu.Unlock()
		fmt.Fprintf(con.stderr, "%s:\n%s", safetext.Line(l.Path), &warnings)
	}
}

// An ingestRow's fields are a promise to users' scripts.
type ingestRow struct {
	Log    string `json:"log"`
	ID     string `json:"id"`
	Result string `json:"result"`
	Reason string `json:"reason"`
}

func ingestRowOf(r ingest.Result) ingestRow {
	switch {
	case r.Err != nil:
		return ingestRow{Log: r.Path, Result: "failed", Reason: strings.TrimPrefix(advised(r.Err), r.Path+": ")}
	case r.IsNew:
		return ingestRow{Log: r.Path, ID: r.ID, Result: "added"}
	}
	return ingestRow{Log: r.Path, ID: r.ID, Result: "known"}
}

// sayIngested says what a row cannot.
func (con *console) sayIngested(r ingest.Result) {
	if r.Err != nil {
		return
	}
	if r.Mended || len(r.Gained) > 0 {
		con.infof("%s: %s", r.Path, spellAddition(r.Addition))
	}
	for _, id := range r.Superseded {
		con.infof("%s: removed entry %s, which held only the start of this log", r.Path, id)
	}
	con.warnOfAddition(r.Addition)
}

func ingestTable(out output, rows []ingestRow) result {
	t := table.Text{Columns: []table.Column{
		{Heading: "RESULT", Fit: table.Word}, {Heading: "ID", Fit: table.Word}, {Heading: "LOG", Fit: table.Word}, {Fit: table.Word},
	}}
	for _, row := range rows {
		t.Add(row.Result, row.ID, row.Log, row.Reason)
	}
	return unlessEmpty(out, len(rows), rowsAs(out, rows, t.Write))
}
