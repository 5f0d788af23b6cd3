package input

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// writePack returns the pack, whose temporary files are gone.
func writePack(t *testing.T, file, name string, o Options) *Pack {
	t.Helper()
	p, err := NewPack(t.Context(), name, o)
	testenv.Check(t, err)
	defer p.Close()
	var packed bytes.Buffer
	testenv.Check(t, p.Write(t.Context(), &packed))
	testenv.WriteFile(t, ".", file, packed.Bytes())
	return p
}

func TestAPackOfAnyInputIsReadWithNoSearch(t *testing.T) {
	enterFolder(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	log := testenv.ReadFile(t, "log")
	for name, isStored := range map[string]bool{"log": false, "-": false, "p": true, "nights@2026-03-01": true} {
		o := demoOptions()
		o.Stdin = bytes.NewReader(log)
		p := writePack(t, "sent.tar.zst", name, o)
		testenv.Equal(t, name+": the binary", p.Files[0].Path, testenv.Testdata("demo", "demo"))
		r := load(t, Options{}, "sent.tar.zst")
		testenv.Equal(t, name, demoStatus(t, r), "verified")
		testenv.Equal(t, name+" is packed as a profile", r.IsStored, isStored)
	}
	left, err := os.ReadDir(temporary)
	testenv.Check(t, err)
	testenv.Equal(t, "temporary folders", len(left), 0)
}

func TestAPackHoldsItsLogUnchanged(t *testing.T) {
	enterFolder(t)
	writePack(t, "sent.tar.zst", "log", demoOptions())
	var log bytes.Buffer
	testenv.Check(t, CopyPackedLog(t.Context(), &log, "sent.tar.zst", limit.Set{}))
	testenv.Equal(t, "the same bytes", bytes.Equal(log.Bytes(), testenv.ReadFile(t, "log")), true)
}

func TestALogThatShrinksIsNotPacked(t *testing.T) {
	enterFolder(t)
	p, err := NewPack(t.Context(), "log", demoOptions())
	testenv.Check(t, err)
	defer p.Close()
	testenv.Check(t, os.Truncate("log", 100))
	testenv.Contains(t, fmt.Sprint(p.Write(t.Context(), new(bytes.Buffer))), "log shrank")
}
