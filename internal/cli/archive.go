package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/input"
)

// archiveVariable names the archive where a command line does not.
const archiveVariable = "MKGMON_ARCHIVE"

func archiveCommand() *command {
	return &command{
		Name: "archive", Usage: "keep profiles night after night, and find when a function got slower",
		Description: examples("An archive is a plain directory, or s3://BUCKET/PREFIX. Dates are UTC. Any\n"+
			"command that reads a profile also takes ARCHIVE@SELECTOR, where a selector is\n"+
			"latest, latest~N, a date, DATE..DATE, an entry's ID, a commit, or A|B for the\nfirst that has entries, and then any labels.",
			"mkgmon archive add -a profiles --label host=web1 perf.data", "mkgmon report profiles@latest,host=web1",
			"mkgmon archive trend -a profiles --since 30d"),
		Subcommands: []*command{
			addCommand(), ingestCommand(), listCommand(), extractCommand(), trendCommand(), publishCommand(),
			acceptCommand(), pinCommand(), pruneCommand(), removeCommand(), copyCommand(), verifyCommand(),
		},
	}
}

func archiveFlags(own ...param) []param {
	flag := pathFlag("archive a", opensArchive, "", "the `ARCHIVE`: a folder, or s3://BUCKET/PREFIX")
	flag.variable = archiveVariable
	return append([]param{flag}, own...)
}

// location returns the value of a flag that names an archive.
func (v *values) location(flag string) string {
	if flag == "archive" && v.String(flag) == "" {
		v.failf("--archive is needed; name one with -a, or set %s", archiveVariable)
	}
	location := v.required(flag)
	if err := archive.CheckLocation(location); err != nil {
		v.failf("--%s: %w", flag, err) // a URL can hold a password, so it is not repeated
	}
	return input.ExpandHome(location)
}

func (env *environment) openArchive(ctx context.Context, location string, access archive.Access) (*archive.Archive, error) {
	waiting := func() { env.infof("Waiting for another job to finish with %s.", location) }
	return archive.Options{CacheDir: cacheDir(), Waiting: waiting}.Open(ctx, location, access)
}

// cacheDir returns "" if there is to be no cache.
func cacheDir() string {
	chosen := os.Getenv("MKGMON_CACHE")
	usual, err := os.UserCacheDir()
	switch {
	case chosen == "off", chosen == "" && err != nil:
		return ""
	case chosen != "":
		return filepath.Join(chosen, "archive")
	}
	return filepath.Join(usual, "mkgmon", "archive")
}

// archiveAction is action for a command that works in the archive that -a names.
func archiveAction[Options any](access archive.Access, parse func(*values) Options, run func(context.Context, *environment, *archive.Archive, Options) error) func(*values) error {
	return func(v *values) error {
		o, location, access := parse(v), v.location("archive"), access
		if v.err != nil {
			return v.err
		}
		if v.Bool("dry-run") {
			access = archive.Reading
		}
		a, err := v.env.openArchive(v.Context.Context, location, access)
		if err != nil {
			return err
		}
		defer a.Close()
		return run(v.Context.Context, v.env, a, o)
	}
}

func selectionFlags() []param {
	return under("Selecting entries:",
		listFlag("id", "the entry `ID`, or the start of it; repeatable"),
		textFlag("date", "", "entries of `DATE`: an ISO date or time, yesterday, or an age such as 7d"),
		textFlag("since", "", "entries from `DATE` on"),
		textFlag("until", "", "entries up to and including `DATE`"),
		textFlag("commit", "", "entries of the commit `REV`, or the start of its hash"),
		listFlag("label", "entries that have the label `KEY=VALUE`; repeatable"),
		exactLabelsFlag(),
	)
}

func exactLabelsFlag() param {
	return boolFlag("exact-labels", "only entries with no other labels than those of --label: one series")
}

// span returns the zero Span for a flag that was not given.
func (v *values) span(flag string) dates.Span {
	if !v.IsSet(flag) {
		return dates.Span{}
	}
	span, err := dates.Parse(v.String(flag), time.Now())
	if err != nil {
		v.failf("--%s %w", flag, err)
	}
	return span
}

func (v *values) labels() archive.Labels { return v.pairs("label", "KEY=VALUE", strings.Cut) }

func (v *values) selection() archive.Selection {
	s := archive.Selection{Labels: v.labels(), ExactLabels: v.Bool("exact-labels"), Since: v.span("since").Start, Before: v.span("until").End}
	for _, id := range v.StringSlice("id") {
		s.IDs = append(s.IDs, strings.ToLower(strings.TrimSpace(id)))
	}
	s.Commit = strings.TrimSpace(v.String("commit"))
	if v.IsSet("date") {
		if v.IsSet("since") || v.IsSet("until") {
			v.failf("give --date, or --since and --until, but not both")
		}
		s.Since, s.Before = v.span("date").Start, v.span("date").End
	}
	if !s.Before.IsZero() && !s.Since.Before(s.Before) {
		v.failf("--since is later than --until; swap them")
	}
	return s
}

// selectedEntries returns those that are picked, and warns of any that cannot be read.
func selectedEntries(ctx context.Context, env *environment, a *archive.Archive, s archive.Selection) ([]archive.Entry, error) {
	all, damaged, err := a.Entries(ctx)
	if err != nil {
		return nil, err
	}
	warnOfDamage(env.console, damaged)
	entries, err := s.From(all)
	warnOfFuture(env.console, entries...)
	return entries, err
}

func warnOfDamage(con *console, damaged []archive.Damage) {
	for _, d := range damaged {
		con.warn(leftOut(d))
	}
}

func leftOut(d archive.Damage) error {
	return fmt.Errorf("entry %s is left out: %v; run mkgmon archive verify", d.ID, d.Cause) //nolint:errorlint // it has its advice
}

func warnOfFuture(con *console, entries ...archive.Entry) {
	for _, e := range entries {
		if e.IsFuture(time.Now()) {
			con.warnf("entry %s is dated %s, which is in the future; if that is a slip, run mkgmon archive remove --id %[1]s", e.ID, dates.Format(e.Date))
		}
	}
}
