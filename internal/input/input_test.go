package input

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

func demoOptions() (o Options) {
	o.Locate.Search = []string{testenv.Testdata("demo")}
	return o
}

const demoSamples = 493

// enterFolder makes the current one hold the demo's log, its profile p with BSD
// gmon files, and an archive with that profile on the 1st and twice on the 2nd of March.
func enterFolder(t *testing.T) (ids []string) {
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, ".", "log", testenv.ReadFile(t, testenv.Testdata("demo", "perf.data")))
	dir := load(t, demoOptions(), "log").Dir
	dir.Options.BSD = true
	_, err := profdir.Target{Path: "p"}.Write(t.Context(), dir)
	testenv.Check(t, err)
	a, err := archive.Open(t.Context(), "nights", archive.Adding)
	testenv.Check(t, err)
	defer a.Close()
	for i, day := range []int{1, 2, 2} {
		added, err := a.Add(t.Context(), archive.Night{Dir: dir, Date: time.Date(2026, 3, day, i, 0, 0, 0, time.UTC)})
		testenv.Check(t, err)
		ids = append(ids, added.ID)
	}
	return ids
}

func load(t *testing.T, o Options, names ...string) *Result {
	t.Helper()
	r, err := Load(t.Context(), Named(names...), o)
	testenv.Check(t, err)
	return r
}

func TestEveryKindOfNameLoadsAndSums(t *testing.T) {
	ids := enterFolder(t)
	testenv.WriteFile(t, ".", "threads/data", testenv.ReadFile(t, "log"))
	testenv.WriteFile(t, ".", "threads/symbols/notes", nil)
	testenv.WriteFile(t, ".", "nights@2026-03-01", testenv.ReadFile(t, "log"))
	type summary struct {
		Copies, Entries int
		IsStored, BSD   bool
	}
	o := demoOptions()
	o.DefaultArchive = "nights"
	for names, want := range map[string]summary{
		"log":                      {1, 0, false, false},
		"threads":                  {1, 0, false, false},
		"nights@2026-03-01":        {1, 0, false, false}, // a path that exists wins
		"p":                        {1, 0, true, true},
		"nights@" + ids[0]:         {1, 1, true, true},
		"@2026-03-02":              {2, 2, true, true},
		"log p nights@latest log":  {4, 1, false, false},
		"p nights@2026-03-02 ./p/": {4, 2, true, true},
	} {
		r := load(t, o, strings.Fields(names)...)
		testenv.Equal(t, names, summary{int(r.Profile.Events[0].Kept().Samples) / demoSamples, len(r.Entries), r.IsStored, r.Options.BSD}, want)
		testenv.Equal(t, names+" has notes on images", len(r.Notes) > 0, !want.IsStored)
	}
}

func TestBadNamesSayWhatIsWrong(t *testing.T) {
	enterFolder(t)
	testenv.Check(t, os.Remove("p/manifest.json"))
	for name, want := range map[string]struct {
		text        string
		isNameError bool
	}{
		"":                        {"empty", true},
		"@latest":                 {"no archive is named", true},
		"nights@":                 {"nothing follows", true},
		"gs://bucket@latest":      {"s3://", true},
		"nights@2001-01-01":       {"no entry", false},
		"s3://bucket/here@latest": {"only local files", false},
		"absent@latest":           {"no such file", false},
		"p":                       {"manifest.json", false},
	} {
		_, err := Load(t.Context(), Named(name), Options{})
		testenv.Contains(t, fmt.Sprint(err), want.text)
		testenv.Equal(t, name+" is wrong in itself", errors.As(err, new(NameError)), want.isNameError)
	}
}

func TestAReferenceIsSplitAtTheRightAt(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", "home")
	for _, dir := range []string{"a", "a@b", "home/n"} {
		testenv.Check(t, os.MkdirAll(dir, 0o777))
	}
	for name, want := range map[string]reference{
		"a@latest,by=me@host":      {"a", "latest,by=me@host"},
		"a@b@latest":               {"a@b", "latest"},
		"a@b/absent":               {},
		"a@b":                      {},
		"absent@latest":            {},
		"~/n@latest":               {"home/n", "latest"},
		"s3://b/x@y@v1,by=me@host": {"s3://b/x@y", "v1,by=me@host"},
		"s3://b/x":                 {"s3://b/x", ""},
	} {
		got, _ := parseReference(name, "")
		testenv.Equal(t, name, got.String(), want.String())
		testenv.Equal(t, name+" is a reference", IsReference(name), want != reference{})
	}
}

func TestAnUnreadableEntryIsNeverLeftOutOfASum(t *testing.T) {
	ids := enterFolder(t)
	testenv.WriteFile(t, "nights/entries", ids[2]+".json", []byte("{"))
	_, err := Load(t.Context(), Named("nights@2026-03-02"), Options{})
	testenv.Contains(t, fmt.Sprint(err), "may be among those selected")
	testenv.Equal(t, "what an ID passes over", load(t, Options{}, "nights@"+ids[0]).Entries[0].Skipped[0].ID, ids[2])
}

func TestASelectionThatKeepsNothingOfALogSaysWhatItHas(t *testing.T) {
	log, o := testenv.Testdata("demo", "perf.data"), demoOptions()
	o.Filter.Comms, o.Stdin = []string{"absent"}, bytes.NewReader(testenv.ReadFile(t, log))
	nothing, _ := errors.AsType[*profile.NothingSelectedError](errors.Join(load(t, o, log).Warnings...))
	testenv.Contains(t, fmt.Sprint(nothing), "demo")
	testenv.Equal(t, "a stream's warning", errors.Is(errors.Join(load(t, o, "-").Warnings...), ErrNoMatchInStream), true)
	o.Filter.Comms = []string{"demo"}
	testenv.Equal(t, "warnings when samples are kept", len(load(t, o, log).Warnings), 0)
}

func TestEventsAreChosenByName(t *testing.T) {
	b := profiletest.New()
	for _, name := range []string{"cycles", "cycles:u", "faults:u"} {
		b.Event(name, process.Events, 1).Stack(1, "f")
	}
	p := b.Build(t)
	for wanted, want := range map[string]string{
		"":                            "cycles cycles:u faults:u",
		"cycles":                      "cycles",
		"faults":                      "faults:u",
		"cycles,faults cycles faults": "cycles cycles:u faults:u",
		"faults misses":               `the profile has no event "misses"; choose from: cycles, cycles:u, faults:u`,
	} {
		_, events, err := SelectEvents(t.Context(), "p", p, profile.Selection{}, strings.Fields(wanted))
		var got []string
		for _, e := range events {
			got = append(got, e.Name)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		testenv.Equal(t, wanted, strings.Join(got, " "), want)
	}
}
