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

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/archive/ingest"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/importer"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/render/table"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

const (
	ingestSettle  = 2 * time.Second
	ingestAbandon = time.Hour
)

func ingestCommand() *command {
	own := archiveFlags(
		textFlag("shard", "", "take only part `I/N` of the inbox, where I runs from 0 to N-1"),
		textFlag("jobs j", "0", "convert `N` logs at once; 0 means one for each core"),
		listFlag("label", "a further label for every entry, as `KEY=VALUE`; repeatable"),
		textFlag("commit", "", "the commit `REV` of the new logs whose label files give none").emptyMeans("none"),
		boolFlag("again", "convert known logs too, for binaries that have arrived since"),
	)
	return &command{
		Name: "ingest", Usage: "add every new log under INBOX/HOST/, with the label host=HOST", ArgsUsage: "-a ARCHIVE INBOX",
		Description: examples("Binaries are looked for in the host's folder. A bad log fails alone, and makes\nthe exit status 1. Nothing in the inbox is changed. A file named labels has\nkey=value lines for its folder, and LOG.labels for one log; commit and date too.",
			"mkdir -p inbox/web1 && cp perf.data app inbox/web1", "mkgmon archive ingest -a fleet inbox"),
		Operands: []param{operand("INBOX", readsInput)},
		Flags:    inputFlags(slices.Concat(own, outputFlags(), sampleFlags(), keepFlags(), gmonFlags())...),
		Action:   action((*values).ingestOptions, runIngest),
	}
}

type ingestOptions struct {
	ingest.Options
	archive string
	input   collect.Options
	gmon    profdir.Options
	keep    annotate.KeepOptions
	output  output
	folders *locate.Folders
}

func (v *values) ingestOptions() ingestOptions {
	o := ingestOptions{input: v.sampleOptions(), gmon: v.gmonOptions()(profdir.Options{}), archive: v.location("archive"), output: v.output()}
	o.Options = ingest.Options{
		Inbox: v.operands(1, 1)[0], Shard: v.shard(), Labels: v.labels(), Commit: v.commit(), Again: v.Bool("again"),
		Jobs: cmp.Or(v.count("jobs"), runtime.GOMAXPROCS(0)), Settle: ingestSettle, Abandon: ingestAbandon,
		IsLog: isInboxLog, IsPack: locate.IsPack, CopyPackedLog: input.CopyPackedLog,
	}
	o.Filter, o.Settings = describeOptions(o.input, o.gmon)
	if o.keep = v.keepOptions(); len(o.keep.Kinds) > 0 { // so that receipts without it stay valid
		o.Settings += fmt.Sprintln(o.keep.Kinds, o.keep.Sources.Dirs)
	}
	o.Limits, o.folders = o.input.Limits, &locate.Folders{Skip: ingest.IsLogName, Limits: o.input.Limits}
	if _, ok := o.Labels[ingest.HostLabel]; ok {
		v.failf("the label host comes from each log's folder; leave it out of --label")
	}
	return o
}

