package cli

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestHelpAgreesWithWhatAFlagDeclares(t *testing.T) {
	placeholder := regexp.MustCompile("`(\\w+=)?(FILE|DIR|PATH|PROFILE|ARCHIVE)`")
	for path, c := range leafCommands() {
		for _, p := range c.Flags {
			isPath, writes := placeholder.MatchString(p.usage), p.access == writesFile || p.access == writesDir
			if isPath != (p.access != noPath) || writes != (isPath && strings.Contains(p.usage, "write")) {
				t.Errorf("%s --%s has access %d, but its help says %q", path, p.name, p.access, p.usage)
			}
		}
	}
}

// isEmptyUsage checks that a command line is wrong usage, because what is empty.
func (s scene) isEmptyUsage(what string, args ...string) {
	s.Helper()
	var stderr strings.Builder
	status := Run(s.Context(), args, strings.NewReader(""), io.Discard, &stderr)
	if status != statusUsage || !strings.Contains(stderr.String(), what) || !strings.Contains(stderr.String(), " is empty") {
		s.Errorf("%q: status %d, %s", args, status, &stderr)
	}
}

func TestAnEmptyValueIsWrongUsageUnlessItHasAMeaning(t *testing.T) {
	hasMeaning := func(c call, p param) bool { return p.name == "commit" && (c.Name == "add" || c.Name == "ingest") }
	forEveryCommand(t, func(s scene, c call) {
		args := slices.Clip(strings.Fields(c.line()))
		s.changesNothing("an empty value", func() {
			for _, p := range c.Flags {
				if !p.isSwitch && !hasMeaning(c, p) {
					s.isEmptyUsage("--"+p.name, append(args, "--"+p.name, "")...)
					s.isEmptyUsage("--"+p.name, append(args, "--"+p.name+"= ")...)
				}
			}
			for i, arg := range args {
				if slices.Contains([]string{"p", "perf.data", "insertion_sort", "inbox"}, arg) {
					s.isEmptyUsage("", slices.Replace(slices.Clone(args), i, i+1, "")...)
				}
			}
		})
		for _, p := range c.Flags {
			if hasMeaning(c, p) {
				s.succeed(c.line() + " --" + p.name + "=")
			}
		}
	})
}

func TestAnEmptyPartOfAValueIsWrongUsage(t *testing.T) {
	parts := map[string][]string{
		"event": {"cpu-clock,"}, "comm": {",demo"}, "image": {"demo,,libc.so.6"}, "ignore-label": {","}, "time": {".."},
		"pid": {"7,"}, "tid": {",7"}, "cpu": {"0-"}, "label": {"host=", "=web1"}, "jit-map": {"7=", "=map"},
		"rename-event": {"cycles=", "=cycles"}, "shard": {"/2", "0/"},
	}
	forEveryCommand(t, func(s scene, c call) {
		var lines []string
		for _, p := range c.Flags {
			for _, value := range parts[p.name] {
				lines = append(lines, c.line()+" --"+p.name+" "+value)
			}
		}
		if c.readsSource() {
			for _, reference := range []string{"nights@", "nights@,host=a", "nights@latest,", "nights@latest,,host=a", "nights@latest,host="} {
				lines = append(lines, c.reading(reference))
			}
		}
		for _, line := range lines {
			testenv.Equal(s, line, s.run(line).status, statusUsage)
		}
	})
}

func TestAnEmptyVariableIsNoPath(t *testing.T) {
	forEveryCommand(t, func(s scene, c call) {
		s.Setenv("XDG_CACHE_HOME", s.TempDir())
		s.Setenv("MKGMON_CACHE", "")
		s.Setenv("DEBUGINFOD_URLS", "")
		if c.has("archive") {
			s.isEmptyUsage(archiveVariable, strings.Fields(strings.Replace(c.line(), "-a nights", "", 1))...)
		}
		if c.has("debuginfod") {
			testenv.Equal(s, "--debuginfod", s.run(c.line()+" --debuginfod").status, statusUsage)
		}
		if c.Name == "trend" { // which uses the cache
			s.changesNothing("an empty MKGMON_CACHE", func() { s.succeed(c.line()) })
		}
	})
}
