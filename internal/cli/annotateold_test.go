package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestSourceThatIsNewerThanAnEntryIsNotTakenForItsOwn(t *testing.T) {
	s := emptyScene(t)
	file := testenv.WriteFile(t, t.TempDir(), "a.c", []byte("void handle() {\n\tparse();\n}\n"))
	for _, date := range []string{"2020-03-01", "today"} {
		p := profiletest.New().Stack(9, "handle").Lines("handle", profile.Line{File: file, Number: 2}).Declared("handle", file, 1).Build(t)
		p.Images[0].BuildID = date
		_, err := profdir.Target{Path: date}.Write(t.Context(), profdir.Dir{Profile: p})
		testenv.Check(t, err)
		s.addEntry("--date " + date + " " + date)
	}
	testenv.Equal(t, "warnings of today's entry", s.succeed("annotate a@latest handle").stderr, "")
	s.ends(statusDone, "annotate a@latest~1 handle", "changed after the recording")
	s.ends(statusDone, "annotate --old a@latest~1 a@latest handle", "paired by their distance")
	s.ends(statusDone, "symbolize --keep source a@latest~1", "changed after the recording")
}

func TestTheCommandAfterANormalizedVerdictScalesToo(t *testing.T) {
	s := redScene(t)
	for _, gate := range []string{"archive trend -a a --label host=web1", "diff a@2026-03-01,host=web1 a@latest,host=web1"} {
		verdict := s.run(gate + " --fail-over 10 --normalize").stdout
		explain := regexp.MustCompile(`annotate .* reply`).FindString(strings.ReplaceAll(verdict, "'", ""))
		testenv.Equal(t, "3,000 of 14,000 samples, scaled to 10,000", s.column(explain, "samples"), []string{"2143"})
	}
	s.ends(statusUsage, "annotate --normalize a@latest reply", "--old")
}