// isInboxLog leaves out the gmon files in a profile directory.
func isInboxLog(path string) bool {
	return logfile.Is(path) || locate.IsPack(path) || importer.Is(path) && !profdir.Is(filepath.Dir(filepath.Dir(path)))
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

// describeOptions returns texts that differ if the options choose other samples, or treat them differently.
func describeOptions(o collect.Options, gmon profdir.Options) (filter, settings string) {
	f, l := o.Filter, o.Locate
	if len(f.Events) > 0 || !f.IsAll() {
		filter = fmt.Sprintf("%q %q %v %v %v %s", f.Events, f.Comms, f.PIDs, f.TIDs, f.CPUs, f.Time)
	}
	if l.Program != "" {
		settings = fmt.Sprintln(l.Program)
	}
	return filter, settings + fmt.Sprintln(gmon, o.RenameEvents, o.NoStacks, o.NoLines, o.NoTimeline, o.PMCVersion, o.PMCWordSize,
		l.Sysroot, l.Search, l.Kernel, l.Kallsyms, l.JITMaps, l.Debuginfod != nil)
}

// convertInboxLog loads a log as add does, with the files beside it. It keeps the
// log's warnings together under its name, since others are being converted at the same time.
func convertInboxLog(ctx context.Context, env *environment, l ingest.Log, o ingestOptions) (archive.Night, error) {
	options := o.input
	options.Locate = o.placesFor(l)
	var warnings strings.Builder
	aside := &environment{console: &console{stderr: &warnings, quiet: env.quiet, verbose: env.verbose}}
	defer aside.keepTarball(&options.Locate)()
	loaded, err := aside.readAndWarn(ctx, input.Source{Name: l.Path}, options)
	if err == nil && loaded.IsStored { // as in the pack of a profile
		loaded.Dir, err = selectStored(ctx, aside, l.Path, loaded.Dir, options)
	}
	if err != nil {
		return archive.Night{}, err
	}
	loaded.Profile, err = aside.keep(ctx, loaded.FileTime, loaded.Profile, o.keep, options.Locate)
	if err != nil {
		return archive.Night{}, err
	}
	if warnings.Len() > 0 {
		env.mu.Lock()
		defer env.mu.Unlock()
		fmt.Fprintf(env.stderr, "%s:\n%s", safetext.Line(l.Path), &warnings)
	}
	loaded.Options = o.gmon
	date, source := dateFrom(loaded.FileTime, loaded.Profile.Logs)
	return archive.Night{Dir: loaded.Dir, Date: date, DatedByArrival: source != fromLog}, nil
}

// placesFor adds the files that lie beside a log, or in its host's folder, to the places that the flags name.
func (o ingestOptions) placesFor(l ingest.Log) locate.Options {
	places := o.input.Locate
	for _, dir := range slices.Compact([]string{filepath.Dir(l.Path), l.HostDir}) {
		places.Folders = append(places.Folders, o.folders.Get(dir))
		kallsyms := filepath.Join(dir, "kallsyms")
		if places.Kallsyms == "" && !isMissing(kallsyms) {
			places.Kallsyms = kallsyms
		}
		if name := places.Program; filepath.IsLocal(name) && name == o.input.Locate.Program && !isMissing(filepath.Join(dir, name)) {
			places.Program = filepath.Join(dir, name)
		}
	}
	if search := places.Search; !slices.ContainsFunc(search, isMissing) { // else each log reports that
		places.Folders, places.Search = append(places.Folders, o.folders.Get(search...)), nil
	}
	return places
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

func runIngest(ctx context.Context, env *environment, o ingestOptions) error {
	defer o.folders.Close()
	o.Convert = func(ctx context.Context, l ingest.Log) (archive.Night, error) {
		return convertInboxLog(ctx, env, l, o)
	}
	o.Done = func(r ingest.Result) { sayIngested(env.console, r) }
	run, err := ingest.Scan(o.Options)
	if err != nil {
		return err
	}
	for _, path := range run.Others {
		env.verbosef("%s is not a log", path)
		if log := input.FindMember(ctx, path, o.Limits, ingest.IsLogName); log != "" {
			env.warnf("%s is only searched for binaries, though it holds %s; unpack it, or send what mkgmon pack makes of it", path, log)
		}
	}
	for _, path := range run.StrayLabels {
		env.warnf("%s is not used, since no log beside it has that name; rename it after its log, or to labels for the whole folder", path)
	}
	var rows []ingestRow
	err = env.writeResultOf(ctx, o.output, func() (result, error) {
		a, err := env.openArchive(ctx, o.archive, archive.Adding)
		if err != nil {
			return nil, err
		}
		results, err := run.Into(ctx, a)
		warnOfBacklog(env.console, results)
		for _, r := range results {
			rows = append(rows, ingestRowOf(r))
		}
		return ingestTable(o.output, rows), err
	})
	if err != nil {
		return err
	}
	return summarizeIngest(env.console, rows, len(run.Others))
}

// summarizeIngest returns an error if any log failed.
func summarizeIngest(con *console, rows []ingestRow, otherFiles int) error {
	byResult := make(map[string][]ingestRow)
	for _, row := range rows {
		byResult[row.Result] = append(byResult[row.Result], row)
	}
	failed := byResult["failed"]
	con.infof("%d added, %d known and %d failed, beside %s.",
		len(byResult["added"]), len(byResult["known"]), len(failed), view.Plural(uint64(otherFiles), "other file"))
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d logs failed, the first being %s: %s", len(failed), len(rows), failed[0].Log, failed[0].Reason)
	}
	return nil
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
func sayIngested(con *console, r ingest.Result) {
	switch {
	case r.Err != nil:
	case r.Status == archive.Removed:
		con.infof("%s: left out, since its entry %s was removed; mkgmon archive add brings it back", r.Path, r.ID)
	case r.HasGivenDate:
		sayAdded(con, r.Path, r.AddResult, fromLabelFile)
	case r.DatedByArrival:
		sayAdded(con, r.Path, r.AddResult, fromFileTime)
	case !r.Date.IsZero(): // it was converted
		sayAdded(con, r.Path, r.AddResult, fromLog)
	}
	if r.OtherCommit != "" {
		con.warnf("entry %s keeps its commit %s; to give it %s, remove it and run mkgmon archive add", r.ID, r.Commit, r.OtherCommit)
	}
	for _, id := range r.Superseded {
		con.infof("%s: removed entry %s, which held only part of this log or was made with other options or labels", r.Path, id)
	}
}

// warnOfBacklog points out undated logs of one host that got the same day, as happens when they are copied in at once.
func warnOfBacklog(con *console, results []ingest.Result) {
	var backlog uint64
	counts := make(map[[2]string]uint64)
	for _, r := range results {
		if r.IsNew && r.DatedByArrival {
			counts[[2]string{r.HostDir, r.Date.Format(time.DateOnly)}]++
		}
	}
	for _, n := range counts {
		if n > 1 {
			backlog += n
		}
	}
	if backlog > 0 {
		con.warnf("%s have no date, and share a day by their file times, so trend takes them for one night; "+
			"record with perf record -k mono, copy logs with their times, or give each a date in LOG.labels", view.Plural(backlog, "log"))
	}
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
