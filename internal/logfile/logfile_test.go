package logfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testenv"
)

func TestALogThatShrinksIsNotTakenForAShortOne(t *testing.T) {
	path := testenv.WriteFile(t, t.TempDir(), "perf.data", testenv.ReadFile(t, testenv.Testdata("demo", "perf.data")))
	log, err := Open(path, Options{})
	testenv.Check(t, err)
	defer log.Close()
	testenv.Check(t, os.Truncate(path, 1000))
	if _, err := io.ReadAll(log.File); !errors.Is(err, errShrank) {
		t.Errorf("reading gave %v", err)
	}
}

func TestCompressionThatIsCutShortKeepsTheStart(t *testing.T) {
	plain := testenv.ReadFile(t, testenv.Testdata("demo", "perf.data"))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(plain)
	testenv.Check(t, errors.Join(err, w.Close()))
	log, err := Open("-", Options{Stdin: io.LimitReader(&packed, int64(packed.Len()/2))})
	testenv.Check(t, err)
	defer log.Close()
	if start, _ := io.ReadAll(log.File); len(start) < 1000 || !bytes.HasPrefix(plain, start) || log.Damage == nil {
		t.Errorf("got %d bytes, and damage %v", len(start), log.Damage)
	}
}
