package logfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
)

// Kind is the format of a log, as the manifest spells it.
type Kind string

// The kinds.
const (
	Perf   Kind = "perf"
	PMCLog Kind = "pmclog"
	// Other is a file that is no log, but that Options.IsOther accepts.
	Other Kind = "other"
)

// sniffBytes is enough to recognise any log or wrapping.
const sniffBytes = 512

// A NotALogError reports a file of another kind.
type NotALogError struct {
	// What says what the file is instead.
	What  string
	IsTar bool
}

func (e *NotALogError) Error() string {
	return fmt.Sprintf("not a perf.data file, an hwpmc log, a gmon.out, a pprof file or folded stacks (%s); give the file that the profiler wrote", e.What)
}

// otherKinds are the files that get mistaken for logs.
var otherKinds = []struct {
	at    int
	magic string
	is    NotALogError
}{
	{0, "\x7fELF", NotALogError{What: "it is an ELF file"}},
	{0, "gmon", NotALogError{What: "it is a gmon.out file of an unknown version"}},
	{0, "PK\x03\x04", NotALogError{What: "it is a zip archive; unpack it"}},
	{0, "\x04\x22\x4d\x18", NotALogError{What: "it is compressed with lz4; pipe it through lz4cat"}},
	{257, "ustar", NotALogError{What: "it is a tar archive", IsTar: true}},
}

func kindOf(head []byte) (kind Kind, isPipe bool, err error) {
	isPerf, isPipe := perfrecord.Sniff(head)
	switch {
	case isPerf:
		return Perf, isPipe, nil
	case pmcrecord.Sniff(head):
		return PMCLog, false, nil
	case len(head) == 0:
		return "", false, errors.New("the file is empty; record or copy it again")
	}
	for _, other := range otherKinds {
		if end := other.at + len(other.magic); end <= len(head) && string(head[other.at:end]) == other.magic {
			return "", false, &other.is
		}
	}
	return "", false, &NotALogError{What: fmt.Sprintf("it starts with %q", head[:min(8, len(head))])}
}

// kindOf is for a file that the caller may be able to read, though it is no log.
func (o Options) kindOf(head []byte) (kind Kind, isPipe bool, err error) {
	kind, isPipe, err = kindOf(head)
	if err != nil && len(head) > 0 && o.IsOther != nil && o.IsOther(head) {
		return Other, true, nil
	}
	return kind, isPipe, err
}

// Is reports whether a file starts as a log does, plain or compressed.
func Is(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return sniff(file) == nil
}

// IsTar reports whether a stream starts as a tar archive does, plain or compressed.
func IsTar(source io.Reader) bool {
	other, ok := errors.AsType[*NotALogError](sniff(source))
	return ok && other.IsTar
}

// sniff returns nil for the start of a log.
func sniff(source io.Reader) error {
	plain, err := decompress.Plain(source, limit.Set{})
	if err != nil {
		return err
	}
	head, _ := io.ReadAll(io.LimitReader(plain, sniffBytes))
	_, _, err = kindOf(head)
	return err
}
