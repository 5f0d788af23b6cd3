package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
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

func contentOf(t *testing.T, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	testenv.Check(t, err)
	return string(data)
}

func TestALogIsKnownByItsContentHoweverItArrives(t *testing.T) {
	perf, pmc := synth.NewPerf().Sample(7, 1), synth.NewPMC(pmcrecord.Format{Major: 10, WordSize: 8})
	for content, kind := range map[string]Kind{string(perf.Bytes()): Perf, string(perf.Pipe()): Perf, string(pmc.Bytes()): PMCLog} {
		dir := t.TempDir()
		plain := testenv.WriteFile(t, dir, "plain.gz", []byte(content))
		packed := testenv.WriteFile(t, dir, "packed.txt", []byte(testenv.Run(t, dir, "gzip", "-c", plain)))
		testenv.Equal(t, "recognised", []bool{Is(plain), Is(packed)}, []bool{true, true})
		for _, path := range []string{plain, packed, "-"} {
			log, err := Open(t.Context(), path, Options{Stdin: strings.NewReader(content)})
			testenv.Check(t, err)
			testenv.Equal(t, path, log.Kind, kind)
			if content == string(perf.Pipe()) && path != plain { // only these need no copy to seek in
				testenv.Equal(t, path, contentOf(t, log.Pipe), content)
			} else {
				testenv.Equal(t, path, contentOf(t, log.File), content)
			}
			testenv.Check(t, log.Close())
		}
	}
}

func TestWhatIsNotALogIsCalledWhatItIs(t *testing.T) {
	dir := t.TempDir()
	for want, path := range map[string]string{
		"it is an ELF file":      testenv.Testdata("demo", "demo"),
		"it is a gmon.out file":  testenv.Testdata("format-1", "profile", "cpu-clock_u", "demo.gmon"),
		"it is a tar archive":    testenv.WriteFile(t, dir, "tar", append(make([]byte, 257), "ustar"...)),
		`it starts with "hello"`: testenv.WriteFile(t, dir, "text", []byte("hello")),
		"the file is empty":      testenv.WriteFile(t, dir, "empty", nil),
		"no file named data":     dir,
		"no such file":           filepath.Join(dir, "absent"),
	} {
		_, err := Open(t.Context(), path, Options{})
		testenv.Contains(t, fmt.Sprint(err), want)
		testenv.Equal(t, path, Is(path), false)
	}
}

func TestADirectoryGivesItsThreadsInOrderAndReportsAGap(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "data", synth.NewPerf().Bytes())
	testenv.WriteFile(t, dir, "data.old", []byte("not a thread's"))
	for i := range 12 {
		testenv.WriteFile(t, dir, fmt.Sprint("data.", i), fmt.Appendf(nil, "%x", i))
	}
	read := func() string {
		var progress atomic.Int64
		log, err := Open(t.Context(), dir, Options{Progress: &progress})
		testenv.Check(t, err)
		defer log.Close()
		progress.Store(0)
		contentOf(t, log.File)
		threads := contentOf(t, io.MultiReader(log.Threads...))
		testenv.Equal(t, "progress", progress.Load(), Size(dir))
		return fmt.Sprint(threads, " ", log.Damage)
	}
	testenv.Equal(t, "whole", read(), "0123456789ab <nil>")
	testenv.Check(t, os.Remove(filepath.Join(dir, "data.3")))
	testenv.Equal(t, "with a gap", read(), "012456789ab the file data.3 is missing from the directory")
}
