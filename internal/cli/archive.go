package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/mkgmon/mkgmon/internal/archive"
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
