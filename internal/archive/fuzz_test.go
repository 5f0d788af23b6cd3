package archive

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// FuzzArchive replaces one file: reading must then fail, or give what was stored.
func FuzzArchive(f *testing.F) {
	sound := testenv.Tree(f, testenv.Testdata("format-2", "archive"))
	names := slices.Sorted(maps.Keys(sound))
	dir := f.TempDir()
	for i, name := range names {
		f.Add(uint8(i), []byte(sound[name]))
		testenv.WriteFile(f, dir, name, []byte(sound[name]))
	}

	f.Fuzz(func(t *testing.T, file uint8, data []byte) {
		name := names[int(file)%len(names)]
		testenv.WriteFile(t, dir, name, data)
		defer testenv.WriteFile(t, dir, name, []byte(sound[name]))
		a, err := Open(t.Context(), dir, Reading)
		if err != nil {
			return
		}
		defer a.Close()
		health, err := a.Verify(t.Context())
		testenv.Check(t, err)
		entries, _, _ := a.Entries(t.Context())
		for _, e := range entries {
			if p, err := a.Profile(t.Context(), e); err == nil {
				testenv.Equal(t, "samples", p.Profile.Events[0].Total().Samples, e.Samples)
			} else if len(health.Damaged) == 0 {
				t.Errorf("the archive verifies, but: %v", err)
			}
		}
	})
}

func FuzzSelector(f *testing.F) {
	for text := range selectors {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseSelector(text)
		if err != nil {
			return
		}
		picked, err := s.From(selectable, date(9))
		if (err == nil) == (len(picked) == 0) {
			t.Errorf("%d entries, and the error %v", len(picked), err)
		}
	})
}

func FuzzReceipt(f *testing.F) {
	sound := Receipt{Place: strings.Repeat("a", 32), Content: strings.Repeat("b", 32), Size: 1, Modified: -1, ID: strings.Repeat("c", 16)}
	f.Add(sound.name())
	f.Fuzz(func(t *testing.T, name string) {
		if r, ok := parseReceipt(name); ok != (r.name() == name) || name == sound.name() && r != sound {
			t.Errorf("%s gives %+v", name, r)
		}
	})
}

// FuzzAcceptance changes a file, which must then be refused or say the same.
func FuzzAcceptance(f *testing.F) {
	sound := Acceptance{Labels: Labels{"host": "web1"}, Event: "cycles", Function: "parse", Date: date(2), Reason: "checks its input"}
	id, text, err := sound.encode()
	testenv.Check(f, err)
	f.Add(text)
	f.Add([]byte(strings.Replace(string(text), "parse", "print", 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := decodeAcceptance(acceptanceName(id), data); err == nil || string(data) == string(text) {
			testenv.Equal(t, "acceptance", c, sound)
		}
	})
}
