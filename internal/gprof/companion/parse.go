package companion

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

var errNotCompanion = errors.New("not a companion file")

func openCompanion(companion []byte) (_ *elf.File, err error) {
	// debug/elf documents that malformed input can make it panic.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed ELF headers: %v", cause)
		}
	}()
	file, err := elf.NewFile(bytes.NewReader(companion))
	if err != nil {
		return nil, err
	}
	if len(file.Sections) != sectionCount || file.Sections[sectionExact].Name != exactSectionName {
		return nil, errNotCompanion
	}
	return file, nil
}

// Parse returns the table that a companion was written from. Its names point
// into companion, which must not change afterwards.
func Parse(companion []byte) (*symtab.Table, error) {
	file, err := openCompanion(companion)
	if err != nil {
		return nil, err
	}
	section := func(index int) []byte {
		s, size := file.Sections[index], uint64(len(companion))
		start := min(s.Offset, size)
		return companion[start : start+min(s.FileSize, size-start)]
	}
	return symtab.Decode(symtab.Target{Class: file.Class, Data: file.Data, Machine: file.Machine}, section(sectionExact), section(sectionStrtab))
}

// Open returns a Loader of the table that a companion was built from.
func Open(file blob.Blob) symtab.Loader {
	return func() (*symtab.Table, error) {
		data, err := file.ReadAll(MaxBytes)
		if err != nil {
			return nil, err
		}
		return Parse(data)
	}
}

var errDisagrees = errors.New("its symbols disagree with its section " + exactSectionName)

// CrossCheck returns an error unless the ELF symbols of a companion are those
// that follow from its table.
func CrossCheck(companion []byte) error {
	t, err := Parse(companion)
	if err != nil {
		return err
	}
	theirs, theirsErr := symbolsOf(companion)
	ours, oursErr := symbolsOf(Build(t))
	if errors.Join(theirsErr, oursErr) != nil || len(ours) != len(theirs) {
		return errDisagrees
	}
	exactNamesEnd := 1
	for _, f := range t.Funcs {
		exactNamesEnd += len(f.Name) + 1
	}
	const nameBytes = 4 // with which a symbol starts
	size := (&elfWriter{Target: t.Target}).symbolSize()
	for at := 0; at < len(ours); at += size {
		from := at
		if int64(t.Target.ByteOrder().Uint32(theirs[at:])) >= int64(exactNamesEnd) {
			from += nameBytes // a name that was made safe for gprof may be spelled otherwise today
		}
		if !bytes.Equal(ours[from:at+size], theirs[from:at+size]) {
			return errDisagrees
		}
	}
	return nil
}

// symbolsOf takes a companion that Parse accepts.
func symbolsOf(companion []byte) ([]byte, error) {
	file, err := elf.NewFile(bytes.NewReader(companion))
	if err != nil {
		return nil, err
	}
	s := file.Sections[sectionSymtab]
	if s.Offset > uint64(len(companion)) || s.FileSize > uint64(len(companion))-s.Offset {
		return nil, errDisagrees
	}
	return companion[s.Offset:][:s.FileSize], nil
}
