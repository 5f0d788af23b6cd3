package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// labelTexts has what each file gives, or a part of its error.
var labelTexts = map[string]string{
	"service=api\nzone=eu 1":                           "service=api,zone=eu 1",
	"\r\n# ours\r\n Service = api \r\n\r\nZONE: eu\r":  "service=api,zone=eu",
	"export service=\"api\"\nzone='a=b, c=d' # why":    "service=api,zone=a=b, c=d",
	"\xef\xbb\xbfservice\tapi\nservice=api\nbuild=r#4": "build=r#4,service=api",
	"\xff\xfea\x00=\x00b\x00\r\x00\n\x00":              "a=b",
	"date = 2 Mar 2024":                                "date=2024-03-02T00:00:00Z",
	"date: 2024-03-02T03:00:00+01:00":                  "date=2024-03-02T02:00:00Z",
	"a=b\nservice":                                     "line 2",
	"commit=":                                          "is no label",
	"commit= # none":                                   "is no label",
	"service=api,zone=eu":                              "one KEY=VALUE on each line",
	"a=b\nA=c":                                         "already has the value b",
	"date=03/04/2024":                                  "ambiguous",
	"date=yesterday":                                   "depends on when",
	"zone=Z\xfcrich":                                   "not UTF-8",
}

func TestLabelFilesAreReadAsPeopleTypeThem(t *testing.T) {
	dir := t.TempDir()
	for text, want := range labelTexts {
		labels, err := readLabels(testenv.WriteFile(t, dir, "labels", []byte(text)))
		if err != nil && !strings.Contains(want, "=") || strings.Contains(want, "VALUE") {
			testenv.Contains(t, fmt.Sprint(err), want)
			continue
		}
		testenv.Check(t, err)
		testenv.Equal(t, text, labels.String(), want)
	}
}

func FuzzParseLabels(f *testing.F) {
	for text := range labelTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		labels, _ := parseLabels(text)
		for key, value := range labels {
			if key == "" || value == "" || !utf8.ValidString(key+value) || strings.ContainsAny(key+value, "\r\n") {
				t.Errorf("the label %q=%q cannot be stored", key, value)
			}
		}
	})
}

func (s *site) labelled() (all []string) {
	a := s.open(archive.Reading)
	defer a.Close()
	entries, _, err := a.Entries(s.Context())
	testenv.Check(s, err)
	for _, e := range entries {
		all = append(all, fmt.Sprint(e.Date.Format(time.DateOnly), " ", e.Labels, " ", e.Commit))
	}
	return all
}

func TestTheNearerLabelFileWinsAndABadOneFailsOnlyItsLogs(t *testing.T) {
	s := newSite(t)
	s.Labels, s.Commit = archive.Labels{"zone": "flag"}, "flag"
	s.write("labels", "zone=eu\nservice=none")
	s.write("web1/Labels.txt", "service=api")
	s.write("web1/db/labels", "service=db\ndate=2024-03-02")
	s.write("web1/db/b.data.labels", "date=2024-03-03\ncommit=own")
	s.write("web2/labels", "service")
	for _, name := range []string{"web1/a.data", "web1/db/a.data", "web1/db/b.data.gz", "web2/a.data"} {
		s.send(name, "log.", 0)
	}
	outcomes := s.run()
	testenv.Equal(t, "logs", len(outcomes), 4)
	testenv.Contains(t, outcomes["web2/a.data"], "web2/labels: line 1")
	testenv.Equal(t, "entries", s.labelled(), []string{
		"1970-01-01 host=web1,service=api,zone=eu flag", "2024-03-02 host=web1,service=db,zone=eu flag", "2024-03-03 host=web1,service=db,zone=eu own",
	})
}

func TestALogsLabelFileMayLeaveOutItsSuffix(t *testing.T) {
	s := newSite(t)
	s.write("web1/a.labels", "commit=other\nzone=eu")
	s.write("web1/a.data.labels", "commit=own")
	s.send("web1/a.data.gz", "log.", 0)
	s.want("web1/a.data.gz", "added", 1)
	testenv.Equal(t, "entries", s.labelled(), []string{"1970-01-01 host=web1,zone=eu own"})
}

func TestALabelFileThatNamesNoLogIsFoundByOneShard(t *testing.T) {
	s := newSite(t)
	for name, text := range map[string]string{"a.data.gz": "log.", "monday": "log.", "app": "\x7fELF"} {
		s.write("web1/"+name, text)
	}
	for _, name := range []string{"labels", "a.labels", "monday.labels", ".b.labels", "typo.labels", "app.labels"} {
		s.write("web1/"+name, "k=v")
	}
	var stray []string
	for i := range 3 {
		s.Shard = Shard{i, 3}
		run, err := Scan(s.Options)
		testenv.Check(t, err)
		stray = append(stray, run.StrayLabels...)
	}
	slices.Sort(stray)
	testenv.Equal(t, "stray", stray, []string{s.Inbox + "/web1/app.labels", s.Inbox + "/web1/typo.labels"})
}

func TestALogStaysOneEntryWhenItsLabelsComeLate(t *testing.T) {
	s := newSite(t)
	s.send("web1/a.data", "log.", 0)
	s.want("web1/a.data", "added", 1)

	s.Commit = "tonight"
	s.write("web1/labels", "commit=next\ndate=2024-03-09")
	s.want("web1/a.data", "known", 0)
	s.write("web1/labels", "commit=next\ndate=2024-03-09\nservice=api")
	s.want("web1/a.data", "added", 1)
	testenv.Equal(t, "with what is meant for later logs", s.labelled(), []string{"1970-01-01 host=web1,service=api "})

	s.write("web1/a.data.labels", "commit=own\ndate=2024-03-02")
	s.want("web1/a.data", "added", 1)
	s.want("web1/a.data", "known", 0)
	testenv.Equal(t, "with its own", s.labelled(), []string{"2024-03-02 host=web1,service=api own"})
}
