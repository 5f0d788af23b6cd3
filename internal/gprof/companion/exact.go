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
