package logfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestALogThatShrinksIsNotTakenForAShortOne(t *testing.T) {
	path := testenv.WriteFile(t, t.TempDir(), "perf.data", testenv.ReadFile(t, testenv.Testdata("demo", "perf.data")))
	log, err := Open(t.Context(), path, Options{})
	testenv.Check(t, err)
	defer log.Close()
	testenv.Check(t, os.Truncate(path, 1000))
	if _, err := io.ReadAll(log.File); !errors.Is(err, errShrank) {
		t.Errorf("reading gave %v", err)
	}
}

func TestCompressionThatIsCutShortKeepsTheStart(t *testing.T) {
	plain := testenv.ReadFile(t, testenv.Testdata("demo", "perf.data"))
	for _, tool := range []string{"gzip", "xz"} {
		packed := testenv.Run(t, "", tool, "-c", testenv.Testdata("demo", "perf.data"))
		log, err := Open(t.Context(), "-", Options{Stdin: strings.NewReader(packed[:len(packed)/2])})
		testenv.Check(t, err)
		if start, _ := io.ReadAll(log.File); len(start) < 1000 || !bytes.HasPrefix(plain, start) || log.Damage == nil {
			t.Errorf("%s: got %d bytes, and damage %v", tool, len(start), log.Damage)
		}
		testenv.Check(t, log.Close())
	}
}
